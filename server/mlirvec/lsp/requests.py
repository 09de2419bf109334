"""The requests about one document. Each turns a feature's plain result into the protocol's, in a worker thread."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Any, TypeVar

from lsprotocol import types
from pygls.exceptions import JsonRpcException

from mlirvec.ide import names, outline, trees
from mlirvec.ide.completion import completions
from mlirvec.ide.folding import folds
from mlirvec.ide.formatting import indentation_edits
from mlirvec.ir.program import Program
from mlirvec.lsp.conversion import Converter
from mlirvec.lsp.documents import Document
from mlirvec.lsp.settings import Settings

F = TypeVar("F", bound=Callable[..., Any])

_WIDEST_INDENT = 16
_LEGEND = types.SemanticTokensLegend(trees.TOKEN_TYPES, [])
_COMPLETION_KINDS = {
    "op": types.CompletionItemKind.Function,
    "value": types.CompletionItemKind.Variable,
    "symbol": types.CompletionItemKind.Reference,
    "alias": types.CompletionItemKind.Constant,
    "label": types.CompletionItemKind.Reference,
    "keyword": types.CompletionItemKind.EnumMember,
}


@dataclass(frozen=True, slots=True)
class Context:
    document: Document
    program: Program
    convert: Converter
    settings: Settings

    def name_at(self, position: types.Position) -> names.Name | None:
        return names.name_at(self.program, self.convert.offset(position))


@dataclass(frozen=True, slots=True)
class Request:
    method: str
    compute: Callable[[Context, Any], Any]
    options: object
    evaluates: bool


REQUESTS: list[Request] = []


def _answers(method: str, options: object = None, evaluates: bool = False) -> Callable[[F], F]:
    def register(compute: F) -> F:
        REQUESTS.append(Request(method, compute, options, evaluates))
        return compute

    return register


def diagnostics(context: Context) -> list[types.Diagnostic]:
    return list(map(context.convert.diagnostic, context.program.diagnostics(context.settings.mlir_version)))


@_answers(types.TEXT_DOCUMENT_HOVER, evaluates=True)
def _hover(context: Context, params: types.HoverParams) -> types.Hover | None:
    from mlirvec.ide.hover import hover  # Imports NumPy, which `initialize` must not wait for.

    values = context.document.values(context.program, context.settings.vscale)
    if (found := hover(context.program, values, context.convert.offset(params.position))) is None:
        return None
    return types.Hover(
        types.MarkupContent(types.MarkupKind.Markdown, found.markdown), context.convert.range(found.span)
    )


@_answers(types.TEXT_DOCUMENT_INLAY_HINT, evaluates=True)
def _inlay_hints(context: Context, params: types.InlayHintParams) -> list[types.InlayHint]:
    from mlirvec.ide.hints import value_hints

    values = context.document.values(context.program, context.settings.vscale)
    hints = value_hints(context.program, values, context.convert.span(params.range))
    return [types.InlayHint(context.convert.position(hint.offset), hint.label, padding_left=True) for hint in hints]


def lanes(context: Context, position: types.Position) -> dict[str, Any] | None:
    from mlirvec.ide.lanes import lanes_at

    values = context.document.values(context.program, context.settings.vscale)
    found = lanes_at(context.program, values, context.convert.offset(position))
    return asdict(found) if found else None


@_answers(types.TEXT_DOCUMENT_FOLDING_RANGE)
def _folding_ranges(context: Context, params: types.FoldingRangeParams) -> list[types.FoldingRange]:
    kinds = {True: types.FoldingRangeKind.Comment, False: None}
    return [types.FoldingRange(f.first_line, f.last_line, kind=kinds[f.is_comment]) for f in folds(context.program)]


@_answers(types.TEXT_DOCUMENT_CODE_ACTION, types.CodeActionOptions([types.CodeActionKind.QuickFix]))
def _code_actions(context: Context, params: types.CodeActionParams) -> list[types.CodeAction]:
    lines, source = range(params.range.start.line, params.range.end.line + 1), context.program.source
    fixable = (d for d in context.program.diagnostics(context.settings.mlir_version) if d.fix or d.suggestion)
    return [context.convert.quick_fix(found) for found in fixable if source.line_of(found.span[0]) in lines]


@_answers(types.TEXT_DOCUMENT_DEFINITION)
def _definition(context: Context, params: types.DefinitionParams) -> types.Location | None:
    name = context.name_at(params.position)
    return context.convert.location(name.definition) if name else None


@_answers(types.TEXT_DOCUMENT_REFERENCES)
def _references(context: Context, params: types.ReferenceParams) -> list[types.Location]:
    name = context.name_at(params.position)
    spans = (name.everywhere if params.context.include_declaration else sorted(name.uses)) if name else []
    return list(map(context.convert.location, spans))


@_answers(types.TEXT_DOCUMENT_DOCUMENT_HIGHLIGHT)
def _highlights(context: Context, params: types.DocumentHighlightParams) -> list[types.DocumentHighlight]:
    if (name := context.name_at(params.position)) is None:
        return []
    kinds = {True: types.DocumentHighlightKind.Write, False: types.DocumentHighlightKind.Read}
    return [
        types.DocumentHighlight(context.convert.range(span), kinds[span == name.definition]) for span in name.everywhere
    ]


@_answers(types.TEXT_DOCUMENT_PREPARE_RENAME)
def _prepare_rename(context: Context, params: types.PrepareRenameParams) -> types.Range | None:
    name = context.name_at(params.position)
    return context.convert.range(name.here) if name else None


@_answers(types.TEXT_DOCUMENT_RENAME)
def _rename(context: Context, params: types.RenameParams) -> types.WorkspaceEdit:
    try:
        edits = names.rename(context.program, context.convert.offset(params.position), params.new_name)
    except names.CannotRename as error:
        raise JsonRpcException(str(error), types.LSPErrorCodes.RequestFailed.value) from None
    return types.WorkspaceEdit({context.convert.uri: context.convert.edits(edits)})


def _symbol_kind(symbol: outline.Symbol) -> types.SymbolKind:
    kinds = {"func": types.SymbolKind.Function, "module": types.SymbolKind.Module, "global": types.SymbolKind.Variable}
    return kinds.get(symbol.kind.rpartition(".")[2], types.SymbolKind.Object)


@_answers(types.TEXT_DOCUMENT_DOCUMENT_SYMBOL)
def _document_symbols(context: Context, params: types.DocumentSymbolParams) -> list[types.DocumentSymbol]:
    def converted(symbol: outline.Symbol) -> types.DocumentSymbol:
        whole, name = context.convert.range(symbol.span), context.convert.range(symbol.name_span)
        children = list(map(converted, symbol.children))
        return types.DocumentSymbol(symbol.name, _symbol_kind(symbol), whole, name, symbol.detail, children=children)

    return list(map(converted, outline.symbols(context.program)))


def workspace_symbols(context: Context, query: str) -> list[types.WorkspaceSymbol]:
    found = outline.matching(outline.symbols(context.program), query)
    return [types.WorkspaceSymbol(context.convert.location(s.name_span), s.name, _symbol_kind(s)) for s in found]


@_answers(types.TEXT_DOCUMENT_SELECTION_RANGE)
def _selection_ranges(context: Context, params: types.SelectionRangeParams) -> list[types.SelectionRange]:
    def chain(offset: int) -> types.SelectionRange:
        found = None
        for span in reversed(trees.selections(context.program, offset)):
            found = types.SelectionRange(context.convert.range(span), found)
        return found or types.SelectionRange(context.convert.range((offset, offset)))

    return [chain(context.convert.offset(position)) for position in params.positions]


@_answers(types.TEXT_DOCUMENT_SEMANTIC_TOKENS_FULL, _LEGEND)
@_answers(types.TEXT_DOCUMENT_SEMANTIC_TOKENS_RANGE, _LEGEND)
def _semantic_tokens(
    context: Context, params: types.SemanticTokensParams | types.SemanticTokensRangeParams
) -> types.SemanticTokens:
    source, encoding = context.program.source, context.convert.encoding
    view = (0, len(source.text))
    if isinstance(params, types.SemanticTokensRangeParams):
        view = context.convert.span(params.range)
    data: list[int] = []
    last_line = last_column = 0
    for (start, end), kind in trees.tokens(context.program, view):
        line, column = source.position(start, encoding)
        length = source.position(end, encoding)[1] - column
        data += [line - last_line, column - last_column * (line == last_line), length, trees.TOKEN_TYPES.index(kind), 0]
        last_line, last_column = line, column
    return types.SemanticTokens(data)


@_answers(types.TEXT_DOCUMENT_FORMATTING)
def _formatting(context: Context, params: types.DocumentFormattingParams) -> list[types.TextEdit]:
    unit = " " * min(params.options.tab_size, _WIDEST_INDENT) if params.options.insert_spaces else "\t"
    return context.convert.edits(indentation_edits(context.program, unit))


@_answers(types.TEXT_DOCUMENT_COMPLETION, types.CompletionOptions(trigger_characters=list("%@#!^.")))
def _completion(context: Context, params: types.CompletionParams) -> list[types.CompletionItem]:
    span, found = completions(context.program, context.convert.offset(params.position))
    return [
        types.CompletionItem(
            each.text,
            kind=_COMPLETION_KINDS[each.kind],
            detail=each.detail,
            sort_text=f"{rank:06}",
            text_edit=types.TextEdit(context.convert.range(span), each.text),
        )
        for rank, each in enumerate(found)
    ]
