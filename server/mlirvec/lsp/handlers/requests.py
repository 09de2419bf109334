"""The requests about one document. Each turns a feature's plain result into the protocol's, in a worker thread."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, TypeVar

from lsprotocol import types
from pygls.exceptions import JsonRpcException

from mlirvec.ide.facade import (
    TOKEN_TYPES,
    CannotRename,
    Name,
    Symbol,
)
from mlirvec.lsp.conversion import symbol_kind
from mlirvec.lsp.handlers import actions
from mlirvec.lsp.snapshot import Snapshot, declared
from mlirvec.syntax.source import Span

F = TypeVar("F", bound=Callable[..., Any])

RUN = "vectorLsp.run"
SHOW_CHANGES = "vectorLsp.showChanges"
BISECT = "vectorLsp.bisect"
CHOOSE = "vectorLsp.choose"
SHOW_PREVIEW = "vectorLsp.showPreview"
LENS_REFRESH = "workspace.code_lens.refresh_support"

_WIDEST_INDENT = 16
_LABEL_OFFSETS = "text_document.signature_help.signature_information.parameter_information.label_offset_support"
_LEGEND = types.SemanticTokensLegend(TOKEN_TYPES, [])
_COMPLETION_KINDS = {
    "op": types.CompletionItemKind.Function,
    "value": types.CompletionItemKind.Variable,
    "type": types.CompletionItemKind.TypeParameter,
    "attribute": types.CompletionItemKind.Property,
    "symbol": types.CompletionItemKind.Reference,
    "alias": types.CompletionItemKind.Constant,
    "label": types.CompletionItemKind.Reference,
    "keyword": types.CompletionItemKind.EnumMember,
}


@dataclass(frozen=True, slots=True)
class Request:
    method: str
    compute: Callable[[Snapshot, Any], Any]
    options: object


REQUESTS: list[Request] = []
ABOUT_THE_WHOLE_FILE = {
    types.TEXT_DOCUMENT_FOLDING_RANGE, types.TEXT_DOCUMENT_DOCUMENT_SYMBOL, types.TEXT_DOCUMENT_CODE_ACTION,
    types.TEXT_DOCUMENT_FORMATTING, types.TEXT_DOCUMENT_RENAME, types.TEXT_DOCUMENT_SEMANTIC_TOKENS_FULL,
}  # fmt: skip
"""These requests wait until the file has been read, and do not hold up the others."""


def _answers(method: str, options: object = None) -> Callable[[F], F]:
    def register(compute: F) -> F:
        REQUESTS.append(Request(method, compute, options))
        return compute

    return register


def _name_at(snapshot: Snapshot, position: types.Position) -> Name | None:
    return snapshot.analysis.name_at(snapshot.convert.offset(position))


def _commands(snapshot: Snapshot, view: Span) -> Iterator[tuple[types.Range, types.Command]]:
    """Yields the commands of each dump and function that starts in view, with the place of its header or name."""
    for number, (start, _) in enumerate(snapshot.analysis.dump_spans()):
        if view[0] <= start <= view[1]:
            where = snapshot.convert.range((start, start))
            arguments = [snapshot.convert.uri, where.start.line]
            if number:
                yield where, types.Command("Show changes", SHOW_CHANGES, arguments=arguments)
            yield where, types.Command("Find the first pass that changes the result", BISECT, arguments=arguments)
    for chunk, function in snapshot.analysis.functions_in(view):
        name = chunk.locate(function, function.name_span)
        if view[0] <= name[0] <= view[1]:
            where = snapshot.convert.range(name)
            arguments = [snapshot.convert.uri, where.start.line]
            if function.kind != "gpu.func":
                yield where, types.Command("Run", RUN, arguments=arguments)
            yield where, types.Command("Show AMDGPU preview", SHOW_PREVIEW, arguments=arguments)


def _choices(snapshot: Snapshot, line: int) -> Iterator[types.Command]:
    """Yields the commands that step through the blocks and waves of a kernel, or the trips of a loop."""
    for each in snapshot.analysis.pickers_on(line):
        numbers = {each.chosen + 1: "next", each.chosen - 1: "previous", 0: "first", each.count - 1: "last"}
        for number, word in numbers.items():
            if number != each.chosen and (0 <= number < each.count or not number):
                arguments = [snapshot.convert.uri, line, each.kind, number]
                yield types.Command(f"Show values in the {word} {each.kind}", CHOOSE, arguments=arguments)


@_answers(types.TEXT_DOCUMENT_CODE_LENS)
def _code_lenses(snapshot: Snapshot, params: types.CodeLensParams) -> list[types.CodeLens]:
    snapshot.document.has_lenses = True
    whole = (0, len(snapshot.program.source.text))
    view = snapshot.document.narrowed(whole) if snapshot.supports(LENS_REFRESH) else whole
    return [types.CodeLens(*each) for each in _commands(snapshot, view)]


@_answers(types.TEXT_DOCUMENT_SIGNATURE_HELP, types.SignatureHelpOptions(list(" (["), list(",:")))
def _signature_help(snapshot: Snapshot, params: types.SignatureHelpParams) -> types.SignatureHelp | None:
    if (found := snapshot.analysis.signature_at(snapshot.convert.offset(params.position))) is None:
        return None

    def units(end: int) -> int:
        return len(found.label[:end].encode("utf-16-le", "replace")) // 2

    takes_offsets = snapshot.supports(_LABEL_OFFSETS)
    parameters = [
        types.ParameterInformation((units(start), units(end)) if takes_offsets else found.label[start:end], doc or None)
        for (start, end), doc in found.parameters
    ]
    # One past the last marks none.
    active = len(parameters) if found.active is None else found.active
    return types.SignatureHelp(
        [types.SignatureInformation(found.label, found.doc or None, parameters, active)], 0, active
    )


@_answers(types.TEXT_DOCUMENT_FOLDING_RANGE)
def _folding_ranges(snapshot: Snapshot, params: types.FoldingRangeParams) -> list[types.FoldingRange]:
    kinds = {True: types.FoldingRangeKind.Comment, False: None}
    return [types.FoldingRange(f.first_line, f.last_line, kind=kinds[f.is_comment]) for f in snapshot.analysis.folds()]


@_answers(types.TEXT_DOCUMENT_CODE_ACTION, types.CodeActionOptions(actions.KINDS))
def _code_actions(snapshot: Snapshot, params: types.CodeActionParams) -> list[types.CodeAction] | list[types.Command]:
    """Gives quick fixes, and the commands of the code lenses too, since Helix and Emacs show no lenses."""
    source, first = snapshot.program.source, params.range.start.line
    line = (source.offset(first, 0), source.offset(first, len(source.text), "utf-8"))
    commands = [each for _, each in _commands(snapshot, line)]
    return actions.code_actions(snapshot, params, [*commands, *_choices(snapshot, first)])


@_answers(types.TEXT_DOCUMENT_DEFINITION)
def _definition(snapshot: Snapshot, params: types.DefinitionParams) -> types.Location | None:
    name = _name_at(snapshot, params.position)
    return snapshot.convert.location(name.definition) if name else None


@_answers(types.TEXT_DOCUMENT_REFERENCES)
def _references(snapshot: Snapshot, params: types.ReferenceParams) -> list[types.Location]:
    name = _name_at(snapshot, params.position)
    spans = (name.everywhere if params.context.include_declaration else sorted(name.uses)) if name else []
    return list(map(snapshot.convert.location, spans))


@_answers(types.TEXT_DOCUMENT_DOCUMENT_HIGHLIGHT)
def _highlights(snapshot: Snapshot, params: types.DocumentHighlightParams) -> list[types.DocumentHighlight]:
    if (name := _name_at(snapshot, params.position)) is None:
        return []
    kinds = {True: types.DocumentHighlightKind.Write, False: types.DocumentHighlightKind.Read}
    return [
        types.DocumentHighlight(snapshot.convert.range(span), kinds[span == name.definition])
        for span in name.everywhere
    ]


@_answers(types.TEXT_DOCUMENT_PREPARE_RENAME)
def _prepare_rename(snapshot: Snapshot, params: types.PrepareRenameParams) -> types.Range | None:
    name = _name_at(snapshot, params.position)
    return snapshot.convert.range(name.here) if name else None


@_answers(types.TEXT_DOCUMENT_RENAME)
def _rename(snapshot: Snapshot, params: types.RenameParams) -> types.WorkspaceEdit:
    try:
        edits = snapshot.analysis.rename(snapshot.convert.offset(params.position), params.new_name)
    except CannotRename as error:
        raise JsonRpcException(str(error), types.LSPErrorCodes.RequestFailed.value) from None
    return types.WorkspaceEdit({snapshot.convert.uri: snapshot.convert.edits(edits)})


@_answers(types.TEXT_DOCUMENT_DOCUMENT_SYMBOL)
def _document_symbols(
    snapshot: Snapshot, params: types.DocumentSymbolParams
) -> list[types.DocumentSymbol] | list[types.SymbolInformation]:
    def flat(symbols: list[Symbol], container: str | None) -> Iterator[types.SymbolInformation]:
        for symbol in symbols:
            snapshot.checkpoint()
            location = snapshot.convert.location(symbol.span)
            yield types.SymbolInformation(location, symbol.name, symbol_kind(symbol), container_name=container)
            yield from flat(symbol.children, symbol.name)

    def converted(symbol: Symbol) -> types.DocumentSymbol:
        snapshot.checkpoint()
        whole, name = snapshot.convert.range(symbol.span), snapshot.convert.range(symbol.name_span)
        children = list(map(converted, symbol.children))
        return types.DocumentSymbol(symbol.name, symbol_kind(symbol), whole, name, symbol.detail, children=children)

    if snapshot.supports("text_document.document_symbol.hierarchical_document_symbol_support"):
        return list(map(converted, snapshot.analysis.outline()))
    return list(flat(snapshot.analysis.outline(), None))


def workspace_symbols(snapshot: Snapshot, query: str) -> list[types.WorkspaceSymbol]:
    found = snapshot.analysis.symbols_matching(query)
    return list(map(snapshot.convert.workspace_symbol, found))


@_answers(types.TEXT_DOCUMENT_SELECTION_RANGE)
def _selection_ranges(snapshot: Snapshot, params: types.SelectionRangeParams) -> list[types.SelectionRange]:
    def chain(offset: int) -> types.SelectionRange:
        found = None
        for span in reversed(snapshot.analysis.selections(offset)):
            found = types.SelectionRange(snapshot.convert.range(span), found)
        return found or types.SelectionRange(snapshot.convert.range((offset, offset)))

    return [chain(snapshot.convert.offset(position)) for position in params.positions]


@_answers(types.TEXT_DOCUMENT_SEMANTIC_TOKENS_FULL, _LEGEND)
@_answers(types.TEXT_DOCUMENT_SEMANTIC_TOKENS_RANGE, _LEGEND)
def _semantic_tokens(
    snapshot: Snapshot, params: types.SemanticTokensParams | types.SemanticTokensRangeParams
) -> types.SemanticTokens:
    source, encoding = snapshot.program.source, snapshot.convert.encoding
    view = (0, len(source.text))
    if isinstance(params, types.SemanticTokensRangeParams):
        view = snapshot.convert.span(params.range)
    data: list[int] = []
    last_line = last_column = 0
    for (start, end), kind in snapshot.analysis.tokens(view):
        snapshot.checkpoint()
        line, column = source.position(start, encoding)
        length = source.position(end, encoding)[1] - column
        data += [line - last_line, column - last_column * (line == last_line), length, TOKEN_TYPES.index(kind), 0]
        last_line, last_column = line, column
    return types.SemanticTokens(data)


@_answers(types.TEXT_DOCUMENT_FORMATTING)
def _formatting(snapshot: Snapshot, params: types.DocumentFormattingParams) -> list[types.TextEdit]:
    unit = " " * min(params.options.tab_size, _WIDEST_INDENT) if params.options.insert_spaces else "\t"
    return snapshot.convert.edits(snapshot.analysis.indentation_edits(unit))


@_answers(types.TEXT_DOCUMENT_COMPLETION, types.CompletionOptions(trigger_characters=list("%@#!^.<")))
def _completion(snapshot: Snapshot, params: types.CompletionParams) -> list[types.CompletionItem]:
    span, found = snapshot.analysis.completions(snapshot.convert.offset(params.position))
    where = snapshot.convert.range(span)
    takes_snippets = snapshot.supports("text_document.completion.completion_item.snippet_support")
    # A client that lists no kinds knows those of the protocol's first version.
    known = declared(snapshot.client, "text_document.completion.completion_item_kind.value_set") or range(1, 19)
    kinds = {
        name: kind if kind in known else types.CompletionItemKind.Value for name, kind in _COMPLETION_KINDS.items()
    }
    return [
        types.CompletionItem(
            each.text,
            kind=kinds[each.kind],
            detail=each.detail,
            sort_text=f"{rank:06}",
            text_edit=types.TextEdit(
                snapshot.convert.range((span[0], each.end)) if each.end > span[1] else where,
                each.snippet if takes_snippets and each.snippet else each.text,
            ),
            insert_text_format=types.InsertTextFormat.Snippet if takes_snippets and each.snippet else None,
        )
        for rank, each in enumerate(found)
    ]
