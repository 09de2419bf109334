"""Writes the results of commands to files, for the editor to show."""

import re
from pathlib import Path
from tempfile import TemporaryDirectory


class Results:
    """The files are in a private temporary folder, which goes when the server ends."""

    def __init__(self) -> None:
        self._folder: TemporaryDirectory[str] | None = None
        self._count = 0

    def write(self, name: str, text: str) -> Path:
        """Writes a new file each time, since editors ask what to do when an open one changes."""
        self._folder = self._folder or TemporaryDirectory(prefix="vector-lsp-")
        self._count += 1
        path = Path(self._folder.name, str(self._count), re.sub(r"[^A-Za-z0-9_.-]", "_", name)[-100:])
        path.parent.mkdir(parents=True)
        path.write_text(text, encoding="utf-8", errors="replace")
        return path

    def close(self) -> None:
        if self._folder:
            self._folder.cleanup()
