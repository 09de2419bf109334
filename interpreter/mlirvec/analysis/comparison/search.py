"""Tries inputs until the two versions differ, or until enough has been seen to say that they do not."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np

from mlirvec.analysis.comparison.code import calls_of, hints_of, is_open_ended, sources_of, steering_values
from mlirvec.analysis.comparison.differences import Tolerance
from mlirvec.analysis.comparison.inputs import Argument, Input, read_argument
from mlirvec.analysis.comparison.pairs import MOST_STEPS, Pair, Trial
from mlirvec.analysis.comparison.running import Run
from mlirvec.analysis.comparison.sampling import Sampler, Space
from mlirvec.analysis.comparison.shrinking import shrunk
from mlirvec.analysis.comparison.watching import Goal, blocks_of, goals_of
from mlirvec.interpreter.io.printing import POISON
from mlirvec.ir.operations import Operation
from mlirvec.ir.schema.traits import Trait
from mlirvec.numerics.faults import CannotRun, Fault, LimitReached
from mlirvec.numerics.formats import format_of
from mlirvec.numerics.lanes import Lanes

TRIALS = 100
_VSCALES = (1, 2, 4)
_MORE_FOR_COVERAGE, _STOPS_FOR_A_TRIAL, _STOPS_ALWAYS_ALLOWED = 4, 4, 200
_FIRST_STEPS = 100_000
_TRIALS_FOR_ROUNDING = 12
_PROBES_IN_VAIN = 12
"""After these, code that has run in full and has given nothing is taken to have no results."""


@dataclass(frozen=True, slots=True)
class Plan:
    """What the user has chosen."""

    tolerance: Tolerance = field(default_factory=Tolerance)
    fixed: Sequence[str | None] = ()
    """The text of each of the first arguments, or None to have it generated."""
    trials: int | None = None
    """None is the usual number, or fewer where the effort runs out."""
    seed: int = 0
    vscale: int | None = None
    may_alias: bool = True
    may_stride: bool = True
    max_steps: int | None = None
    effort: int = 2_000_000
    """In steps, for all runs together."""
    fewest_trials: int = 4
    is_a_probe: bool = False
    """Whether one input on which the first version gives values is all that is wanted."""


@dataclass(slots=True)
class Outcome:
    agreed: list[Input] = field(default_factory=list)
    stops: int = 0
    first_stop: Fault | None = None
    """Of the first version, on one of the inputs that were left out."""
    obstacle: tuple[int, Fault] | None = None
    """Which version cannot be run, and why."""
    differing: Trial | None = None
    number: int = 0
    """Of the input that differed, from 1."""
    looks_like_rounding: bool = False
    needs_extremes: bool = False
    """Whether the versions agree, but for rounding, on floats of moderate size."""
    is_out_of_effort: bool = False
    reached: set[Goal] = field(default_factory=set)
    unknowns: set[str] = field(default_factory=set)
    saw_values: bool = False
    saw_poison: bool = False
    has_only_empty_loops: bool = False

    @property
    def why_nothing(self) -> str | None:
        """Why nothing was compared, if that is so."""
        if self.differing:
            return None
        if self.obstacle:
            return f"the {('first', 'second')[self.obstacle[0]]} version cannot be run"
        if not self.agreed:
            return "the first version stops on every input; fix some with --arg"
        if self.saw_poison and not self.saw_values:
            return "the first version gives only poison"
        return "every loop was empty; give sizes and bounds with --arg" if self.has_only_empty_loops else None


def _seen(run: Run, given: Input, names: Sequence[str]) -> Iterator[bool]:
    """For each part of what the run has made: True if it has a defined lane, and False if it has a poison one."""
    arguments = dict(zip(names, given.arguments, strict=True))
    values: list[tuple[Lanes, Lanes | None]] = [(value, None) for effect in run.effects for value, _ in effect.operands]
    # A global counts as written from its start, so it would hide that all else is poison.
    has_more = any(each.is_written and each.kind != "global" for each in run.outputs.values()) or run.printed
    for name, output in run.outputs.items():
        if (
            output.is_written
            and output.kind not in ("gaps", "global" if has_more else "")
            and isinstance(output.value, Lanes)
        ):
            values.append((output.value, arguments[name].value if output.kind == "argument" else None))
    for value, initial in values:
        if value.poison is None:
            yield from [True] * bool(np.size(value.data))
        else:
            yield False
            yield from [True] * bool(np.any(~value.poison & (initial is None or value.data != initial.data)))
    if words := run.printed.translate(dict.fromkeys(map(ord, "()[],"), " ")).split():
        yield from {word != POISON for word in words}


class Search:
    def __init__(self, pair: Pair, plan: Plan, on_trial: Callable[[], object] = lambda: None) -> None:
        """Raises ValueError if an argument that the plan gives does not suit its parameter."""
        self.pair, self.plan, self._on_trial = pair, plan, on_trial
        self._parameters = pair.interface.parameters
        self._ops = [op for version in pair.versions for op in version.ops]
        self._hints = hints_of(self._ops)
        self.is_scalable = self._hints.is_scalable
        if len(plan.fixed) > len(self._parameters):
            raise ValueError(f"there are {len(plan.fixed)} of them, for {len(self._parameters)} parameters")
        self._free = [
            place for place, _ in enumerate(self._parameters) if place >= len(plan.fixed) or plan.fixed[place] is None
        ]
        self._fixed: dict[int, dict[int, Argument]] = {}

    def _read(self, text: str, place: int, vscale: int) -> Argument:
        return read_argument(self.pair.versions[0].site(vscale), text, self._parameters, place)

    def _read_fixed(self) -> None:
        """An argument with a scalable type may suit only one vscale."""
        vscales = [self.plan.vscale] if self.plan.vscale else _VSCALES if self.is_scalable else [1]
        errors = []
        for vscale in vscales:
            try:
                texts = enumerate(self.plan.fixed)
                self._fixed[vscale] = {
                    place: self._read(text, place, vscale) for place, text in texts if text is not None
                }
            except ValueError as error:
                errors.append(error)
        if not self._fixed:
            raise errors[0]

    def _sampler(self, tolerance: Tolerance) -> Sampler:
        plan = self.plan
        for parameter in self._parameters:
            format_of(parameter.type)
        self._read_fixed()
        steering, memory = steering_values(self._ops), self.pair.versions[0].settings.max_memory
        space = Space(self._parameters, self._fixed, steering, plan.may_alias, plan.may_stride, memory)
        calls = [call for version in self.pair.versions for call in calls_of(version.entry)]
        return Sampler(space, self._hints, calls, plan.seed, tolerance.reassociate)

    def _has_only_empty_loops(self, reached: set[Goal]) -> bool:
        """A loop that no input could make run does not count."""
        first = self.pair.versions[0]
        loops = [op for op in first.ops if op.has_trait(Trait.LOOP) and op.regions and blocks_of([op])]
        if any(op.regions[-1].blocks and op.regions[-1].blocks[0] in reached for op in loops):
            return False
        bounds = (
            use.value
            for op in loops
            if op.block in reached
            for name in ("lower", "upper")
            for use in op.operands.get(name, ())
        )
        values = {value for value in bounds if value}
        values |= sources_of(value.op for value in values if value.op)
        return not values.isdisjoint(first.entry.parameters)

    def _note(self, outcome: Outcome, trial: Trial) -> bool:
        """Gives whether the trial has reached anything new."""
        assert trial.second
        before = len(outcome.reached)
        outcome.agreed.append(trial.input)
        for run in (trial.first, trial.second):
            outcome.reached |= run.coverage.reached
            outcome.unknowns |= set(run.unknowns)
        if not outcome.saw_values:
            seen = set(_seen(trial.first, trial.input, [each.name for each in self._parameters]))
            outcome.saw_values, outcome.saw_poison = True in seen, outcome.saw_poison or False in seen
        return len(outcome.reached) > before

    def _is_done(self, outcome: Outcome, sampler: Sampler, goals: set[Goal], wanted: int, cost: int) -> bool:
        plan, agreed = self.plan, len(outcome.agreed)
        if plan.is_a_probe and outcome.saw_values:
            return True
        if not sampler.varies and not outcome.unknowns:
            return agreed + outcome.stops >= len(self._fixed)
        if plan.is_a_probe and outcome.stops > _STOPS_ALWAYS_ALLOWED // 4:
            return True
        if plan.is_a_probe and agreed >= _PROBES_IN_VAIN and not outcome.saw_poison and goals <= outcome.reached:
            return True
        if outcome.stops > max(_STOPS_FOR_A_TRIAL * wanted, _STOPS_ALWAYS_ALLOWED):
            return True
        if agreed >= wanted:
            is_covered = goals <= outcome.reached and not sampler.wants_more
            return is_covered or agreed >= _MORE_FOR_COVERAGE * wanted or cost > plan.effort // 4
        if plan.trials is None and agreed >= plan.fewest_trials and cost > plan.effort:
            outcome.is_out_of_effort = True
        return outcome.is_out_of_effort or (cost > 10 * plan.effort and outcome.stops > max(agreed, plan.fewest_trials))

    def _limit_steps(self, outcome: Outcome, trial: Trial) -> None:
        """A drawn bound can make a loop all but endless, so the limit follows what the first valid input needed."""
        if isinstance(trial.first.stop, LimitReached) and not outcome.agreed:
            self.pair.first_steps = min(4 * self.pair.first_steps, MOST_STEPS)
        elif not trial.first.stop and not outcome.agreed:
            self.pair.first_steps = min(max(self.pair.first_steps, 4 * trial.first.steps), MOST_STEPS)

    def _search(self, tolerance: Tolerance, wanted: int, known: Sequence[Input], keeps: bool) -> Outcome:
        outcome, sampler, goals, cost = Outcome(), self._sampler(tolerance), goals_of(self._ops), 0
        is_open = sampler.has_open_numbers or (sampler.varies and any(map(is_open_ended, self.pair.versions[0].ops)))
        self.pair.first_steps, pending = _FIRST_STEPS if is_open else MOST_STEPS, list(reversed(known))
        while not (outcome.number and self._is_done(outcome, sampler, goals, wanted, cost)):
            is_drawn = not pending
            trial = self.pair.attempt(pending.pop() if pending else sampler.next(), tolerance, keeps)
            outcome.number, cost = outcome.number + 1, cost + trial.cost
            self._on_trial()
            self._limit_steps(outcome, trial)
            stop = trial.first.stop or (trial.second.stop if trial.second else None)
            # Some programs have no meaning beyond the least vscale.
            if isinstance(stop, CannotRun) and trial.input.vscale == min(self._fixed):
                outcome.obstacle = int(not trial.first.stop), stop
                break
            if trial.difference and trial.second:
                outcome.differing = trial
                outcome.unknowns |= {*trial.first.unknowns, *trial.second.unknowns}
                break
            if stop:
                outcome.stops, outcome.first_stop = outcome.stops + 1, outcome.first_stop or trial.first.stop
            is_novel = not stop and self._note(outcome, trial)
            if is_drawn:
                sampler.learn(stop, is_novel)
            gaps = [each for run in (trial.first, trial.second) if run for each in run.coverage.gaps.items()]
            sampler.gaps = [gap for op, gap in gaps if (op, None) not in outcome.reached]
        outcome.has_only_empty_loops = self._has_only_empty_loops(outcome.reached)
        return outcome

    def run(self, known: Sequence[Input] = (), keeps: bool = False) -> Outcome:
        """The known inputs go first. With `keeps`, the first version's runs are kept for the next search."""
        try:
            return self._search(self.plan.tolerance, self.plan.trials or TRIALS, known, keeps)
        except Fault as fault:
            return Outcome(obstacle=(0, fault))

    def explain(self, outcome: Outcome) -> None:
        """Shrinks the input that differs. If rounding may be all there is to it, it looks for a graver one first."""
        trial, tolerance = outcome.differing, self.plan.tolerance
        assert trial and trial.second and trial.difference
        if trial.difference.is_of_floats and not tolerance.reassociate:
            lenient = replace(tolerance, reassociate=True)
            is_close = self.pair.judge(trial.input, trial.first, trial.second, lenient) is None
            other = self._search(lenient, _TRIALS_FOR_ROUNDING, (), False)
            if other.differing:
                tolerance, trial = lenient, other.differing if is_close else trial
            outcome.looks_like_rounding = is_close and not other.differing
            outcome.needs_extremes = not is_close and not other.differing and not other.why_nothing
        with suppress(Fault):
            trial = shrunk(
                trial,
                self._parameters,
                self._free,
                list(self._fixed),
                lambda given: self.pair.attempt(given, tolerance),
                self._read,
            )
        outcome.differing = trial

    def unreached(self, outcome: Outcome, side: int) -> list[Operation]:
        """The ops of one version that ran on none of the inputs that were compared."""
        blocks = (block for block in blocks_of(self.pair.versions[side].ops) if block not in outcome.reached)
        return [op for block in blocks for op in block.ops]
