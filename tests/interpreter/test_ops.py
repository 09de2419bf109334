"""Each op gives its known result, on both engines, and every evaluator and lowering takes part in that."""

import pytest

from mlirvec.amdgpu.targets import TARGETS
from mlirvec.base.op_table import OpTable
from mlirvec.interpreter.core.registry import BUILDERS
from mlirvec.interpreter.core.steps import Listener
from mlirvec.interpreter.entry import Entry
from mlirvec.lowering.core.registry import LOWERINGS
from mlirvec.lowering.module import Options, lower, lowerable_functions
from mlirvec.numerics.faults import AssertionFailed, UndefinedBehaviour
from tests.support import command, read
from tests.support.op_cases import CASES, FAULTS, VSCALE, check_fault, spirv_cases

HOW = """
Add a line for each to tests/data/values/DIALECT.txt, with a value from hand arithmetic, a specification or MLIR:
    %r = arith.muli %c2, %c3 : index => index => 6
    gfx942 threads: %r, %valid = gpu.shuffle xor %id, %i1, %i64 : i32 => i32 => t ^ 1
The top of tests/support/op_cases.py gives the format, also for whole files and for programs with arguments."""
# No target has the instruction, so the lowering can only say so.
ONLY_REFUSES = {"amdgpu.scaled_wmma"}


@pytest.mark.parametrize("case", CASES, ids=str)
def test_value(case, request):
    compared = None if case.target else request.getfixturevalue("both_engines")
    case.run()
    assert case.target or compared or "tensor<" in case.text


@pytest.mark.parametrize("line", FAULTS)
def test_fault_is_reported_at_the_marked_line(line):
    check_fault(line)


@pytest.mark.parametrize("target", sorted({case.target for case in CASES if case.target}))
def test_the_cases_for_threads_compile(target):
    texts = [case.text for case in CASES if case.name.startswith(f"{target} threads:")]
    done = command("vector-lower", "-", "--target", target, "--brief", stdin="// -----\n".join(texts))
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("s_endpgm") >= len(texts)


class Completions(Listener):
    """Notes each op whose evaluator has come to its end."""

    def __init__(self):
        self.names = set()

    def wrap_step(self, op, step):
        def noted(*arguments):
            try:
                outcome = step(*arguments)
            except (UndefinedBehaviour, AssertionFailed):
                # That is all that `ub.unreachable` and a trap do.
                if op.row.terminator or op.kind == "llvm.intr.trap":
                    self.names.add(op.kind)
                raise
            self.names.add(op.kind)
            return outcome

        return noted


def test_every_evaluator_runs_in_a_case(monkeypatch):
    completions, start = Completions(), Entry.start
    monkeypatch.setattr(Entry, "start", lambda entry, settings, write: start(entry, settings, write, [completions]))
    for case in CASES + spirv_cases():
        case.run()
    for line in FAULTS:
        check_fault(line)
    if missing := sorted(set(BUILDERS) - completions.names):
        pytest.fail(f"No case runs the evaluator of {', '.join(missing)}.{HOW}", pytrace=False)


def test_every_lowering_runs_in_a_case(monkeypatch):
    look_up, completed, proved = OpTable.__getitem__, set(), set()

    def noting(table, name):
        entry = look_up(table, name)

        def noted(*arguments):
            outcome = entry(*arguments)
            completed.add(name)
            return outcome

        return noted if table is LOWERINGS else entry

    monkeypatch.setattr(OpTable, "__getitem__", noting)
    for case in CASES + spirv_cases():
        completed.clear()
        program, options = read(case.text), Options(TARGETS.get(case.target), VSCALE)
        (chunk,) = program.chunks
        if not lower(program, chunk, lowerable_functions(chunk), options).refusals:
            proved |= completed
    assert not proved & ONLY_REFUSES
    if missing := sorted(set(LOWERINGS) - proved - ONLY_REFUSES):
        reason = "A case counts only if all of it is lowered, so it must have no tensor."
        pytest.fail(f"No case runs the lowering of {', '.join(missing)}. {reason}{HOW}", pytrace=False)
