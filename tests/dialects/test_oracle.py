"""Holds the expectations of the other tests against MLIR 22 itself. Skipped where that is not installed."""

import re
import subprocess

import pytest

from mlirvec.ide.upgrade import upgraded
from mlirvec.interpreter.entry import errors_of
from tests.support import findings, read, spirv_sweep
from tests.support.builtin_cases import OPS
from tests.support.cases import OP_FILES, REJECTED, UPGRADES, WARNED, as_file
from tests.support.marks import needs_mlir

pytestmark = needs_mlir


def mlir_opt(text, *flags):
    line = ["prlimit", "--as=4000000000", "--core=0", "mlir-opt-22", "--mlir-disable-threading", *flags]
    return subprocess.run(line, input=text, capture_output=True, text=True, timeout=60)


@pytest.mark.parametrize("statements", [case[2] for case in REJECTED])
def test_mlir_rejects_what_we_reject(statements):
    assert mlir_opt(as_file(statements)).returncode != 0


@pytest.mark.parametrize("statements", [case[2] for case in WARNED])
def test_mlir_accepts_what_we_only_warn_of(statements):
    assert mlir_opt(as_file(statements)).stderr == ""


@pytest.mark.parametrize("statements", [case[0] for case in UPGRADES])
def test_mlir_takes_an_old_spelling_only_once_it_is_upgraded(statements):
    text = as_file(statements)
    assert mlir_opt(text).returncode != 0
    assert mlir_opt(upgraded(read(text)).source.text.decode()).stderr == ""


@pytest.mark.parametrize("form", ["--mlir-print-op-generic", "--mlir-print-local-scope"])
@pytest.mark.parametrize("path", OP_FILES, ids=lambda path: path.stem)
def test_we_accept_every_op_as_mlir_prints_it(path, form):
    printed = mlir_opt(path.read_text(), form, "--mlir-print-debuginfo")
    assert printed.stderr == ""
    assert findings(printed.stdout) == []


def test_we_accept_the_same_spirv_ops_as_mlir():
    statements = [*spirv_sweep.statements(6), *(f"%r = spirv.{case.head}" for case in OPS)]
    texts = [spirv_sweep.as_function(each).replace("@main", f"@f{n}") for n, each in enumerate(statements)]
    printed = mlir_opt("\n// -----\n".join(texts), "--split-input-file", "--mlir-print-op-generic").stdout
    theirs = [statements[int(number)] for number in re.findall(r'sym_name = "f(\d+)"', printed)]
    assert [each for each, text in zip(statements, texts, strict=True) if not errors_of(read(text))] == theirs
    assert errors_of(read(printed)) == []
