"""A comparison's verdict, for a terminal and as JSON."""

import argparse
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from mlirvec.analysis.comparison.differences import Tolerance
from mlirvec.analysis.comparison.search import Plan
from mlirvec.analysis.comparison.verdicts import Verdict, Witness, as_ranges
from mlirvec.base.wording import count
from mlirvec.cli.report import as_json, render
from mlirvec.ide.terminal import printable
from mlirvec.syntax.source import Source

_GENERATE = "_"
_KEPT_IN_A_REPEAT = ("ulp", "atol", "rtol", "target", "max_steps", "max_depth", "max_memory")


@dataclass(frozen=True, slots=True)
class Text:
    """Where a version comes from."""

    name: str
    source: Source


def plan_of(options: argparse.Namespace) -> Plan:
    return Plan(
        Tolerance(options.ulp, options.atol, options.rtol, options.reassociate),
        [None if text == _GENERATE else text for text in options.arg],
        options.trials,
        options.seed,
        options.vscale,
        not options.no_alias,
        not options.contiguous,
        options.max_steps,
    )


def repeat_command(options: argparse.Namespace, mode: Sequence[str], witness: Witness) -> str:
    """With the input itself or, if that is too long to print, with what has led to it."""
    words = ["vector-eval", options.file, *mode, *(word for name in options.link for word in ("--link", name))]
    chosen = {name: getattr(options, name) for name in _KEPT_IN_A_REPEAT}
    chosen |= {name: ",".join(map(str, sizes)) for name in ("grid", "block") if (sizes := getattr(options, name))}
    chosen |= {"matrix_layout": options.matrix_layout} if options.matrix_layout == "row-major" else {}
    switches = ["hex", "no_race_check", "exact" if options.bisect else "reassociate"]
    texts = [text for _, text in witness.arguments]
    if None in texts:
        texts, switches = options.arg, [*switches, "no_alias", "contiguous"]
        chosen |= {name: getattr(options, name) for name in ("vscale", "seed", "trials")}
    else:
        chosen |= {"vscale": witness.vscale, "seed": witness.seed}
    words += [f"--{name.replace('_', '-')}" for name in switches if getattr(options, name)]
    words += [word for name, value in chosen.items() if value for word in (f"--{name.replace('_', '-')}", str(value))]
    return " ".join([shlex.join(words), *(f"--arg={shlex.quote(text or '')}" for text in texts)])


def details(verdict: Verdict, texts: Sequence[Text], command: str | None) -> Iterator[str]:
    """The lines under the first."""
    if witness := verdict.witness:
        for name, text in witness.arguments:
            yield f"{name}: " + ("too long to print" if text is None else f"--arg={shlex.quote(text)}")
        if witness.total > 1:
            yield f"{witness.lanes:,} of {witness.total:,} lanes differ"
        for side, (origin, culprit) in enumerate(zip(texts, witness.culprits, strict=True)):
            if culprit:
                where = f"{origin.name}:{culprit.line}:{culprit.column}"
                yield f"in the {('first', 'second')[side]} it comes from {culprit.op} ({where})"
    if verdict.tried:
        yield f"tried: {'; '.join(verdict.tried)}"
    for origin, lines in zip(texts, verdict.unreached, strict=True):
        if lines:
            yield f"no input reached line{'s' * (len(lines) > 1)} {as_ranges(lines)} of {origin.name}"
    yield from (f"note: {note}" for note in verdict.notes)
    if command:
        yield f"repeat: {command}"


def indented(lines: Iterator[str]) -> str:
    return "".join(f"\n  {printable(line)}" for line in lines)


def agreement(verdict: Verdict, first: str) -> str:
    left_out = f"; {verdict.left_out} more were left out, since {first} stops on them" * bool(verdict.left_out)
    return f"no difference on {count(verdict.inputs, 'input')}{left_out}"


def error_text(verdict: Verdict, texts: Sequence[Text]) -> str | None:
    if not verdict.error:
        return None
    origin = texts[verdict.error[0]]
    return render(origin.name, origin.source, verdict.error[1])


def verdict_as_json(verdict: Verdict, texts: Sequence[Text], command: str | None) -> dict[str, Any]:
    witness, errors = verdict.witness, []
    if verdict.error:
        origin = texts[verdict.error[0]]
        errors = [as_json(origin.name, origin.source, verdict.error[1])]
    difference = witness and {
        "arguments": [{"name": name, "value": text} for name, text in witness.arguments],
        "vscale": witness.vscale,
        "lanes": witness.lanes,
        "total_lanes": witness.total,
        "ops": [
            culprit and {"file": origin.name, **asdict(culprit)}
            for origin, culprit in zip(texts, witness.culprits, strict=True)
        ],
        "command": command,
    }
    return {
        **{
            name: getattr(verdict, name)
            for name in ("function", "verdict", "message", "inputs", "left_out", "tried", "notes")
        },
        "unknown_ops": verdict.unknowns,
        "unreached": verdict.unreached,
        "difference": difference,
        "errors": errors,
    }
