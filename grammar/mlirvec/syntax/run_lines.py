"""What the `RUN` lines of a test file say about it. They are only read, and never executed."""

import re

_DIRECTIVE = re.compile(rb"\b(RUN|DEFINE|REDEFINE):([^\r\n]*)")
_SUBSTITUTION = re.compile(r"%\{[\w:-]+\}")
_ENTRY = re.compile(r"""(?<!\S)--?(?:e|entry-function)(?:\s+|=)["']?([\w$.]+)""")
# A substitution that uses the one before it twice doubles with each line.
_LONGEST_COMMAND = 1 << 16


def has_directives(text: bytes) -> bool:
    return b"RUN:" in text or b"DEFINE:" in text


def _directives(text: bytes) -> list[tuple[bytes, str]]:
    """The keyword and the text of each. A backslash at the end continues one in the next."""
    found: list[tuple[bytes, list[str]]] = []
    goes_on = False
    for keyword, raw in _DIRECTIVE.findall(text) if has_directives(text) else ():
        line = raw.decode(errors="replace").strip()
        if not goes_on:
            found.append((keyword, []))
        found[-1][1].append(line.removesuffix("\\"))
        goes_on = line.endswith("\\")
    return [(keyword, " ".join(lines)) for keyword, lines in found]


def _expanded(command: str, definitions: dict[str, str]) -> str:
    """As in `lit`, each substitution is applied once, and the one that was defined last comes first."""
    for name, value in reversed(definitions.items()):
        if len(command) + command.count(name) * len(value) <= _LONGEST_COMMAND:
            command = command.replace(name, value)
    return command


def commands(text: bytes) -> list[str]:
    """The commands in their order, with the file's own substitutions applied."""
    definitions: dict[str, str] = {}
    found = []
    for keyword, line in _directives(text):
        name, _, value = map(str.strip, line.partition("="))
        if keyword == b"RUN":
            found.append(_expanded(line, definitions))
        elif _SUBSTITUTION.fullmatch(name):
            definitions[name] = value
    return found


def entry_names(text: bytes) -> list[str]:
    """The functions that the commands give a runner with `-e`, or `lli` with `--entry-function`, in their order."""
    return list(dict.fromkeys(name for command in commands(text) for name in _ENTRY.findall(command)))


def is_never_split(text: bytes) -> bool:
    """Whether the file has commands, and none of them cuts it at its `// -----` lines."""
    directives = _directives(text)
    has_commands = any(keyword == b"RUN" for keyword, _ in directives)
    return has_commands and not any("split-input-file" in line or "split-file" in line for _, line in directives)
