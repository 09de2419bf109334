"""Links modules of LLVM IR, optimises them, and compiles them to a GPU's assembly."""

import re
from collections.abc import Sequence
from contextlib import ExitStack
from functools import cache
from typing import Any

import llvmlite.binding as llvm

from mlirvec.base.processes import Parent

# MLIR's own pipeline to ISA has this level.
_OPTIMISATION_LEVEL = 2
_RESERVED = re.compile(
    r"[\d.$].*|(v|s|a|acc|ttmp)\d+(\.[lh])?|(vcc|exec|flat_scratch|xnack_mask|tba|tma)(_lo|_hi|z)?|m0|scc|null|pc"
    r"|(src_)?(shared|private)_(base|limit)|src_\w+|lds_direct|pops_exiting_wave_id|neg|abs|sext|lit|lit64"
)


def _plain(name: str) -> str:
    """Gives a name that an assembler takes without quotes, and not for a register or a local label."""
    name = re.sub(r"[^\w.$]", "_", name, flags=re.ASCII)
    return f"_{name}" if _RESERVED.fullmatch(name) else name


def _link(modules: list[Any]) -> list[dict[str, str]]:
    """Links all into the first. Gives each one's new names, for symbols that are not plain or that another has too."""
    symbols = [[*module.functions, *module.global_variables] for module in modules]
    written = {symbol.name for group in symbols for symbol in group}
    taken = {symbol.name for group in symbols for symbol in group if symbol.is_declaration}
    renamed: list[dict[str, str]] = []
    for group in symbols:
        renamed.append({})
        for symbol in group:
            name, number = symbol.name, 0
            fresh = stem = _plain(name)
            if stem != name or (name in taken and not symbol.is_declaration):
                while fresh in taken or fresh in written:
                    number += 1
                    fresh = f"{stem}.{number}"
                symbol.name = renamed[-1][name] = fresh
            taken.add(fresh)
    for module in modules[1:]:
        modules[0].link_in(module)
    return renamed


@cache
def _machine(triple: str, cpu: str) -> Any:
    target = llvm.Target.from_triple(triple)
    machine = target.create_target_machine(cpu, opt=_OPTIMISATION_LEVEL, reloc="pic", codemodel="default")
    machine.set_asm_verbosity(True)
    return machine


def _compile(command: str, texts: Sequence[str], triple: str, cpu: str) -> tuple[str, str, list[dict[str, str]]]:
    machine = _machine(triple, cpu)
    with ExitStack() as owned:
        context = owned.enter_context(llvm.create_context())
        modules = [owned.enter_context(llvm.parse_assembly(text, context)) for text in texts]
        for module in modules:
            module.triple, module.data_layout = triple, str(machine.target_data)
            module.verify()
        renamed, module = _link(modules), modules[0]
        if command == "link":
            return str(module), "", renamed
        tuning = owned.enter_context(llvm.create_pipeline_tuning_options(_OPTIMISATION_LEVEL))
        tuning.loop_vectorization = tuning.slp_vectorization = True
        builder = owned.enter_context(llvm.create_pass_builder(machine, tuning))
        owned.enter_context(builder.getModulePassManager()).run(module, builder)
        # The back end changes the module, so its text comes first.
        return str(module), machine.emit_assembly(module), renamed


def serve(parent: Parent) -> None:
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    while True:
        try:
            parent.send(_compile(*parent.receive()))
        except RuntimeError as error:
            parent.send(str(error))
