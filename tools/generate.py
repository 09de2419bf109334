"""Regenerates all that follows from the grammar's rules and the rows: the parser, the snippets and three pages."""

import argparse
import shutil
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

from generators.op_syntax import op_syntax_module
from generators.pages import PAGES
from generators.parser import parser_files

ROOT = Path(__file__).resolve().parent.parent


def _update(files: Mapping[Path, str], only_check: bool) -> bool:
    """Writes each file whose text is another, or only names it. Gives whether there was one."""
    stale = [path for path, text in files.items() if not path.exists() or path.read_text(encoding="utf-8") != text]
    for path in stale:
        if not only_check:
            path.write_text(files[path], encoding="utf-8")
        print(path.relative_to(ROOT), "is out of date: run python tools/generate.py" if only_check else "is written")
    return bool(stale)


def main() -> int:
    command = argparse.ArgumentParser(description=__doc__)
    command.add_argument("--check", action="store_true", help="write nothing, and exit with 1 if a file is out of date")
    command.add_argument("--no-parser", action="store_true", help="leave the parser, which needs tree-sitter and Node")
    options = command.parse_args()
    if not options.no_parser and not shutil.which("tree-sitter"):
        command.error("the parser needs the tree-sitter CLI on PATH; if no rule changed, give --no-parser")

    try:
        parser_changed = not options.no_parser and _update(parser_files(ROOT / "grammar"), options.check)
        if parser_changed and not options.check:
            subprocess.run([sys.executable, "-m", "pip", "install", "-q", "--no-deps", "-e", ROOT], check=True)
    except subprocess.CalledProcessError as failure:
        # The tool has said what is wrong.
        return failure.returncode
    files = {ROOT / "docs" / name: page() for name, page in PAGES.items()}
    files[ROOT / "server/mlirvec/ide/completion/op_syntax.py"] = op_syntax_module()
    others_changed = _update(files, options.check)
    return int(options.check and (parser_changed or others_changed))


if __name__ == "__main__":
    sys.exit(main())
