"""What a property takes. Its decoder tells, when it is given something that it does not take."""

from mlirvec.ir.attributes import UNIT, ArrayAttribute
from mlirvec.ir.schema.rows import Property


def takes(entry: Property) -> str:
    """What the property takes, in words for a person. It is empty where anything goes."""
    try:
        entry.decode(ArrayAttribute((UNIT,)))
    except ValueError as error:
        return str(error)
    return ""
