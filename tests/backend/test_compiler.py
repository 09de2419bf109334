"""The worker process: whatever happens to it costs one message, and it never outlives its parent."""

import os
import signal
import subprocess
import sys
import threading
import time

import pytest

from mlirvec.amdgpu.targets import TARGETS
from mlirvec.backend.compiler import BackEndFailure, Cancelled, Compiler
from tests.support import is_running

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses signals and /proc")

TARGET = TARGETS["gfx942"]
NEGATE = "define float @f(float %x) {\n%y = fneg float %x\nret float %y\n}"
# gfx942 has no such instruction, and LLVM aborts.
ABORTS = "define i32 @f(i32 %x) {\n%y = call i32 @llvm.amdgcn.mov.dpp8.i32(i32 %x, i32 1)\nret i32 %y\n}"


@pytest.fixture
def compiler():
    with Compiler() as compiler:
        yield compiler


def works(compiler):
    return "v_xor_b32" in compiler.compile([NEGATE], TARGET).assembly


def test_one_worker_serves_many_requests(compiler):
    first = compiler.start()
    assert works(compiler)
    assert "gfx1100" in compiler.compile([NEGATE], TARGETS["gfx1100"]).assembly
    assert compiler.start() == first


def test_an_abort_gives_its_reason(compiler):
    with pytest.raises(BackEndFailure, match=r"^stopped: [^\n]*dpp8[^\n]*$"):
        compiler.compile([ABORTS], TARGET)
    assert works(compiler)


def test_wrong_ir_keeps_the_worker(compiler):
    first = compiler.start()
    with pytest.raises(BackEndFailure, match="rejected the LLVM IR"):
        compiler.compile(["define void @f() { nonsense }"], TARGET)
    assert compiler.start() == first


def test_a_worker_that_is_killed_at_work(compiler):
    pid = compiler.start()
    os.kill(pid, signal.SIGSTOP)
    threading.Timer(0.2, os.kill, (pid, signal.SIGKILL)).start()
    with pytest.raises(BackEndFailure, match=r"^crashed \(Killed\)$"):
        compiler.compile([NEGATE], TARGET)
    assert works(compiler)


def test_a_worker_that_died_while_idle_costs_nothing(compiler):
    pid = compiler.start()
    os.kill(pid, signal.SIGKILL)
    os.waitid(os.P_PID, pid, os.WEXITED | os.WNOWAIT)
    assert works(compiler)


def test_a_hung_worker_is_replaced(compiler):
    pid = compiler.start()
    os.kill(pid, signal.SIGSTOP)
    compiler.timeout = 0.2
    # The request is larger than a pipe holds, so even the write blocks.
    with pytest.raises(BackEndFailure, match=r"^gave no answer in 0.2 s$"):
        compiler.compile([NEGATE + " " * 2_000_000], TARGET)
    compiler.timeout = 60
    assert not is_running(pid) and works(compiler)


@pytest.mark.parametrize("by_closing", [False, True])
def test_cancelling(compiler, by_closing):
    pid, cancelled = compiler.start(), threading.Event()
    os.kill(pid, signal.SIGSTOP)
    threading.Timer(0.1, compiler.close if by_closing else cancelled.set).start()
    with pytest.raises(Cancelled):
        compiler.compile([NEGATE], TARGET, cancelled.is_set)
    assert not is_running(pid)


def test_a_busy_worker_ends_with_its_parent():
    script = """
import os, threading
from mlirvec.amdgpu.targets import DEFAULT_TARGET
from mlirvec.backend.compiler import Compiler
compiler = Compiler()
compiler.compile([""], DEFAULT_TARGET)
print(compiler.start(), flush=True)
threading.Timer(0.5, os.kill, (os.getpid(), 9)).start()
type_ = "<16384 x double>"
compiler.compile([f"define {type_} @f({type_} %x) {{ %y = frem {type_} %x, %x ret {type_} %y }}"], DEFAULT_TARGET)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=60)
    assert done.returncode == -signal.SIGKILL, done.stderr
    deadline = time.monotonic() + 10
    while is_running(int(done.stdout)) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert not is_running(int(done.stdout))


def test_nothing_is_imported_from_the_working_directory(compiler, tmp_path, monkeypatch):
    for name in ("json", "llvmlite", "queue", "sitecustomize"):
        (tmp_path / f"{name}.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", f".{os.pathsep}{tmp_path}")
    assert works(compiler) and not (tmp_path / "ran").exists()


def test_modules_may_share_a_name(compiler):
    compiled = compiler.compile([NEGATE, NEGATE, NEGATE.replace("@f", "@f.1")], TARGET)
    assert compiled.renamed == [{}, {"f": "f.2"}, {}]
    assert all(f"\n{name}:" in compiled.assembly for name in ("f", "f.1", "f.2"))
