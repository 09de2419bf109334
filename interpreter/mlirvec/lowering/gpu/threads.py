"""Code that tells a thread where it is in its launch, and that makes it wait for the others."""

from mlirvec.lowering.core.representation import CONSTANT, CannotLower
from mlirvec.lowering.core.site import CodeSite
from mlirvec.lowering.gpu.kernels import attributed_buffers, known_block_size
from mlirvec.lowering.llvm.code import WORD, Reg, i32, i64, pointer_type
from mlirvec.lowering.llvm.indices import plus, product, times

_LAUNCH_ARGUMENTS = ("block_id", "thread_id", "grid_dim", "block_dim")
# Among a kernel's hidden arguments: the byte at which the three sizes start, and the type of one.
_HIDDEN = {"grid_dim": (0, "i32"), "block_dim": (12, "i16")}


def hidden_argument(site: CodeSite, offset: int, like: Reg) -> Reg:
    code, never_changes = site.code, ", !invariant.load " + site.output.metadata("!{}")
    start = code.call("@llvm.amdgcn.implicitarg.ptr", Reg(pointer_type(CONSTANT), 0))
    return code.resize(code.load(like, code.advance(start, "i8", i64(offset)), like.width // 8, never_changes), "i64")


def coordinate(site: CodeSite, name: str, axis: int) -> Reg:
    """`thread_id`, `block_id`, `block_dim`, `grid_dim` or `global_id`, as an index."""
    code, block = site.code, known_block_size(site.output, site.scope.function)
    site.require_gpu()
    if name == "global_id":
        first = times(code, coordinate(site, "block_id", axis), coordinate(site, "block_dim", axis))
        return plus(code, first, coordinate(site, "thread_id", axis))
    if name == "block_dim" and block:
        return i64(block[axis])
    if name in _HIDDEN:
        start, like = _HIDDEN[name][0], Reg(_HIDDEN[name][1], 0)
        return hidden_argument(site, start + axis * like.width // 8, like)
    source = "workitem" if name == "thread_id" else "workgroup"
    bound = site.op.properties.get("upper_bound") if site.op.kind == f"gpu.{name}" or name == "block_id" else None
    promise = f"range(i32 0, {bound})" if bound and 0 < bound < 1 << 31 else ""
    return code.resize(code.call(f"@llvm.amdgcn.{source}.id.{'xyz'[axis]}", WORD, flags=promise), "i64")


def lane_id(site: CodeSite) -> Reg:
    """The thread's place in its wave, as an i32."""
    code, size = site.code, site.target.wave_size
    lane = i32(0)
    for half in ("lo", "hi")[: size // 32]:
        lane = code.call(f"@llvm.amdgcn.mbcnt.{half}", WORD, i32(-1), lane, flags=f"range(i32 0, {size})")
    return lane


def threads_in_block(site: CodeSite) -> Reg:
    return product(site.code, (coordinate(site, "block_dim", axis) for axis in range(3)))


def place_in_block(site: CodeSite) -> Reg:
    code, place = site.code, coordinate(site, "thread_id", 2)
    for axis in (1, 0):
        place = plus(code, times(code, place, coordinate(site, "block_dim", axis)), coordinate(site, "thread_id", axis))
    return place


def wave_id(site: CodeSite) -> Reg:
    code = site.code
    number = code.resize(code.binary("udiv", place_in_block(site), site.target.wave_size), "i32")
    return code.resize(code.intrinsic("amdgcn.readfirstlane", number), "i64")


def waves_in_block(site: CodeSite) -> Reg:
    size = site.target.wave_size
    return site.code.binary("udiv", plus(site.code, threads_in_block(site), i64(size - 1)), size)


def wave_barrier(site: CodeSite) -> None:
    site.require_gpu()
    site.code.do('fence syncscope("wavefront") release')
    site.code.call("@llvm.amdgcn.wave.barrier", None)
    site.code.do('fence syncscope("wavefront") acquire')


def barrier(site: CodeSite, lds_only: bool = False) -> None:
    site.require_gpu()
    code = site.code
    tail = ", !mmra " + site.output.metadata('!{!"amdgpu-synchronize-as", !"local"}') if lds_only else ""
    code.do(f'fence syncscope("workgroup") release{tail}')
    code.call("@llvm.amdgcn.s.barrier", None)
    code.do(f'fence syncscope("workgroup") acquire{tail}')


def launch_body(site: CodeSite) -> None:
    """A launch that is lowered as a function of its own is a kernel."""
    if site.op.has("cluster_x"):
        raise CannotLower(f"{site.target.name} has no clusters")
    coordinates = [coordinate(site, name, axis) for name in _LAUNCH_ARGUMENTS for axis in range(3)]
    buffers = attributed_buffers(site, site.op.regions[0].blocks[0].arguments[len(coordinates) :])
    site.inline("body", [*coordinates, *buffers])
