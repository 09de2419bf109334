"""Rows, grammar rules, evaluators, test cases and generated pages must all tell of the same ops and codes."""

import re
import subprocess
import sys

from mlirvec.dialects import ROWS
from mlirvec.interpreter.core.registry import BUILDERS
from mlirvec.ir.codes import CODES
from mlirvec.syntax import language
from tests.support import ROOT, read
from tests.support.builtin_cases import OPS
from tests.support.cases import OP_FILES, REJECTED, UPGRADES, WARNED, as_file
from tests.support.dispatch_cases import DISPATCHES
from tests.support.op_cases import CASES

NEWER_THAN_22 = {"arith.convertf", "arith.flush_denormals", "arith.subui_extended"}
NEWER_THAN_22 |= {"arith.maximumnumf", "arith.minimumnumf"}
ONLY_ON_GFX1250 = {name for name in ROWS if re.match(r"amdgpu\.(make_|tensor_|scaled_wmma|.*_packed_matrix)", name)}


def test_rows_and_grammar_rules_name_the_same_ops():
    generated = (ROOT / "grammar/src/grammar.json").read_text()
    in_grammar = set(re.findall(r'"value": "([\w.]+)"\s*},\s*"named": true,\s*"value": "op_name"', generated))
    assert in_grammar == set(ROWS)


def test_every_field_of_a_row_is_one_of_the_grammar():
    fields = {group.field for row in ROWS.values() for group in row.operands}
    fields |= {body.field for row in ROWS.values() for body in row.bodies}
    assert {field for field in fields if language().field_id_for_name(field) is None} == set()


def test_every_op_has_an_evaluator_unless_no_target_has_it():
    declarations = {"builtin.module", "func.func", "memref.global", "gpu.module", "gpu.module_end", "gpu.func"}
    declarations |= {
        "llvm.func",
        "llvm.mlir.global",
        "spirv.module",
        "spirv.func",
        "util.func",
        "hal.executable.variant",
    }
    # These say how to compute a grid.
    declarations |= {"hal.executable.export", "stream.executable.export", "iree_codegen.dispatch_config"}
    declarations |= {"hal.return", "stream.return", "iree_codegen.yield"}
    runnable = {row.name for row in ROWS.values()} - declarations - ONLY_ON_GFX1250
    assert set(BUILDERS) == runnable


def test_every_op_is_parsed_in_a_test():
    texts = [path.read_text() for path in OP_FILES] + [as_file(before) for before, _ in UPGRADES]
    texts += [f"spirv.{case.head}" for case in OPS] + [case.text for case in DISPATCHES.values()]
    texts += [case.text for case in CASES if "llvm." in case.text or "rocdl." in case.text]
    seen = {op.kind for text in texts for _, placed in read(text).units() for op in placed.unit.root.walk()}
    # support/linalg_cases.py has those of linalg.
    assert {row.name for row in ROWS.values() if not row.name.startswith("linalg.")} - seen == NEWER_THAN_22


def test_every_code_is_listed_and_has_a_negative_test():
    sources = "".join(
        path.read_text() for folder in ("grammar", "interpreter") for path in (ROOT / folder).rglob("*.py")
    )
    raised = set(re.findall(r'(?:Violation|Diagnostic|_error)\(\s*"([a-z-]+)"', sources))
    assert raised <= set(CODES)
    tested_elsewhere = {"deprecated", "newer-mlir", "unused-value", "too-deep", "too-large"}
    tested_elsewhere |= {"undefined-check-variable", "misspelt-directive"}  # Only the server gives these.
    assert {case[0] for case in REJECTED + WARNED} - {"none"} | tested_elsewhere == set(CODES)


def test_the_generated_files_are_current():
    command = [sys.executable, ROOT / "tools/generate.py", "--check", "--no-parser"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
