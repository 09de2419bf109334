"""Makes `grammar/src` from the rules, with the tree-sitter CLI."""

import shutil
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory


def parser_files(grammar: Path) -> dict[Path, str]:
    """The text of each file by its path. It works on a copy, so that a rule with a mistake costs no file."""
    with TemporaryDirectory() as scratch:
        copy = Path(shutil.copytree(grammar, Path(scratch, "grammar"), ignore=shutil.ignore_patterns("mlirvec")))
        subprocess.run(["tree-sitter", "generate"], cwd=copy, check=True)
        made = (path for path in sorted(copy.glob("src/**/*")) if path.is_file())
        return {grammar / path.relative_to(copy): path.read_text(encoding="utf-8") for path in made}
