"""Holds the native engine against the interpreter, on whatever a test has the interpreter run."""

import copy
import io
import re
from contextlib import ExitStack
from unittest.mock import patch

import numpy as np

from mlirvec.backend.runner import Runner
from mlirvec.interpreter import api
from mlirvec.interpreter.core.memory import MemRef, contents
from mlirvec.interpreter.entry import Entry, run
from mlirvec.interpreter.io.printing import POISON, exact_texts
from mlirvec.native.engine import run_native
from mlirvec.numerics.faults import CannotRun

_expected_refusal = None


class _KeptRunner(Runner):
    """Compiles a program only once, if it is run several times in a row."""

    loaded, loads = None, 0

    def load(self, llvm):
        if llvm != self.loaded:
            super().load(llvm)
            self.loaded, self.loads = llvm, self.loads + 1


class NativeEngine:
    """Keeps one worker for many runs, since its start costs far more than a small program does."""

    # A worker never frees what it has compiled.
    MOST_LOADS = 300

    def __init__(self):
        self._runner, self._owned = None, ExitStack()

    def run(self, entry, site, arguments):
        self._runner = self._runner or self._owned.enter_context(_KeptRunner())
        try:
            return run_native(self._runner, entry, site, arguments)
        except BaseException as error:
            # Only a refusal, which has its op, is sure to leave the worker ready for the next run.
            if not (isinstance(error, CannotRun) and error.op):
                self.close()
            raise
        finally:
            if self._runner and self._runner.loads >= self.MOST_LOADS:
                self.close()

    def close(self):
        self._owned.close()
        self._runner = None


def defined_lanes(value, type_, model):
    """As text, without the sign of a NaN, and only where the model is no poison."""
    ours, theirs = (exact_texts(contents(each), type_) for each in (value, model))
    return [lane for lane, expected in zip(ours, theirs, strict=True) if expected != POISON]


def compare_runs(monkeypatch, native):
    """From now on, each `Module.call` that the interpreter completes is repeated natively, and must give the same.

    Only tensors may be refused, but for `refused_natively`. Gives a list that grows with each run that both engines made.
    """
    compared = []
    start = Entry.start
    entries = {}

    def note_entry(entry, *arguments, **options):
        entries[entry.function] = entry
        return start(entry, *arguments, **options)

    def run_both(site, arguments):
        twins, output, write = copy.deepcopy(arguments), io.StringIO(), site.machine.write
        site.machine.write = lambda text: (write(text), output.write(text))
        expected = run(site, arguments)
        entry, native_output = entries[site.op], io.StringIO()
        try:
            found = native.run(entry, entry.start(site.machine.settings, native_output.write), twins)
        except CannotRun as refusal:
            assert (_expected_refusal or "bufferize the tensors") in refusal.message, refusal.message
            return expected
        assert not _expected_refusal, "the native engine no longer refuses this"
        triples = [
            *zip(found, entry.signature.results, expected, strict=True),
            *(
                each
                for each in zip(twins, entry.signature.inputs, arguments, strict=True)
                if isinstance(each[0], MemRef)
            ),
        ]
        with np.errstate(all="ignore"):
            for value, type_, model in triples:
                assert defined_lanes(value, type_, model) == defined_lanes(model, type_, model)
        ours, theirs = (re.sub("base@ = 0x[0-9a-f]+", "", each.getvalue()) for each in (native_output, output))
        assert POISON in theirs or ours == theirs
        compared.append(entry)
        return expected

    monkeypatch.setattr(Entry, "start", note_entry)
    monkeypatch.setattr(api, "run", run_both)
    return compared


def interpreter_only():
    """A context in which `compare_runs` repeats nothing."""
    return patch.object(api, "run", run)


def refused_natively(words):
    """A context in which the native engine must refuse each run, with these words."""
    return patch(f"{__name__}._expected_refusal", words)
