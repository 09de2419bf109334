"""`vector-eval --arg`."""

import argparse
import shlex
from typing import Any

from mlirvec.base.wording import count, joined
from mlirvec.cli.status import Refusal
from mlirvec.ide.terminal import printable
from mlirvec.interpreter.core.site import Site
from mlirvec.interpreter.dispatch.arguments import WrongArgument, read_all
from mlirvec.interpreter.entry import Entry
from mlirvec.interpreter.io.arguments import example, load_argument


def read_arguments(options: argparse.Namespace, entry: Entry, site: Site) -> list[Any]:
    if len(options.arg) != len(entry.parameters):
        signature = joined(f"{parameter.name}: {parameter.type}" for parameter in entry.parameters)
        call = ["vector-eval", options.file, *(["--entry", entry.name] if options.entry else [])]
        call += [word for parameter in entry.parameters for word in ("--arg", example(site, parameter.type))]
        takes = count(len(entry.parameters), "argument")
        if (dispatch := entry.dispatch) and dispatch.has_interface:
            takes = count(len(dispatch.bindings), "binding")
            takes += f" and then {count(len(dispatch.constants), 'push constant')}" * bool(dispatch.constants)
        message = f"@{entry.name}({signature}) takes {takes}, but gets {len(options.arg)}"
        # No example could know what a push constant means.
        advice = "" if dispatch and dispatch.constants else f"; try: {shlex.join(call)}"
        raise Refusal(options.file, printable(message + advice))
    try:
        return read_all(site, options.arg, load_argument)
    except WrongArgument as error:
        message = f"--arg {options.arg[error.place][:40]} does not suit {error.parameter.name}: {error}"
        raise Refusal(options.file, printable(message)) from None
