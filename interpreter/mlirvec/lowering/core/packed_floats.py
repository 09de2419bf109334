"""The instructions that convert 8-bit floats, four of which share a register."""

from mlirvec.lowering.core.site import CodeSite
from mlirvec.lowering.llvm.code import WORD, Reg, constant, i32

_SINGLE = Reg("float", 0)


def converts(site: CodeSite, name: str) -> str | None:
    """What the target's instructions call this float, if it has any for it."""
    return None if site.on_host else dict(zip(site.target.fp8, ("fp8", "bf8"), strict=False)).get(name)


def to_word(site: CodeSite, bytes_: Reg, first: int = 0) -> Reg:
    """Up to four lanes from `first` on."""
    code = site.code
    if not bytes_.lanes:
        return code.resize(bytes_, "i32")
    each = 32 // bytes_.width
    zeros = bytes_.filled(0)
    return code.bitcast(code.shuffle(bytes_, zeros, [min(first + lane, bytes_.lanes) for lane in range(each)]), WORD)


def unpack(site: CodeSite, bytes_: Reg, name: str) -> Reg:
    code, kind = site.code, converts(site, name)
    if bytes_.lanes < 2:
        return code.splat(
            code.call(f"@llvm.amdgcn.cvt.f32.{kind}", _SINGLE, to_word(site, bytes_), i32(0)), bytes_.lanes
        )
    singles: list[Reg] = []
    for first in range(0, bytes_.lanes, 4):
        word = to_word(site, bytes_, first)
        for half in range(2):
            pair = code.call(f"@llvm.amdgcn.cvt.pk.f32.{kind}", Reg("float", 2), word, constant("i1", half))
            singles += (code.extract(pair, lane) for lane in range(2))
    return code.gather_lanes(singles[: bytes_.lanes])


def pack(site: CodeSite, numbers: Reg, name: str) -> Reg:
    code, count = site.code, numbers.lanes or 1
    singles = [code.extract(numbers, lane) for lane in range(count)] + [_SINGLE.filled(0)]
    bytes_: list[Reg] = []
    for first in range(0, count, 4):
        word = i32(0)
        for half, lane in enumerate(range(first, min(first + 4, count), 2)):
            pair = singles[lane : lane + 2]
            word = code.call(f"@llvm.amdgcn.cvt.pk.{converts(site, name)}.f32", WORD, *pair, word, constant("i1", half))
        four = code.bitcast(word, Reg("i8", 4))
        bytes_ += (code.extract(four, lane) for lane in range(4))
    return code.gather_lanes(bytes_[:count]) if numbers.lanes else bytes_[0]
