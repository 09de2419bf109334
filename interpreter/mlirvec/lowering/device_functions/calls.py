"""Lowers a row of the table of built-ins."""

from collections.abc import Sequence
from typing import Any

from mlirvec.dialects.device_functions.overloads import CType
from mlirvec.dialects.device_functions.rows import Call
from mlirvec.ir.types import Type
from mlirvec.lowering.core.representation import CannotLower, Rows, View
from mlirvec.lowering.core.scalars import as_single, from_float
from mlirvec.lowering.core.site import CodeSite
from mlirvec.lowering.device_functions.effects import first_element, lower_effect
from mlirvec.lowering.device_functions.sequences import sequence_of
from mlirvec.lowering.device_functions.terms import NoSequence, Term, TermKit
from mlirvec.lowering.llvm.code import Reg


def _term(kit: TermKit, call: Call, reg: Reg, type_: CType) -> Term:
    """The host computes in f64 and rounds once, as the interpreter does."""
    site = kit.site
    if call.builtin.takes == "bits":
        reg = site.code.cast("bitcast", reg, f"i{reg.width}")
    elif type_.is_float and (site.on_host or type_.scalar == "bfloat"):
        reg = as_single(site, reg, type_.type)
        reg = site.code.cast("fpext", reg, "double") if site.on_host else reg
    return Term(kit, reg, not type_.is_unsigned)


def _stored(site: CodeSite, call: Call, term: Term, type_: Type) -> Reg:
    """The term as a value of the result's type. True is all ones, except in a scalar integer."""
    reg, like = term.reg, site.types.poison(type_).reg
    if call.builtin.takes == "bits" or reg.lanes != like.lanes:
        return site.code.bitcast(reg, like)
    if reg.is_float:
        return from_float(site, reg, type_)
    return site.code.resize(reg, like.element, reg.lanes > 1 if reg.element == "i1" else term.signed)


def _compute(site: CodeSite, call: Call, operands: Sequence[Any], results: Sequence[Type]) -> list[Reg]:
    kit, pairs = TermKit(site, call), list(zip(operands, call.overload.parameters, strict=True))
    terms = [_term(kit, call, reg, type_) for reg, type_ in pairs if not type_.space]
    kit.first = terms[0].reg
    formula = sequence_of(call.builtin)
    assert formula
    found = formula(kit, *terms)
    outcomes = found if isinstance(found, tuple) else (found,)
    pointers = [(view, type_) for view, type_ in pairs if type_.space]
    for (view, type_), term in zip(pointers, outcomes[len(results) :], strict=True):
        value = _stored(site, call, term, type_.type)
        site.code.store(value, first_element(site, view), value.width // 8)
    return [_stored(site, call, term, type_) for term, type_ in zip(outcomes, results, strict=False)]


def lower_builtin(site: CodeSite, call: Call, arguments: Sequence[Any], results: Sequence[Type]) -> list[Rows] | None:
    """Writes a built-in's code in place and gives its results, or None if it is to stay a call."""
    builtin = call.builtin
    if builtin.formula is None:
        raise CannotLower(f"{builtin.name} is an image function, and lowering images is not supported")
    operands = [each if isinstance(each, View) else each.reg for each in arguments]
    try:
        if builtin.takes == "values" or builtin.reach in ("memory", "launch"):
            regs = list(filter(None, [lower_effect(site, call, operands)]))
        else:
            regs = _compute(site, call, operands, results)
    except NoSequence:
        if site.on_host:
            raise CannotLower(f"the native engine has no {builtin.name}") from None
        site.note(f"{builtin.name} is a call to the device library, whose instructions are not shown")
        return None
    return [Rows(site.types.shape(type_), [reg]) for reg, type_ in zip(regs, results, strict=True)]
