"""`vector-eval --arg`."""

import argparse
import shlex
from typing import Any

from mlirvec.base.wording import count, joined
from mlirvec.cli.status import Refusal
from mlirvec.ide.terminal import printable
from mlirvec.interpreter.core.site import Site
from mlirvec.interpreter.entry import Entry
from mlirvec.interpreter.io.arguments import example, parse_argument


def read_arguments(options: argparse.Namespace, entry: Entry, site: Site) -> list[Any]:
    if len(options.arg) != len(entry.parameters):
        signature = joined(f"{parameter.name}: {parameter.type}" for parameter in entry.parameters)
        call = ["vector-eval", options.file, *(["--entry", entry.name] if options.entry else [])]
        call += [word for parameter in entry.parameters for word in ("--arg", example(site, parameter.type))]
        message = (
            f"@{entry.name}({signature}) takes {count(len(entry.parameters), 'argument')}, but gets {len(options.arg)}"
        )
        raise Refusal(options.file, printable(f"{message}; try: {shlex.join(call)}"))
    values = []
    for text, parameter in zip(options.arg, entry.parameters, strict=True):
        try:
            values.append(parse_argument(site, text, parameter.type))
        except ValueError as error:
            raise Refusal(
                options.file, printable(f"--arg {text[:40]} does not suit {parameter.name}: {error}")
            ) from None
    return values
