"""How `vector-check --fix` writes a file."""

import os
import shutil
import tempfile
from pathlib import Path

from mlirvec.cli.files import cause_of
from mlirvec.cli.status import Refusal


def replace_file(name: str, content: bytes) -> None:
    """Replaces the whole file or leaves it as it was. A symbolic link is followed."""
    path = Path(name).resolve()
    if not path.is_file():
        raise Refusal(name, "--fix needs a plain file, or - for standard input")
    try:
        descriptor, temporary = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
        try:
            with os.fdopen(descriptor, "wb") as file:
                file.write(content)
                file.flush()
                os.fsync(descriptor)
            shutil.copymode(path, temporary)
            os.replace(temporary, path)
        finally:
            Path(temporary).unlink(missing_ok=True)
    except OSError as error:
        raise Refusal(name, f"cannot write it: {cause_of(error)}") from None
