"""What a property takes. Its decoder tells, when it is given something that it does not take."""

import re

from mlirvec.ir.attributes import UNIT, ArrayAttribute
from mlirvec.ir.schema.rows import Property

_CHOICES = re.compile(r"(?:one|made) of ((?:\w+, )*\w+)$")


def takes(entry: Property) -> str:
    """Empty where anything goes."""
    try:
        entry.decode(ArrayAttribute((UNIT,)))
    except ValueError as error:
        return str(error)
    return ""


def choices_of(entry: Property) -> list[str]:
    """Empty unless it takes words out of a list."""
    found = _CHOICES.search(takes(entry))
    return found[1].split(", ") if found else []
