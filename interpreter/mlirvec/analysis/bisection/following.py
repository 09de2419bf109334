"""Holds each version of a function against the first that can run."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from mlirvec.analysis.bisection.log import Dump
from mlirvec.analysis.bisection.tracks import Stage, Track, tracks_of
from mlirvec.analysis.comparison.inputs import Input
from mlirvec.analysis.comparison.interfaces import Mismatch, match
from mlirvec.analysis.comparison.pairs import Pair
from mlirvec.analysis.comparison.running import Version
from mlirvec.analysis.comparison.search import Outcome, Plan, Search
from mlirvec.analysis.comparison.verdicts import Verdict, place_of, verdict_of
from mlirvec.interpreter.core.settings import RunSettings
from mlirvec.interpreter.entry import Entry
from mlirvec.ir.types import Type
from mlirvec.numerics.faults import Fault

# A fault mostly lasts, so the last version gets the most inputs, and each of the others a share of that effort.
_EFFORT_FOR_THE_LAST, _EFFORT_FOR_EACH = 300_000, 30_000
_TRIES_FOR_THE_LAST, _MOST_KEPT = 3, 100
_OTHER_PARAMETERS = "it takes other parameters than the versions before and after it"


@dataclass(frozen=True, slots=True)
class Skipped:
    stage: Stage
    reason: str


@dataclass(frozen=True, slots=True)
class Break:
    reference: Stage
    """The version that the broken one was held against."""
    good: Stage
    """The last that agrees."""
    bad: Stage
    verdict: Verdict
    suspects: Sequence[Stage] = ()
    """Those between the two, which cannot be run."""


@dataclass(slots=True)
class Finding:
    """Of one function."""

    track: Track
    agreed: list[Stage] = field(default_factory=list)
    """With the version that they were held against."""
    inputs: list[int] = field(default_factory=list)
    """For each comparison, how many there were."""
    skipped: list[Skipped] = field(default_factory=list)
    unknowns: set[str] = field(default_factory=set)
    last: tuple[Stage, Stage, Verdict] | None = None
    """The last comparison that found no difference."""
    broken: Break | None = None
    runnable: Stage | None = None
    """The last version that is known to run."""

    def end_at(self, broken: Break) -> None:
        """Forgets what was found of later versions."""
        good, bad = broken.good.dump.line, broken.bad.dump.line
        self.skipped = [each for each in self.skipped if each.stage.dump.line < bad]
        self.broken = replace(broken, suspects=[each.stage for each in self.skipped if each.stage.dump.line > good])
        while self.agreed and self.agreed[-1].dump.line >= bad:
            del self.agreed[-1], self.inputs[-1]
        if not self.inputs:
            self.agreed.clear()


def _reason(entry: Entry, fault: Fault) -> str:
    return f"line {place_of(entry, fault.op or entry.function).line}: {fault.message}"


def _matches(first: Entry, stage: Stage) -> bool:
    try:
        return isinstance(stage.entry, Entry) and bool(match(first, stage.entry))
    except Mismatch:
        return False


class _Follower:
    def __init__(self, settings: RunSettings, plan: Plan, on_version: Callable[[], object]) -> None:
        self._settings, self._plan, self._on_version = settings, plan, on_version
        self._reference: Version | None = None
        self._has_witness = False
        self._inputs: dict[tuple[Type, ...], list[Input]] = {}
        """Those on which the reference has run, by the types that they are for."""

    def _search(self, first: Entry, second: Entry, is_thorough: bool) -> tuple[Search, Outcome]:
        """Raises Mismatch."""
        if not self._reference or self._reference.entry is not first:
            self._reference, self._inputs, self._has_witness = Version(first, self._settings), {}, False
        effort, fewest = (_EFFORT_FOR_THE_LAST, 3) if is_thorough else (0 if self._has_witness else _EFFORT_FOR_EACH, 1)
        plan = replace(self._plan, effort=effort, fewest_trials=fewest)
        if first is second:
            plan = replace(plan, trials=None, is_a_probe=True)
        other = self._reference if first is second else Version(second, self._settings)
        search = Search(Pair(self._reference, other, plan.max_steps), plan)
        known = self._inputs.setdefault(tuple(each.type for each in search.pair.interface.parameters), [])
        try:
            outcome = search.run(known, keeps=len(known) < _MOST_KEPT)
        except ValueError as error:
            raise Mismatch(f"an --arg does not suit its parameter: {error}") from None
        if outcome.differing and outcome.differing.input not in known:
            known.insert(0, outcome.differing.input)
        self._has_witness |= is_thorough and bool(outcome.differing)
        known += [each for each in outcome.agreed if each in self._reference.runs and each not in known]
        return search, outcome

    def _look_ahead(self, first: Entry, later: Sequence[Stage]) -> None:
        """An input on which a late version differs is then the first that all others get."""
        entries = [entry for stage in later[::-1][: 3 * _TRIES_FOR_THE_LAST] if isinstance(entry := stage.entry, Entry)]
        for entry in entries[::_TRIES_FOR_THE_LAST]:
            try:
                _, outcome = self._search(first, entry, is_thorough=True)
            except Mismatch:
                continue
            if not outcome.obstacle or outcome.obstacle[0] == 0:
                return

    def _earliest(self, found: Break, passed: list[tuple[Stage, Stage]]) -> Break:
        """The input that shows a late fault may hide an earlier one, so the versions before a break get more inputs.

        Each of `passed` is a version that agreed with the break's reference, after the one before it.
        """
        first, had_witness, self._has_witness = found.reference.entry, self._has_witness, False
        for before, stage in reversed(passed) if had_witness else ():
            assert isinstance(first, Entry) and isinstance(stage.entry, Entry)
            search, outcome = self._search(first, stage.entry, is_thorough=False)
            if not outcome.differing:
                break
            found = Break(found.reference, before, stage, verdict_of(search, outcome))
        return found

    def _why_not(self, entry: Entry) -> str | None:
        """Why a version cannot be what others are held against."""
        try:
            _, outcome = self._search(entry, entry, is_thorough=False)
        except Mismatch as error:
            return str(error)
        fault = outcome.obstacle[1] if outcome.obstacle else None if outcome.agreed else outcome.first_stop
        return _reason(entry, fault) if fault else outcome.why_nothing

    def follow(self, track: Track, ancestor: Stage | None, trusts_ancestor: bool) -> Finding:
        """The ancestor is a version under another name. Unless it is trusted, only its agreement counts."""
        if ancestor and isinstance(first := ancestor.entry, Entry):
            ancestor = ancestor if any(_matches(first, stage) for stage in track.stages) else None
        finding, reference, good = Finding(track), ancestor, ancestor
        passed: list[tuple[Stage, Stage]] = []
        if ancestor and isinstance(ancestor.entry, Entry):
            self._look_ahead(ancestor.entry, track.stages)
        for place, stage in enumerate(track.stages):
            self._on_version()
            if isinstance(entry := stage.entry, str):
                finding.skipped.append(Skipped(stage, entry))
                continue
            if good and stage.runs_as(good):
                good = finding.runnable = stage
                track.repeats += 1
                continue
            reason = None
            if reference and good and isinstance(reference.entry, Entry):
                try:
                    search, outcome = self._search(reference.entry, entry, is_thorough=False)
                except Mismatch as mismatch:
                    reason = str(mismatch)
                    if any(_matches(reference.entry, later) for later in track.stages[place + 1 :]):
                        finding.skipped.append(Skipped(stage, _OTHER_PARAMETERS))
                        continue
                else:
                    if outcome.differing and (trusts_ancestor or finding.agreed):
                        found = Break(reference, good, stage, verdict_of(search, outcome))
                        finding.end_at(self._earliest(found, passed if trusts_ancestor else passed[1:]))
                        return finding
                    if not outcome.differing and not outcome.why_nothing:
                        finding.agreed += [stage] if finding.agreed else [reference, stage]
                        finding.inputs.append(len(outcome.agreed))
                        finding.unknowns |= outcome.unknowns
                        finding.last = reference, stage, verdict_of(search, outcome)
                        passed.append((good, stage))
                        good = finding.runnable = stage
                        continue
                    reason = outcome.why_nothing or f"it may compute only a part of @{reference.function}"
                    if outcome.obstacle and outcome.obstacle[0]:
                        finding.skipped.append(Skipped(stage, _reason(entry, outcome.obstacle[1])))
                        continue
            # It cannot be held against an earlier version, but later ones may be held against it.
            if own_reason := self._why_not(entry):
                finding.skipped.append(Skipped(stage, own_reason))
                continue
            if reason:
                finding.skipped.append(Skipped(stage, f"it runs, but was not compared with those before: {reason}"))
            reference, good, trusts_ancestor, finding.runnable = stage, stage, True, stage
            passed.clear()
            self._look_ahead(entry, track.stages[place + 1 :])
        return finding


def _ancestor(track: Track, earlier: Sequence[Finding]) -> Stage | None:
    """A compiler names what it outlines or renames after the function that it came from, which then runs no more."""
    first = track.stages[0].dump.line
    for finding in sorted(earlier, key=lambda each: -len(each.track.function)):
        name = finding.track.function
        last = finding.runnable
        if name in track.function and last and last.dump.line < first and not finding.broken:
            later = [each for each in finding.track.stages if each.dump.line >= first]
            if not any(isinstance(each.entry, Entry) for each in later):
                return last
    return None


def _is_trusted(ancestor: Stage, tracks: Sequence[Track], track: Track) -> bool:
    """Whether the track is all that became of the ancestor, and its arguments cannot have changed places."""
    assert isinstance(ancestor.entry, Entry)
    line, inputs = track.stages[0].dump.line, ancestor.entry.signature.inputs
    heirs = [each for each in tracks if each.stages[0].dump.line == line and ancestor.function in each.function]
    keeps_order = bool(ancestor.entry.dispatch) or len(set(inputs)) == len(inputs)
    return keeps_order and len(heirs) == 1


def bisect(
    dumps: Sequence[Dump], name: str | None, settings: RunSettings, plan: Plan, on_version: Callable[[], object]
) -> list[Finding]:
    """Follows the function of that name. Without one, `main` if that can be compared, and else every function."""

    def follow(track: Track, ancestor: Stage | None = None, is_trusted: bool = True) -> Finding:
        return _Follower(settings, plan, on_version).follow(track, ancestor, is_trusted)

    main = tracks_of(dumps, name or "main").get(name or "main")
    finding = follow(main) if main else None
    is_host = main and any(each.is_for_host for each in main.stages)
    if name or (finding and (finding.broken or (finding.agreed and not is_host))):
        return [finding] if finding else []
    findings, tracks = [finding] if finding else [], list(tracks_of(dumps).values())
    for track in (each for each in tracks if each.function != "main"):
        ancestor = _ancestor(track, findings)
        findings.append(follow(track, ancestor, not ancestor or _is_trusted(ancestor, tracks, track)))
    return findings
