"""Moves values between the lanes of a wave, 32 bits at a time, and reduces over a wave or a workgroup."""

from collections.abc import Callable

from mlirvec.amdgpu.targets import MOST_THREADS
from mlirvec.ir.types import F32, I32, FloatType, MemRefType, Type
from mlirvec.lowering.core.access import load, store
from mlirvec.lowering.core.allocation import allocate
from mlirvec.lowering.core.flow import loops
from mlirvec.lowering.core.representation import WORKGROUP, CannotLower, Rows, View, scalar
from mlirvec.lowering.core.scalars import combine, convert, neutral_element
from mlirvec.lowering.core.site import CodeSite
from mlirvec.lowering.gpu.kernels import assumed_threads
from mlirvec.lowering.gpu.threads import barrier, lane_id, wave_id, waves_in_block
from mlirvec.lowering.llvm.code import WORD, Reg, constant, i32, i64
from mlirvec.numerics.formats import scalar_of

_ALL = 0xF
# The DPP controls that pair each lane with one of the other half of its 2, 4, 8 or 16: two quad_perms and two mirrors.
_PAIRINGS = {1: 0xB1, 2: 0x4E, 4: 0x141, 8: 0x140}


def by_words(site: CodeSite, move: Callable[..., Reg], *values: Reg) -> Reg:
    """Applies a function on i32 to each word of values of one type."""
    code, like = site.code, values[0]
    if like.element.startswith("ptr"):
        raise CannotLower(f"{site.op.name} can be lowered only for numbers and vectors of them")
    bits = like.width * (like.lanes or 1)
    count = -(-bits // 32)
    words = [code.resize(code.bitcast(value, Reg(f"i{bits}", 0)), f"i{32 * count}") for value in values]
    if count == 1:
        whole = move(*words)
    else:
        words = [code.bitcast(each, Reg("i32", count)) for each in words]
        moved = [move(*(code.extract(each, place) for each in words)) for place in range(count)]
        whole = code.bitcast(code.gather_lanes(moved), Reg(f"i{32 * count}", 0))
    return code.bitcast(code.resize(whole, f"i{bits}"), like)


def from_lane(site: CodeSite, value: Reg, lane: Reg) -> Reg:
    address = site.code.binary("shl", lane, 2)
    return by_words(site, lambda word: site.code.call("@llvm.amdgcn.ds.bpermute", WORD, address, word), value)


def swizzle(site: CodeSite, value: Reg, and_mask: int, or_mask: int, xor_mask: int) -> Reg:
    pattern = and_mask % 32 | or_mask % 32 << 5 | xor_mask % 32 << 10
    return by_words(site, lambda word: site.code.intrinsic("amdgcn.ds.swizzle", word, pattern), value)


def dpp(
    site: CodeSite, old: Reg, value: Reg, control: int, rows: int = _ALL, banks: int = _ALL, zeros: bool = True
) -> Reg:
    controls = control, rows & _ALL, banks & _ALL, constant("i1", zeros)
    return by_words(site, lambda *words: site.code.intrinsic("amdgcn.update.dpp", *words, *controls), old, value)


def _partner(site: CodeSite, value: Reg, distance: int, is_dense: bool) -> Reg:
    """A mirror does as well as `xor` once all the lanes of each half agree."""
    if distance in _PAIRINGS and (is_dense or distance < 4):
        return dpp(site, value.filled(0), value, _PAIRINGS[distance])
    if distance < 32:
        return swizzle(site, value, 31, 0, distance)
    return from_lane(site, value, site.code.binary("xor", lane_id(site), distance))


def reduce_wave(
    site: CodeSite, kind: str, type_: Type, value: Reg, size: int, stride: int = 1, is_whole: bool = False
) -> Reg:
    """In a butterfly over clusters. Unless the wave is whole, its idle lanes are woken to pass on a neutral value."""
    code = site.code
    if size * stride > site.target.wave_size:
        raise CannotLower(f"a cluster spans {size * stride} lanes, but {site.target.name} has {site.target.wave_size}")
    if value.width < 32 and kind.startswith(("min", "max")):
        # The back end fails on these below 32 bits on gfx1100.
        wide, signed = F32 if isinstance(scalar_of(type_), FloatType) else I32, not kind.endswith("ui")
        total = reduce_wave(site, kind, wide, convert(site, value, type_, wide, signed), size, stride, is_whole)
        return convert(site, total, wide, type_)
    if not is_whole:
        neutral = neutral_element(site, kind, type_, value.lanes)
        value = by_words(site, lambda *words: code.intrinsic("amdgcn.set.inactive", *words), value, neutral)
    for power in range(size.bit_length() - 1):
        value = combine(site, kind, type_, value, _partner(site, value, stride << power, stride == 1))
    return value if is_whole else by_words(site, lambda word: code.intrinsic("amdgcn.strict.wwm", word), value)


def scratch_lds(site: CodeSite, shape: tuple[int, ...], element: Type) -> View:
    return allocate(site, MemRefType(shape, element), home=WORKGROUP)


def share_and_fold(
    site: CodeSite, type_: Type, value: Rows, place: Reg, count: Reg, most: int, fold: Callable[[Rows, Rows], Rows],
    writes: Reg | None = None,
) -> Rows:  # fmt: skip
    """Each thread, or each that `writes`, puts its value in LDS; then all combine the first `count`."""
    shared = scratch_lds(site, (min(most, MOST_THREADS),), type_)
    with site.code.only_if(writes or constant("i1", 1)):
        store(site, value, shared, [place])
    barrier(site, lds_only=True)
    total: Rows = loops(
        site, [(i64(1), count, i64(1))], lambda point, totals: [fold(totals[0], load(site, shared, point))],
        [load(site, shared, [i64(0)])], [type_],
    )[0]  # fmt: skip
    # In a loop the next turn writes here again.
    barrier(site, lds_only=True)
    return total


def reduce_workgroup(site: CodeSite, kind: str, type_: Type, value: Reg, is_whole: bool = False) -> Reg:
    size = site.target.wave_size
    partial = scalar(reduce_wave(site, kind, type_, value, size, is_whole=is_whole))
    waves = -(-assumed_threads(site.output, site.scope.function) // size)
    if waves == 1:
        return partial.reg

    def fold(total: Rows, term: Rows) -> Rows:
        return scalar(combine(site, kind, type_, total.reg, term.reg))

    is_first = site.code.compare("eq", lane_id(site), i32(0))
    return share_and_fold(site, type_, partial, wave_id(site), waves_in_block(site), waves, fold, is_first).reg
