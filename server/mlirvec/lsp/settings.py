"""The user's settings, from `initializationOptions` or from the `vectorLsp` section of the configuration."""

from dataclasses import dataclass

_SECTION = "vectorLsp"


@dataclass(frozen=True, slots=True)
class Settings:
    mlir_version: int | None = None
    vscale: int | None = None


def read_settings(raw: object) -> tuple[Settings, list[str]]:
    """And a complaint about each value that is not used."""
    section = raw.get(_SECTION, raw) if isinstance(raw, dict) else None
    given = section if isinstance(section, dict) else {}
    complaints = []

    def positive(key: str) -> int | None:
        value = given.get(key)
        if value is None or (type(value) is int and value > 0):
            return value
        complaints.append(f"{_SECTION}.{key} must be a positive whole number, so it is ignored")
        return None

    return Settings(positive("mlirVersion"), positive("vscale")), complaints
