"""Holds the overloads and their mangled names against clang's OpenCL C header. Skipped without Debian's clang-22."""

import re
import shutil
import subprocess
from functools import cache

import pytest

from mlirvec.dialects.device_functions.mangling import demangle, mangle
from mlirvec.dialects.device_functions.matching import named_call, rows_of
from mlirvec.dialects.device_functions.rows import Call
from mlirvec.dialects.device_functions.table import BUILTINS

pytestmark = pytest.mark.skipif(not shutil.which("clang-22"), reason="needs Debian's clang-22")


def clang(target, version, *flags, source=""):
    line = ["clang-22", "-target", target, "-nogpulib", f"-cl-std=CL{version}", *flags, "-x", "cl", "-"]
    return subprocess.run(line, input=source, capture_output=True, text=True, timeout=120, check=True).stdout


@cache
def declared(target, version):
    """The result type of each built-in, by its mangled name."""
    tree = clang(
        target, version, "-cl-no-stdinc", "-include", "opencl-c.h", "-fsyntax-only", "-Xclang", "-ast-dump=json"
    )
    return dict(re.findall(r'"mangledName": "(_Z\w+)",\s*"type": {\s*(?:"desugared.*\s*)?"qualType": "(\w+)', tree))


def test_every_overload_has_the_name_and_result_that_clang_gives_it():
    theirs = declared("spir64", "1.2") | declared("spir64", "3.0")
    calls = [Call(row, overload) for row in BUILTINS if row.language == "OpenCL C" for overload in row.overloads]
    ours = {mangle(call.builtin.name, call.overload.parameters): call for call in calls}
    aliases = {"intptr_t": "long", "uintptr_t": "ulong", "unsigned": "uint"}
    shared = {name: str(call).split()[0] for name, call in ours.items() if name in theirs}
    assert len(shared) > 12_000
    assert {name: aliases.get(theirs[name], theirs[name]) for name in shared} == shared
    # Which address spaces these take differs by version and target, so the table allows all.
    assert [name for name in ours.keys() - shared if not re.search("_Atomic|wait_group_events", name)] == []


@pytest.mark.parametrize("version", ["1.2", "3.0"])
def test_we_know_every_overload_that_clang_has_of_our_functions(version):
    known = [name for name in declared("spir64", version) if rows_of(name)]
    assert len(known) > 10_000
    assert [name for name in known if rows_of(name)[0].forms and not named_call(name)] == []
    assert [name for name in known if mangle(*demangle(name)) != name] == []


KERNEL = """kernel void k(global float *g, local int *l, constant float *c, float4 v, uchar3 u) {
  int4 exponents;
  vstore4(clamp(v, v, v) + vload4(get_global_id(0), c) + frexp(v, &exponents), 0, g);
  atomic_add(l, convert_int3_sat_rte(add_sat(u, u)).x);
}"""


@pytest.mark.parametrize("target", ["spir", "spir64", "amdgcn-amd-amdhsa", "x86_64-linux-gnu"])
def test_the_calls_of_a_compiled_kernel_are_known(target):
    symbols = re.findall(r"declare .*@(_Z\w+)", clang(target, "1.2", "-S", "-emit-llvm", "-o", "-", source=KERNEL))
    assert {named_call(symbol).builtin.name for symbol in symbols} == set(re.findall(r"(\w\w+)\(", KERNEL))
