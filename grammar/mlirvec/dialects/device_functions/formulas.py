"""The formulas that are too long for a row, or that both languages have."""

from typing import Any


def step(k: Any, edge: Any, x: Any) -> Any:
    return k.where(x < edge, 0.0, 1.0)


def smoothstep(k: Any, low: Any, high: Any, x: Any) -> Any:
    ramp = k.fmin(k.fmax((x - low) / (high - low), 0.0), 1.0)
    return k.provided((low < high) & (x == x), ramp * ramp * (3 - 2 * ramp))


def refract(k: Any, incident: Any, normal: Any, ratio: Any) -> Any:
    cosine = k.dot(normal, incident)
    square = 1 - ratio * ratio * (1 - cosine * cosine)
    return k.where(square < 0, 0.0, ratio * incident - (ratio * cosine + k.sqrt(square)) * normal)
