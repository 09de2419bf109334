"""Writes a file so that a failure leaves it as it was, and so that nothing but its content changes."""

import os
import shutil
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import IO

from mlirvec.cli.files import cause_of
from mlirvec.cli.status import Refusal


def check_writable(name: str) -> None:
    """Refuses what this user may not write, though a rename could replace it."""
    path, cause = os.path.realpath(name), None
    if os.path.isdir(path) or name.endswith(os.sep):
        cause = "it is a directory"
    elif os.path.exists(name):
        cause = None if os.access(name, os.W_OK) else "it is read-only"
    elif os.path.islink(path):
        cause = "its symbolic links form a loop"
    elif not os.path.isdir(os.path.dirname(path)):
        cause = "its directory does not exist"
    elif not os.access(os.path.dirname(path), os.W_OK):
        cause = "its directory is read-only"
    if cause:
        raise Refusal(name, f"cannot write it: {cause}")


def _made_alike(draft: Path, path: Path) -> bool:
    """Gives the draft the file's owner, mode and extended attributes. Tells whether it can then take its place."""
    old, new = path.stat(), draft.stat()
    if old.st_nlink > 1 or draft.parent != path.parent:
        return False
    try:
        if (old.st_uid, old.st_gid) != (new.st_uid, new.st_gid):
            os.chown(draft, old.st_uid, old.st_gid)
        shutil.copystat(path, draft)
        os.utime(draft)
    except OSError:
        return False
    return True


def _make_room(path: Path, size: int) -> None:
    """Lets the file grow to that size, so that a full disk shows before any of its bytes has changed."""
    old_size = path.stat().st_size
    try:
        with path.open("ab") as file:
            for start in range(old_size, size, 1 << 20):
                file.write(b" " * min(size - start, 1 << 20))
            file.flush()
            os.fsync(file.fileno())
    except BaseException:
        os.truncate(path, old_size)
        raise


def _copy_into(path: Path, draft: Path) -> None:
    with draft.open("rb") as new, path.open("r+b") as file:
        shutil.copyfileobj(new, file)
        file.truncate()
        file.flush()
        os.fsync(file.fileno())


def _replace(name: str, write: Callable[[IO[bytes]], object]) -> None:
    path = Path(os.path.realpath(name))
    folder = path.parent if os.access(path.parent, os.W_OK) else Path(tempfile.gettempdir())
    draft, exists, is_only_copy = folder / f".vector-lsp-{os.urandom(6).hex()}", path.exists(), False
    try:
        # Not `mkstemp`, since a new file is to get the mode that the user's umask gives.
        with open(draft, "xb", opener=lambda at, flags: os.open(at, flags, 0o600 if exists else 0o666)) as file:
            write(file)
            file.flush()
            os.fsync(file.fileno())
        if not exists or _made_alike(draft, path):
            # A file that is mounted on its own, as into a container, cannot be replaced.
            with suppress(*[OSError] * exists):
                return os.replace(draft, path)
        _make_room(path, draft.stat().st_size)
        is_only_copy = True
        _copy_into(path, draft)
        is_only_copy = False
    except (OSError, KeyboardInterrupt):
        if is_only_copy:
            raise Refusal(name, f"it was written only in part; its new content is whole in {draft}") from None
        raise
    finally:
        if not is_only_copy:
            draft.unlink(missing_ok=True)


def write_file(name: str, write: Callable[[IO[bytes]], object]) -> None:
    """Symbolic links are followed. A file is replaced in one step, unless that would cut a hard link or change its
    owner. It is then overwritten from a finished copy."""
    check_writable(name)
    try:
        if os.path.exists(name) and not os.path.isfile(name):
            with open(name, "wb") as device:
                write(device)
        else:
            _replace(name, write)
    except OSError as error:
        raise Refusal(name, f"cannot write it: {cause_of(error)}") from None
