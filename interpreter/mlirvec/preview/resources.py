"""A function's registers, spills, memory and occupancy."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from mlirvec.amdgpu.targets import Target
from mlirvec.preview.listing import Listing, Routine, Statement
from mlirvec.preview.records import Resources

_TOKEN = re.compile(r"[\w.$]+|\S")
_REGISTERS = re.compile(r"\b([vsa])(?:(\d+)|\[(\d+):(\d+)\])")
_ARGUMENT_REGISTERS = {"v": 32, "a": 0, "s": 30}
_SGPRS_FOR_ALL_WAVES = 100
SIMDS = 4
"""Of the unit that a block runs on."""


@dataclass(frozen=True, slots=True)
class RegisterFile:
    """The vector registers of one SIMD."""

    vgprs: int
    granule: int
    waves: int

    def occupancy(self, vgprs: int) -> int:
        return max(min(self.vgprs // _round_up(max(vgprs, 1), self.granule), self.waves), 1)

    def most_vgprs(self, waves: int) -> int:
        return self.vgprs // waves // self.granule * self.granule


def register_file(target: Target) -> RegisterFile:
    return RegisterFile(512, 8, 8) if target.is_cdna else RegisterFile(1536, 24, 16)


def resident_blocks(target: Target, resources: Resources, threads: int, lds_bytes: int) -> dict[str, int]:
    """Gives the most blocks that a compute unit, or RDNA's pair of them, holds at once, by each thing that it has."""
    file, waves = register_file(target), -(-threads // target.wave_size)
    found = {
        "wave slots": SIMDS * file.waves // waves,
        "vector registers": SIMDS * file.occupancy(vector_registers(resources.vgprs, resources.agprs)) // waves,
    }
    if has_too_many_sgprs(target, resources.sgprs):
        found["scalar registers"] = SIMDS * (file.waves - 1) // waves
    if lds_bytes:
        found["LDS"] = target.lds_bytes * (1 if target.is_cdna else 2) // lds_bytes
    return found


def _round_up(number: int, step: int) -> int:
    return -(-number // step) * step


def has_too_many_sgprs(target: Target, sgprs: int) -> bool:
    """Tells whether CDNA runs one wave fewer for these SGPRs. RDNA has all SGPRs for every wave."""
    return target.is_cdna and sgprs > _SGPRS_FOR_ALL_WAVES


def vector_registers(vgprs: int, agprs: int) -> int:
    """Counts the room that VGPRs and AGPRs take in the one file that they share."""
    return _round_up(vgprs, 4) + agprs if agprs else vgprs


class _Counts:
    """Where a function calls another, the back end leaves its counts as expressions over the assembler's symbols."""

    def __init__(self, listing: Listing, target: Target) -> None:
        self._symbols = listing.symbols
        self._target = target
        self._known: dict[str, int] = {}

    def of(self, expression: str) -> int:
        return self._sum(_TOKEN.findall(expression)[::-1])

    def _special_sgprs(self, vcc: int, flat_scratch: int, xnack_mask: int) -> int:
        """Counts the SGPRs of vcc, xnack_mask and flat_scratch, a pair each.

        CDNA stacks them in that order, and from CDNA3 on always has the last.
        """
        if not self._target.is_cdna:
            return 2 * vcc
        return 6 if flat_scratch or self._target.family != "CDNA2" else 4 if xnack_mask else 2 * vcc

    def _sum(self, tokens: list[str]) -> int:
        total = self._term(tokens)
        while tokens[-1:] == ["+"]:
            tokens.pop()
            total += self._term(tokens)
        return total

    def _term(self, tokens: list[str]) -> int:
        name = "" if tokens[-1] == "(" else tokens.pop()
        if tokens[-1:] == ["("]:
            arguments = []
            while tokens.pop() != ")":
                arguments.append(self._sum(tokens))
            return self._special_sgprs(*arguments) if name == "extrasgprs" else max(arguments)
        if name.isdigit():
            return int(name)
        # For a callee that is not here, the assembler would take the most that any other function uses.
        if name.startswith("amdgpu.max_num_"):
            return 0
        if name not in self._known:
            self._known[name] = 0
            self._known[name] = self.of(self._symbols.get(name, "0"))
        return self._known[name]


def _registers(text: str) -> list[tuple[str, int]]:
    return [
        (kind, number)
        for kind, only, first, last in _REGISTERS.findall(text)
        for number in range(int(only or first), int(only or last) + 1)
    ]


def _stored(statement: Statement) -> list[tuple[str, int]]:
    mnemonic, _, operands = statement.text.partition(" ")
    if statement.comment.endswith("Spill"):
        return [register for register in _registers(operands) if register[0] != "s"]
    if mnemonic == "v_writelane_b32":
        return _registers(operands.split(",")[1])
    is_moved = "Reload Reuse" in statement.comment and mnemonic.startswith("v_accvgpr_write")
    return _registers(operands)[1:] if is_moved else []


def spills(routine: Routine, is_kernel: bool) -> Iterator[tuple[Statement, str, int]]:
    """Yields each instruction that spills, with the kind and number of registers. Saving a caller's is no spill."""
    own: set[tuple[str, int]] = set()
    frame_copies: set[tuple[str, int]] = set()
    for statement in routine.statements:
        if stored := _stored(statement):
            if not is_kernel:
                stored = [each for each in stored if each in own or (_is_argument(each) and each not in frame_copies)]
            if stored:
                yield statement, "s" if stored[0][0] == "s" else "v", len(stored)
        elif re.fullmatch(r"s_mov_b32 s\d+, s3[34]", statement.text) and ("s", 30) not in own:
            frame_copies.update(_registers(statement.text)[:1])
        else:
            own.update(_registers(statement.text))


def _is_argument(register: tuple[str, int]) -> bool:
    return register[1] < _ARGUMENT_REGISTERS[register[0]]


def read_resources(listing: Listing, symbol: str, target: Target) -> Resources:
    routine, counts = listing.routines[symbol], _Counts(listing, target)
    facts, file = routine.facts, register_file(target)
    vgprs, agprs, sgprs, scratch = (
        counts.of(facts.get(name, "0")) for name in ("NumVgprs", "NumAgprs", "TotalNumSgprs", "ScratchSize")
    )
    is_kernel = "LDSByteSize" in facts
    occupancy = min(file.occupancy(vector_registers(vgprs, agprs)), file.waves - has_too_many_sgprs(target, sgprs))
    if stated := re.match(r"(\d+)$|occupancy\((?:\d+, ){4}(\d+)", facts.get("Occupancy", "")):
        # The fifth argument is what the LDS and the size of a workgroup allow.
        occupancy = int(stated[1]) if stated[1] else min(occupancy, int(stated[2]))
    # Only a kernel's metadata counts its spills.
    counted = [] if "vgpr_spill_count" in facts else list(spills(routine, is_kernel))
    vgpr_spills, sgpr_spills = (
        int(facts.get(f"{kind}gpr_spill_count", sum(number for _, found, number in counted if found == kind)))
        for kind in "vs"
    )
    is_open = counts.of(f"{symbol}.has_indirect_call") or counts.of(f"{symbol}.has_recursion")
    return Resources(
        vgprs, agprs, sgprs, vgpr_spills, sgpr_spills, scratch, int(facts["LDSByteSize"]) if is_kernel else None,
        occupancy, file.waves, int(facts.get("codeLenInByte", 0)), not is_open,
    )  # fmt: skip
