"""Reads the user's settings from `initializationOptions` or from the `vectorLsp` section of the configuration."""

from collections.abc import Callable
from typing import Any

from mlirvec.amdgpu.targets import TARGETS
from mlirvec.base.wording import joined
from mlirvec.ide.facade import (
    EditorSettings,
)

SECTION = "vectorLsp"


_Kind = tuple[str, Callable[[object], bool]]
_POSITIVE: _Kind = ("a positive whole number", lambda value: type(value) is int and value > 0)
_SWITCH: _Kind = ("true or false", lambda value: isinstance(value, bool))
_TARGET: _Kind = (f"one of {joined(TARGETS)}", lambda value: isinstance(value, str) and value in TARGETS)

KEYS = {
    "mlirVersion": ("mlir_version", _POSITIVE),
    "vscale": ("vscale", _POSITIVE),
    "sampleInputs": ("sample_inputs", _SWITCH),
    "target": ("target", _TARGET),
    "wave": ("wave", _SWITCH),
    "instructionsInHover": ("instructions_in_hover", _SWITCH),
    "instructionCounts": ("instruction_counts", _SWITCH),
}


def own_section(raw: object) -> dict[str, object] | None:
    """Gives our settings, which stand on their own or under their section's name; None if there are only others."""
    if not isinstance(raw, dict) or not (SECTION in raw or raw.keys() & KEYS):
        return None
    section = raw.get(SECTION, raw)
    return {key: section[key] for key in KEYS if section.get(key) is not None} if isinstance(section, dict) else {}


def read_settings(given: dict[str, object]) -> tuple[EditorSettings, list[str]]:
    """Gives the settings, and a complaint about each value that is not used."""
    chosen: dict[str, Any] = {}
    complaints = []
    for key, (field, (description, is_valid)) in KEYS.items():
        if is_valid(value := given.get(key)):
            chosen[field] = value
        elif value is not None:
            complaints.append(f"{SECTION}.{key} must be {description}, so it is ignored")
    return EditorSettings(**chosen), complaints
