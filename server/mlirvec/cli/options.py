"""What the options of all commands share."""

import argparse
from collections.abc import Callable
from typing import Any, NoReturn


def version() -> str:
    from importlib import metadata  # Slow to import, and seldom needed.

    return metadata.version("vector-lsp")


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> NoReturn:
        print(f"{parser.prog} {version()}")
        parser.exit()


def new_parser(name: str, description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(name, description=description, allow_abbrev=False)
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    return parser


def at_least(lowest: int) -> Callable[[str], int]:
    def number(text: str) -> int:
        if int(text) < lowest:
            raise argparse.ArgumentTypeError(f"must be {lowest} or more")
        return int(text)

    return number
