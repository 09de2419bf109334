"""The symbols of the workspace's files that are not open. These are the only files that the server reads."""

import stat
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

from lsprotocol import types

from mlirvec.ide.facade import (
    has_letters,
    scanned_symbols,
)
from mlirvec.lsp.conversion import Converter
from mlirvec.syntax.folders import mlir_files
from mlirvec.syntax.source import Encoding, NotText, Source, decode

_MOST_FILES = 20_000
_LARGEST_FILE = 64 << 20
_MOST_SYMBOLS = 1000


class SymbolIndex:
    """Keeps each file's symbols until its size or time has changed. Links are not followed."""

    def __init__(self) -> None:
        self._files: dict[Path, tuple[tuple[int, int], list[types.WorkspaceSymbol]]] = {}

    def _symbols(self, path: Path, encoding: Encoding) -> list[types.WorkspaceSymbol]:
        with suppress(OSError, NotText):
            status = path.lstat()
            stamp = (status.st_mtime_ns, status.st_size)
            if not stat.S_ISREG(status.st_mode) or status.st_size > _LARGEST_FILE:
                return []
            if path not in self._files or self._files[path][0] != stamp:
                convert = Converter(path.as_uri(), Source(decode(path.read_bytes())), encoding)
                self._files[path] = (stamp, list(map(convert.workspace_symbol, scanned_symbols(convert.source.text))))
            return self._files[path][1]
        return []

    def search(
        self, folders: Sequence[str], skipped: set[str], query: str, encoding: Encoding, checkpoint: Callable[[], None]
    ) -> list[types.WorkspaceSymbol]:
        found: list[types.WorkspaceSymbol] = []
        paths = (Path(name) for folder in folders for name in mlir_files(folder, checkpoint))
        for path in dict.fromkeys(islice(paths, _MOST_FILES)):
            checkpoint()
            if str(path) not in skipped:
                found += (symbol for symbol in self._symbols(path, encoding) if has_letters(symbol.name, query))
        # The closest matches, where there are too many.
        return sorted(found, key=lambda symbol: (query.lower() not in symbol.name.lower(), len(symbol.name)))[
            :_MOST_SYMBOLS
        ]
