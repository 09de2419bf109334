"""Holds the native engine against the interpreter, on whatever a test has the interpreter run."""

import copy
import io
import os
import zlib

import numpy as np
import pytest

from mlirvec.backend.runner import Runner
from mlirvec.interpreter import api
from mlirvec.interpreter.core.memory import MemRef, contents
from mlirvec.interpreter.entry import Entry, run
from mlirvec.interpreter.io.printing import POISON, exact_texts
from mlirvec.native.engine import run_native
from mlirvec.numerics.faults import CannotRun
from mlirvec.numerics.lanes import Lanes

# Compiling takes far longer than the tests themselves. NATIVE_EVERY=1 takes them all.
EVERY = int(os.environ.get("NATIVE_EVERY", "12"))
MOST_RUNS, MOST_LANES = 2, 256
NOT_LOWERED = ("bufferize the tensors", "a conversion from i128")


def defined_lanes(value, type_, model):
    """As text, without the sign of a NaN, and only where the model is no poison."""
    ours, theirs = (exact_texts(contents(each), type_) for each in (value, model))
    return [lane for lane, expected in zip(ours, theirs, strict=True) if expected != POISON]


def is_long(value):
    return isinstance(value, Lanes) and value.data.size > MOST_LANES


def compare_runs(monkeypatch):
    """Gives a list that grows with each run that both engines made."""
    programs, compared = [], []
    read_to_run = api.read_to_run

    def run_both(site, arguments):
        twins, output, write = copy.deepcopy(arguments), io.StringIO(), site.machine.write
        site.machine.write = lambda text: (write(text), output.write(text))
        expected = run(site, arguments)
        if compared.count(programs[-1]) >= MOST_RUNS or any(is_long(each) for each in arguments):
            return expected
        entry, native_output = Entry(programs[-1], site.machine.chunk, site.op), io.StringIO()
        try:
            with Runner() as runner:
                found = run_native(runner, entry, entry.start(site.machine.settings, native_output.write), twins)
        except CannotRun as refusal:
            assert any(reason in refusal.message for reason in NOT_LOWERED), refusal.message
            return expected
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
        assert POISON in output.getvalue() or native_output.getvalue() == output.getvalue()
        compared.append(programs[-1])
        return expected

    monkeypatch.setattr(api, "read_to_run", lambda source: programs.append(read_to_run(source)) or programs[-1])
    monkeypatch.setattr(api, "run", run_both)
    return compared


@pytest.fixture(autouse=True)
def a_sample_runs_natively_too(request, monkeypatch):
    if zlib.crc32(request.node.name.encode()) % EVERY == 0:
        compare_runs(monkeypatch)
