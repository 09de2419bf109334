"""The LLVM module that is being written: its globals, declarations, debug information and remarks."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from mlirvec.amdgpu.targets import DEFAULT_TARGET, TRIPLE
from mlirvec.dialects.shared.compilers import dispatch_of
from mlirvec.interpreter.core.machine import Machine
from mlirvec.interpreter.core.settings import RunSettings
from mlirvec.ir.operations import Operation, symbol_name
from mlirvec.ir.program.chunks import Chunk
from mlirvec.ir.program.program import Program
from mlirvec.ir.types import Type
from mlirvec.lowering.core.representation import FAT_BUFFER, Options, Types
from mlirvec.lowering.llvm.code import Reg, global_name, pointer_type, quoted

if TYPE_CHECKING:
    from mlirvec.dialects.shared.dispatches import Dispatch

_GPU_DATA_LAYOUT = (
    "e-m:e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-p7:160:256:256:32-p8:128:128:128:48"
    "-p9:192:256:256:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048"
    "-n32:64-S32-A5-G1-ni:7:8:9"
)
_CODE_OBJECT_VERSION = 500
_UNIT = "distinct !DICompileUnit(file: %s, language: DW_LANG_%s, emissionKind: DebugDirectivesOnly)"


@dataclass(frozen=True, slots=True)
class Remark:
    op: Operation
    message: str


class Output:
    def __init__(self, program: Program, chunk: Chunk, options: Options) -> None:
        self.chunk = chunk
        self.options = options
        self.types = Types(options)
        settings = RunSettings(options.vscale, options.row_major_matrices, target=options.target or DEFAULT_TARGET)
        self.machine = Machine(chunk, settings, str)
        """For what the interpreter already knows: constants, and where an op moves lanes."""
        self.notes: list[Remark] = []
        self.ops: dict[tuple[int, int], Operation] = {}
        self.called: list[Operation] = []
        """The functions that code refers to."""
        self.requests: list[tuple[Operation, Sequence[Type]]] = []
        """The ops for which host code calls back, by their number, with the types of what it hands over."""
        self.is_under_kernel = False
        """Whether the function that is being lowered is a kernel, or is called by one."""
        self.variables: dict[Operation, Reg] = {}
        self._source = program.source
        self._symbols: dict[Operation, str] = {}
        self._taken: set[str] = set()
        self._globals: dict[str, str] = {}
        self._metadata: dict[str, int] = {}
        self._file = self.metadata('!DIFile(filename: "source.mlir", directory: "")')
        self._unit = self.metadata(_UNIT % (self._file, "C"))

    def dispatch(self, function: Operation) -> "Dispatch | None":
        """What the file says of a function that a compiler has made a kernel."""
        return dispatch_of(self.chunk, function) if self.options.target else None

    def unique(self, wanted: str) -> str:
        # On the host a function may have the name of one of the C library; LLVM keeps `llvm.` for itself everywhere.
        stem = wanted if self.options.target and wanted and not wanted.startswith("llvm.") else f"mlir.{wanted}"
        stem = stem.replace("\0", "_")
        name, number = stem, 1
        while name in self._taken:
            name, number = f"{stem}.{number}", number + 1
        self._taken.add(name)
        return name

    def symbol(self, op: Operation) -> str:
        """The LLVM symbol of a function. That of a launch is made from that of the function around it."""
        if op not in self._symbols:
            owner = next(filter(None, map(symbol_name, [op, *op.ancestors()])), "")
            self._symbols[op] = self.unique(owner + "_kernel" * (op.kind == "gpu.launch"))
        return self._symbols[op]

    def declare(self, symbol: str, result: Reg | None, parameters: Sequence[Reg], attributes: str = "nounwind") -> str:
        """A function that something else defines. Gives the name to call."""
        name, types = global_name(symbol), ", ".join(parameter.type for parameter in parameters)
        if symbol not in self._taken or symbol in self._symbols.values():
            self._globals[name] = f"declare {result.type if result else 'void'} {name}({types}) {attributes}"
        return name

    def variable(self, wanted: str, linkage: str, space: int, definition: str, alignment: int) -> Reg:
        name = global_name(self.unique(wanted))
        self._globals[name] = f"{name} = {linkage} addrspace({space}) {definition}, align {alignment}"
        return Reg(pointer_type(space), 0, name)

    def metadata(self, text: str) -> str:
        return f"!{self._metadata.setdefault(text, len(self._metadata))}"

    def subprogram(self, function: Operation) -> str:
        """The function's debug information. It is empty on the host, where nothing reads that."""
        if not self.options.target:
            return ""
        line, _ = self.chunk.line_and_column(self._source, function)
        signature = self.metadata("!DISubroutineType(types: !{})")
        return self.metadata(
            f"distinct !DISubprogram(name: {quoted(self.symbol(function))}, file: {self._file}, line: {line},"
            f" scopeLine: {line}, type: {signature}, spFlags: DISPFlagDefinition, unit: {self._unit})"
        )

    def location(self, op: Operation, subprogram: str) -> str:
        if not subprogram:
            return ""
        line, column = self.chunk.line_and_column(self._source, op)
        # LLVM's columns have 16 bits, and 0 means that there is none.
        column *= column < 1 << 16
        self.ops.setdefault((line, column), op)
        return ", !dbg " + self.metadata(f"!DILocation(line: {line}, column: {column}, scope: {subprogram})")

    def text(self, definitions: dict[str, str]) -> str:
        """The text of the module, with these functions, which are given by their symbols."""
        header, flags = [], [self.metadata('!{i32 2, !"Debug Info Version", i32 3}')]
        if self.options.target:
            header = [f'target datalayout = "{_GPU_DATA_LAYOUT}"', f'target triple = "{TRIPLE}"', ""]
            flags.append(self.metadata(f'!{{i32 1, !"amdhsa_code_object_version", i32 {_CODE_OBJECT_VERSION}}}'))
        units = [self._unit]
        if any(pointer_type(FAT_BUFFER) in text for text in definitions.values()):
            # LLVM copies the unit of a function with fat pointers, and then crashes unless it expects several.
            units.append(self.metadata(_UNIT % (self._file, "C99")))
        defined = set(map(global_name, definitions))
        return "\n".join(
            [
                *header,
                *(text for name, text in self._globals.items() if name not in defined),
                *(f"\n{text}" for text in definitions.values()),
                f"\n!llvm.dbg.cu = !{{{', '.join(units)}}}",
                f"!llvm.module.flags = !{{{', '.join(flags)}}}",
                *(f"!{number} = {text}" for text, number in self._metadata.items()),
                "",
            ]
        )
