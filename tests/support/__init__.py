"""Short ways to check and run a snippet, and to run the installed commands."""

import io
import re
import signal
import subprocess
import sysconfig
import time
from functools import partial
from pathlib import Path

from mlirvec.dialects import read_program
from mlirvec.interpreter import loads
from mlirvec.syntax.source import Source

ROOT = Path(__file__).parents[2]
DATA = ROOT / "tests/data"
EXAMPLES = ROOT / "examples"
SCRIPTS = Path(sysconfig.get_path("scripts"))


def read(text):
    return read_program(Source(text.encode()))


def findings(text, version=None):
    """The code and the blamed text of each diagnostic, without unused values."""
    found = read(text).diagnostics(version)
    return [(d.code, text.encode()[slice(*d.span)].decode()) for d in found if d.code != "unused-value"]


def in_function(body, results=""):
    """Wraps statements in @main. Each name that they use but do not define becomes a parameter of the type it needs."""

    def wrap(parameters):
        ending = "" if re.search(r"(?m)^\s*return\b", body) else "\nreturn"
        return f"func.func @main({parameters}) {results} {{\n{body}{ending}\n}}\n"

    program = read(wrap(""))
    ops = [op for _, placed in program.units() for op in placed.unit.root.walk()]
    defined = {value.name.partition("#")[0] for op in ops for value in op.defined_values()}
    needed = {}
    for use in (use for op in ops for use in op.uses() if use.name not in defined):
        if needed.get(use.name, "<unknown>") == "<unknown>":
            needed[use.name] = str(use.type)
    return wrap(", ".join(f"{name}: {type_}" for name, type_ in needed.items()))


def printed(text, *arguments, **options):
    output = io.StringIO()
    loads(text).call("main", *arguments, output=output, **options)
    return output.getvalue()


def command(name, *arguments, stdin="", **options):
    """Runs an installed command."""
    line = [SCRIPTS / name, *arguments]
    done = subprocess.run(line, input=stdin, capture_output=True, text=True, timeout=120, **options)
    assert "Traceback" not in done.stderr and "Warning" not in done.stderr, done.stderr
    return done


def started(name, *arguments, **options):
    """Starts an installed command, for a test that acts while it runs."""
    # A shell's background job passes on that it ignores Ctrl-C.
    heed_interrupts = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    return subprocess.Popen([SCRIPTS / name, *arguments], preexec_fn=heed_interrupts, **options)


def children_of(pid):
    return [int(child) for path in Path(f"/proc/{pid}/task").glob("*/children") for child in path.read_text().split()]


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)
