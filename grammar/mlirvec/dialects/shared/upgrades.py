"""Older and newer spellings that several dialects have."""

from collections.abc import Collection

from mlirvec.ir.diagnostics import Diagnostic
from mlirvec.ir.operations import Operation
from mlirvec.ir.schema.decoders import words_of
from mlirvec.ir.schema.spellings import OpText, Spelling, newer, old


def renamed_words(version: int, attribute: str, names: dict[str, str]) -> Spelling:
    """Finds the keywords of an attribute that changed their name."""

    def find(op: Operation, text: OpText) -> Diagnostic | None:
        if attribute not in op.attributes:
            return None
        span = op.locate(attribute)
        shown = str(op.attributes[attribute].value)
        used = [word for word in names if word in shown]
        edits = [edit for word in used for edit in text.substitute(span, rf"\b{word}\b", names[word])]
        return old(version, f"'{used[0]}'", f"it is '{names[used[0]]}' now", span, edits) if used else None

    return find


def newer_words(attribute: str, words: Collection[str]) -> Spelling:
    """Finds the keywords of an attribute that MLIR 22 does not have yet."""

    def find(op: Operation, text: OpText) -> Diagnostic | None:
        written = words_of(op.attributes[attribute].value) if attribute in op.attributes else ()
        word = next((word for word in written if word in words), None)
        return newer(f"the kind '{word}'", op.locate(attribute)) if word else None

    return find
