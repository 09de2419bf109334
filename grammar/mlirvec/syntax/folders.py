"""The MLIR files in a folder."""

import os
from collections.abc import Callable, Iterator

_SKIPPED_FOLDERS = ("node_modules", "__pycache__")


def mlir_files(
    folder: str, on_folder: Callable[[], object] = bool, on_error: Callable[[OSError], object] | None = None
) -> Iterator[str]:
    """By name, a folder's own files first. Links to folders are not followed, and what is hidden is left out."""
    for parent, inner, names in os.walk(folder, onerror=on_error):
        on_folder()
        inner[:] = sorted(name for name in inner if name[0] != "." and name not in _SKIPPED_FOLDERS)
        yield from (
            os.path.join(parent, name) for name in sorted(names) if name[0] != "." and name.lower().endswith(".mlir")
        )
