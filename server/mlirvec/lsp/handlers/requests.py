"""The requests about one document. Each turns a feature's plain result into the protocol's, in a worker thread."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, TypeVar

from lsprotocol import types
from pygls.exceptions import JsonRpcException

from mlirvec.ide.completion.completion import completions
from mlirvec.ide.completion.signatures import signature_at
from mlirvec.ide.cursor import functions_in
from mlirvec.ide.formatting import indentation_edits
from mlirvec.ide.navigation import names, outline, trees
from mlirvec.ide.navigation.folding import folds
from mlirvec.lsp.conversion import symbol_kind
from mlirvec.lsp.snapshot import Context
from mlirvec.syntax.source import Span

F = TypeVar("F", bound=Callable[..., Any])

RUN = "vectorLsp.run"
SHOW_PREVIEW = "vectorLsp.showPreview"
LENS_REFRESH = "workspace.code_lens.refresh_support"

_WIDEST_INDENT = 16
_ACTION_KINDS = [types.CodeActionKind.QuickFix, types.CodeActionKind.Source]
_LABEL_OFFSETS = "text_document.signature_help.signature_information.parameter_information.label_offset_support"
_LEGEND = types.SemanticTokensLegend(trees.TOKEN_TYPES, [])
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
    compute: Callable[[Context, Any], Any]
    options: object


REQUESTS: list[Request] = []
ABOUT_THE_WHOLE_FILE = {
    types.TEXT_DOCUMENT_FOLDING_RANGE, types.TEXT_DOCUMENT_DOCUMENT_SYMBOL, types.TEXT_DOCUMENT_CODE_ACTION,
    types.TEXT_DOCUMENT_FORMATTING, types.TEXT_DOCUMENT_RENAME, types.TEXT_DOCUMENT_SEMANTIC_TOKENS_FULL,
}  # fmt: skip
"""These wait until it has been read, and do not hold up the others."""


def _answers(method: str, options: object = None) -> Callable[[F], F]:
    def register(compute: F) -> F:
        REQUESTS.append(Request(method, compute, options))
        return compute

    return register


def _name_at(context: Context, position: types.Position) -> names.Name | None:
    return names.name_at(context.program, context.convert.offset(position))


def _commands(context: Context, view: Span) -> Iterator[tuple[types.Range, types.Command]]:
    """For each function that starts in view."""
    for chunk, function in functions_in(context.program, view):
        name = chunk.locate(function, function.name_span)
        if view[0] <= name[0] <= view[1]:
            where = context.convert.range(name)
            arguments = [context.convert.uri, where.start.line]
            if function.kind != "gpu.func":
                yield where, types.Command("Run", RUN, arguments=arguments)
            yield where, types.Command("Show AMDGPU preview", SHOW_PREVIEW, arguments=arguments)


@_answers(types.TEXT_DOCUMENT_CODE_LENS)
def _code_lenses(context: Context, params: types.CodeLensParams) -> list[types.CodeLens]:
    context.document.has_lenses = True
    whole = (0, len(context.program.source.text))
    view = context.document.narrowed(whole) if context.supports(LENS_REFRESH) else whole
    return [types.CodeLens(*each) for each in _commands(context, view)]


@_answers(types.TEXT_DOCUMENT_SIGNATURE_HELP, types.SignatureHelpOptions(list(" (["), list(",:")))
def _signature_help(context: Context, params: types.SignatureHelpParams) -> types.SignatureHelp | None:
    if (found := signature_at(context.program, context.convert.offset(params.position))) is None:
        return None

    def units(end: int) -> int:
        return len(found.label[:end].encode("utf-16-le", "replace")) // 2

    takes_offsets = context.supports(_LABEL_OFFSETS)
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
def _folding_ranges(context: Context, params: types.FoldingRangeParams) -> list[types.FoldingRange]:
    kinds = {True: types.FoldingRangeKind.Comment, False: None}
    return [types.FoldingRange(f.first_line, f.last_line, kind=kinds[f.is_comment]) for f in folds(context.program)]


@_answers(types.TEXT_DOCUMENT_CODE_ACTION, types.CodeActionOptions(_ACTION_KINDS))
def _code_actions(context: Context, params: types.CodeActionParams) -> list[types.CodeAction]:
    """The commands of the code lenses are here too, since Helix and Emacs show no lenses."""
    source, (first, last) = context.program.source, (params.range.start.line, params.range.end.line)
    fixable = (d for d in context.document.checked(context.program, context.settings) if d.fix or d.suggestion)
    found = [context.convert.quick_fix(each) for each in fixable if first <= source.line_of(each.span[0]) <= last]
    line = (source.offset(first, 0), source.offset(first, len(source.text), "utf-8"))
    found += [
        types.CodeAction(each.title, types.CodeActionKind.Source, command=each) for _, each in _commands(context, line)
    ]
    return [action for action in found if not params.context.only or action.kind in params.context.only]


@_answers(types.TEXT_DOCUMENT_DEFINITION)
def _definition(context: Context, params: types.DefinitionParams) -> types.Location | None:
    name = _name_at(context, params.position)
    return context.convert.location(name.definition) if name else None


@_answers(types.TEXT_DOCUMENT_REFERENCES)
def _references(context: Context, params: types.ReferenceParams) -> list[types.Location]:
    name = _name_at(context, params.position)
    spans = (name.everywhere if params.context.include_declaration else sorted(name.uses)) if name else []
    return list(map(context.convert.location, spans))


@_answers(types.TEXT_DOCUMENT_DOCUMENT_HIGHLIGHT)
def _highlights(context: Context, params: types.DocumentHighlightParams) -> list[types.DocumentHighlight]:
    if (name := _name_at(context, params.position)) is None:
        return []
    kinds = {True: types.DocumentHighlightKind.Write, False: types.DocumentHighlightKind.Read}
    return [
        types.DocumentHighlight(context.convert.range(span), kinds[span == name.definition]) for span in name.everywhere
    ]


@_answers(types.TEXT_DOCUMENT_PREPARE_RENAME)
def _prepare_rename(context: Context, params: types.PrepareRenameParams) -> types.Range | None:
    name = _name_at(context, params.position)
    return context.convert.range(name.here) if name else None


@_answers(types.TEXT_DOCUMENT_RENAME)
def _rename(context: Context, params: types.RenameParams) -> types.WorkspaceEdit:
    try:
        edits = names.rename(context.program, context.convert.offset(params.position), params.new_name)
    except names.CannotRename as error:
        raise JsonRpcException(str(error), types.LSPErrorCodes.RequestFailed.value) from None
    return types.WorkspaceEdit({context.convert.uri: context.convert.edits(edits)})


@_answers(types.TEXT_DOCUMENT_DOCUMENT_SYMBOL)
def _document_symbols(context: Context, params: types.DocumentSymbolParams) -> list[types.DocumentSymbol]:
    def converted(symbol: outline.Symbol) -> types.DocumentSymbol:
        context.checkpoint()
        whole, name = context.convert.range(symbol.span), context.convert.range(symbol.name_span)
        children = list(map(converted, symbol.children))
        return types.DocumentSymbol(symbol.name, symbol_kind(symbol), whole, name, symbol.detail, children=children)

    return list(map(converted, outline.symbols(context.program)))


def workspace_symbols(context: Context, query: str) -> list[types.WorkspaceSymbol]:
    found = outline.matching(outline.symbols(context.program), query)
    return list(map(context.convert.workspace_symbol, found))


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
    for (start, end), kind in trees.tokens(context.program, view, context.checkpoint):
        context.checkpoint()
        line, column = source.position(start, encoding)
        length = source.position(end, encoding)[1] - column
        data += [line - last_line, column - last_column * (line == last_line), length, trees.TOKEN_TYPES.index(kind), 0]
        last_line, last_column = line, column
    return types.SemanticTokens(data)


@_answers(types.TEXT_DOCUMENT_FORMATTING)
def _formatting(context: Context, params: types.DocumentFormattingParams) -> list[types.TextEdit]:
    unit = " " * min(params.options.tab_size, _WIDEST_INDENT) if params.options.insert_spaces else "\t"
    return context.convert.edits(indentation_edits(context.program, unit))


@_answers(types.TEXT_DOCUMENT_COMPLETION, types.CompletionOptions(trigger_characters=list("%@#!^.<")))
def _completion(context: Context, params: types.CompletionParams) -> list[types.CompletionItem]:
    span, found = completions(context.program, context.convert.offset(params.position))
    where = context.convert.range(span)
    takes_snippets = context.supports("text_document.completion.completion_item.snippet_support")
    return [
        types.CompletionItem(
            each.text,
            kind=_COMPLETION_KINDS[each.kind],
            detail=each.detail,
            sort_text=f"{rank:06}",
            text_edit=types.TextEdit(where, each.snippet if takes_snippets and each.snippet else each.text),
            insert_text_format=types.InsertTextFormat.Snippet if takes_snippets and each.snippet else None,
        )
        for rank, each in enumerate(found)
    ]
