"""The dispatches of tests/data/dispatches, with their arguments and what NumPy makes of those."""

from dataclasses import dataclass

import numpy as np

from mlirvec.interpreter import loads
from tests.support import DATA


@dataclass(frozen=True, slots=True)
class DispatchCase:
    name: str
    inputs: tuple
    expected: np.ndarray
    """Of the last binding."""
    constants: tuple = ()
    target: str = "gfx942"

    def __str__(self):
        return self.name

    @property
    def path(self):
        return DATA / f"dispatches/{self.name}.mlir"

    @property
    def text(self):
        return self.path.read_text()

    def run(self, text=None, **options):
        result = np.full_like(self.expected, 77)
        loads(text or self.text).call(None, *self.inputs, result, *self.constants, **options)
        np.testing.assert_allclose(result, self.expected, rtol=1e-6)


def _counting(dtype, *shape):
    return (np.arange(np.prod(shape)) * 7 % 23 - 11).reshape(shape).astype(dtype)


def _attention():
    q, k, v = _counting("f4", 2, 4) / 8, _counting("f4", 3, 4) / 4, _counting("f4", 3, 5)
    weights = np.exp(q.astype("f8") @ k.T * 0.25 * 0.5) * [[1, 0, 1], [1, 1, 1]]
    return DispatchCase("attention", (q, k, v), (weights / weights.sum(1, keepdims=True) @ v).astype("f4"))


def _cases():
    rows, words, halves = _counting("f4", 3, 4), _counting("i4", 2, 64), _counting("f2", 6, 32)
    cube, a, b = _counting("i4", 2, 3, 128), _counting("f2", 16, 16), _counting("f2", 16, 16).T + 3
    return [
        DispatchCase("executable", (rows,), 2 * rows, (3,)),
        DispatchCase("configured", (words,), words + 100 * 128 + 8, (8,)),
        DispatchCase("pointers", (halves,), halves.T.copy()),
        DispatchCase("mapped", (cube,), cube[..., ::-1].copy()),
        DispatchCase("tiles", (a, b), a.astype("f4") @ b.astype("f4")),
        _attention(),
    ]


DISPATCHES = {case.name: case for case in _cases()}
