"""Finds the first token that the grammar cannot take, and says what could stand there."""

import re
import unicodedata
from itertools import islice

from tree_sitter import LogType, Node, Parser

from mlirvec.syntax.parsed import SyntaxFault
from mlirvec.syntax.parser import language
from mlirvec.syntax.patterns import STRING
from mlirvec.syntax.recovery.pasted import printed_fault

# The log has a line for each character, so a huge statement gets the coarser place that the tree gives.
_LONGEST_LOGGED = 20_000
# Each token that is tried parses the text before it again.
_LONGEST_PROBED = 2000
_STEP = re.compile(r"process version:\d+, version_count:\d+, state:(\d+), row:(\d+), col:(\d+)")
_TOKEN = re.compile(rb"\s*(%b|[%%@^#!]?[\w$.]+|->|[\x80-\xff]+|\S|)" % STRING)
_PUNCTUATION = [",", ":", "=", "->", "(", ")", "[", "]", "<", ">", "{", "}"]
_SAMPLES = {"%v": "a value", "vector": "a type", "1": "a number", "@s": "a symbol name", "^b": "a block label"}
_MOST_LISTED = 5


def first_fault(text: bytes, root: Node, advises: bool = True) -> SyntaxFault:
    """For a text whose tree has an error. Advice on what to write takes some twenty times as long as the rest."""
    stop = _first_stop(text) if len(text) <= _LONGEST_LOGGED else None
    offset = stop[0] if stop else _first_error_offset(root)
    token = _TOKEN.match(text, offset)
    assert token
    if printed := printed_fault(text, token.start(1)):
        return printed
    expected = _expected(text[:offset], stop[1]) if advises and stop and offset <= _LONGEST_PROBED else ""
    found = token[1].decode(errors="replace")
    if not found:
        end = len(text.rstrip())
        last = re.search(rb"(?:[%@^#!]?[\w$.]+|\S)$", text[max(end - 80, 0) : end])
        span = (end - len(last[0]) if last else end, end)
        return SyntaxFault(span, f"{expected or 'something'} is missing after this")
    if found == "\x1b":
        message = "this is a terminal's colour code; save the text without colours"
    elif not found.isascii() and found[0] != '"':
        name = unicodedata.name(found[0], "no text").lower()
        message = f"U+{ord(found[0]):04X} ({name}) is not MLIR syntax; was it pasted? Type it again in plain ASCII"
    elif found == '"':
        message = "this string has no closing quote on its line"
    else:
        shown = found if len(found) <= 40 else found[:40] + "…"
        message = f"'{shown}' cannot stand here" + (f"; write {expected}" if expected else "")
    return SyntaxFault(token.span(1), message)


def _first_error_offset(node: Node) -> int:
    while inner := next((part for part in node.children if part.has_error), None):
        node = inner
    return node.start_byte


def _first_stop(text: bytes) -> tuple[int, int] | None:
    """The offset and state at which the parser first gets stuck. Error nodes do not tell: recovery moves them."""
    steps: list[str] = []
    stuck = False

    def listen(kind: LogType, message: str) -> None:
        nonlocal stuck
        stuck = stuck or message.startswith("detect_error")
        if not stuck and message.startswith("process"):
            steps.append(message)

    # The log quotes characters, and py-tree-sitter cannot pass on bytes that are not UTF-8.
    plain = re.sub(rb"[\x80-\xff]", b"`", text)
    Parser(language(), logger=listen).parse(lambda at, _: b"" if stuck else plain[at : at + 64])
    step = _STEP.match(steps[-1]) if stuck and steps else None
    if not step:
        return None
    state, row, column = map(int, step.groups())
    return sum(len(line) + 1 for line in text.split(b"\n")[:row]) + column, state


def _expected(prefix: bytes, state: int) -> str:
    """Tries tokens after the prefix. A state's own lookaheads are too many, since all ops share the state."""

    def fits(token: str) -> bool:
        probe = prefix + b" " + token.encode()
        stop = _first_stop(probe + b" ")
        return stop is None or stop[0] >= len(probe)

    if prefix.rstrip().endswith(b"=") and fits("arith.addi %v"):
        return "the name of an op"
    choices = [f"'{token}'" for token in _PUNCTUATION if fits(token)]
    if fits("anyword"):
        choices += [description for token, description in _SAMPLES.items() if token != "vector" and fits(token)]
    else:
        samples = [description for token, description in _SAMPLES.items() if fits(token)]
        if "a type" in samples:
            return "an attribute" if "a number" in samples and fits('"s"') else "a type"
        lookaheads = language().lookahead_iterator(state)
        words = {name for name in (lookaheads.names() if lookaheads else []) if re.fullmatch(r"[a-zA-Z_]+", name)}
        keywords = [word for word in sorted(words) if language().id_for_node_kind(word, False)]
        choices += samples + [f"'{word}'" for word in islice(filter(fits, keywords), _MOST_LISTED + 1)]
    if not 0 < len(choices) <= _MOST_LISTED:
        return ""
    return " or ".join(filter(None, [", ".join(choices[:-1]), choices[-1]]))
