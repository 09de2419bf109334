"""The process that runs LLVM, which aborts on what it cannot compile. It is run as a script, outside the package.

Each line of standard input is a request in JSON, and gets one line of standard output.
"""

import json
import os
import queue
import re
import signal
import sys
import threading
from contextlib import ExitStack, suppress
from functools import cache
from typing import Any

# That of MLIR's own pipeline to ISA.
_OPTIMISATION_LEVEL = 2
_MOST_MEMORY = 4 << 30
_RESERVED = re.compile(
    r"[\d.$].*|(v|s|a|acc|ttmp)\d+(\.[lh])?|(vcc|exec|flat_scratch|xnack_mask|tba|tma)(_lo|_hi|z)?|m0|scc|null|pc"
    r"|(src_)?(shared|private)_(base|limit)|src_\w+|lds_direct|pops_exiting_wave_id|neg|abs|sext|lit|lit64"
)


def _plain(name: str) -> str:
    """A name that an assembler takes without quotes, and not for a register or a local label."""
    name = re.sub(r"[^\w.$]", "_", name, flags=re.ASCII)
    return f"_{name}" if _RESERVED.fullmatch(name) else name


def _link(modules: list[Any]) -> list[dict[str, str]]:
    """Into the first. Gives each module's new names: for those that are not plain, or that another module has too."""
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
def _machine(llvm: Any, triple: str, cpu: str) -> Any:
    target = llvm.Target.from_triple(triple)
    machine = target.create_target_machine(cpu, opt=_OPTIMISATION_LEVEL, reloc="pic", codemodel="default")
    machine.set_asm_verbosity(True)
    return machine


def _compile(llvm: Any, request: dict[str, Any]) -> dict[str, Any]:
    machine = _machine(llvm, request["triple"], request["cpu"])
    with ExitStack() as owned:
        context = owned.enter_context(llvm.create_context())
        modules = [owned.enter_context(llvm.parse_assembly(text, context)) for text in request["modules"]]
        for module in modules:
            module.triple, module.data_layout = request["triple"], str(machine.target_data)
            module.verify()
        renamed, module = _link(modules), modules[0]
        if not request["generate"]:
            return {"llvm": str(module), "assembly": "", "renamed": renamed}
        tuning = owned.enter_context(llvm.create_pipeline_tuning_options(_OPTIMISATION_LEVEL))
        tuning.loop_vectorization = tuning.slp_vectorization = True
        builder = owned.enter_context(llvm.create_pass_builder(machine, tuning))
        owned.enter_context(builder.getModulePassManager()).run(module, builder)
        # The back end changes the module, so its text comes first.
        return {"llvm": str(module), "assembly": machine.emit_assembly(module), "renamed": renamed}


def _listen(requests: "queue.SimpleQueue[bytes]") -> None:
    """The pipe closes when the parent ends, however it ends. This thread sees that even while LLVM hangs."""
    for line in sys.stdin.buffer:
        requests.put(line)
    os._exit(0)


def _limit_resources() -> None:
    with suppress(ImportError, ValueError, OSError):
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_DATA, (_MOST_MEMORY, _MOST_MEMORY))


def _serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    _limit_resources()
    requests: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(requests,), daemon=True).start()
    # Whatever LLVM prints must not be taken for an answer.
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    sys.path += sys.argv[1:]
    import llvmlite.binding as llvm

    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    while True:
        try:
            answer = _compile(llvm, json.loads(requests.get()))
        except RuntimeError as error:
            answer = {"error": str(error)}
        print(json.dumps(answer), file=answers, flush=True)


if __name__ == "__main__":
    try:
        _serve()
    except Exception as failure:
        # An orderly exit would wait for the thread that reads standard input.
        print(f"error: {failure or type(failure).__name__}", file=sys.stderr, flush=True)
        os._exit(1)
