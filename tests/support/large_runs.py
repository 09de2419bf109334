"""Launches, lowered code, dispatches, comparisons and logs that are at or past a limit."""

from dataclasses import dataclass

from tests.support.extremes import main_of, nested

HUGE = 1 << 40


@dataclass(frozen=True)
class LargeRun:
    text: str
    words: str
    """What the command must say."""
    flags: str = ""
    second: str = ""
    """The version to compare it with."""
    command: str = "vector-eval"


def launch(body: str, blocks: int = 2, threads: int = 64, before: str = "", buffers: str = "") -> str:
    return main_of(f"""%c0 = arith.constant 0 : index
%c1 = arith.constant 1 : index
%zero = arith.constant 0 : i32
%one = arith.constant 1 : i32
%blocks = arith.constant {blocks} : index
%threads = arith.constant {threads} : index
{before}
gpu.launch blocks(%b, %by, %bz) in (%gx = %blocks, %gy = %c1, %gz = %c1)
    threads(%t, %ty, %tz) in (%sx = %threads, %sy = %c1, %sz = %c1) {buffers} {{
{body}
gpu.terminator
}}""")


COUNTER = "%count = memref.alloc() : memref<i32>\nmemref.store %zero, %count[] : memref<i32>"
ARRIVE = """%all = arith.muli %blocks, %threads : index
%wanted = arith.index_cast %all : index to i32
%place = memref.atomic_rmw addi %one, %count[] : (i32, memref<i32>) -> i32"""
LOOK = """%seen = memref.atomic_rmw addi %zero, %count[] : (i32, memref<i32>) -> i32
%waits = arith.cmpi ult, %seen, %wanted : i32"""
WAITS = {
    "scf": f"scf.while : () -> () {{\n{LOOK}\nscf.condition(%waits)\n}} do {{\nscf.yield\n}}",
    "cf": f"cf.br ^wait\n^wait:\n{LOOK}\ncf.cond_br %waits, ^wait, ^done\n^done:",
}


def meeting(wait: str, blocks: int, threads: int = 64) -> str:
    """Each thread counts itself, and spins until all have."""
    return launch(f"{ARRIVE}\n{wait}", blocks, threads, COUNTER)


def filling(size: int) -> str:
    """Each thread writes 64 bytes."""
    body = f"""%c64 = arith.constant 64 : index
%first = affine.apply affine_map<(b, t) -> ((b * 1024 + t) * 64)>(%b, %t)
%v = arith.constant dense<1> : vector<64xi8>
vector.store %v, %m[%first] : memref<{size}xi8>, vector<64xi8>"""
    return launch(body, size >> 16, 1024, f"%m = memref.alloc() : memref<{size}xi8>")


def dispatch(size: int, blocks: int) -> str:
    layout = "layout(#hal.pipeline.layout<bindings = [#hal.pipeline.binding<storage_buffer>]>)"
    return f"""func.func @fill() {{
%m = hal.interface.binding.subspan {layout} binding(0) : memref<{size}xf32>
%x = arith.constant 1.0 : f32
%c0 = arith.constant 0 : index
scf.forall (%i) in ({blocks}) {{
memref.store %x, %m[%c0] : memref<{size}xf32>
}} {{mapping = [#iree_codegen.workgroup_mapping<x>]}}
return
}}"""


def loaded(type_: str) -> str:
    return main_of(f"""%n = llvm.mlir.constant(1 : i64) : i64
%p = llvm.alloca %n x {type_} : (i64) -> !llvm.ptr
%v = llvm.load %p : !llvm.ptr -> {type_}
llvm.store %v, %p : {type_}, !llvm.ptr""")


def generic(size: int, body: str) -> str:
    return main_of(f"""%m = memref.alloc() : memref<{size}xindex>
linalg.generic {{indexing_maps = [affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (j)>],
    iterator_types = ["reduction", "parallel"]}} ins(%m : memref<{size}xindex>) outs(%m : memref<{size}xindex>) {{
^bb0(%a: index, %b: index):
{body}
linalg.yield %b : index
}}""")


def adding(number: int, type_: str = "i32", before: str = "") -> str:
    return f"""module {{
  func.func @main(%x: {type_}) -> {type_} {{
    {before}
    %n = arith.constant {f"dense<{number}>" if "<" in type_ else number} : {type_}
    %y = arith.addi %x, %n : {type_}
    return %y : {type_}
  }}
}}
"""


def log_of(*versions: str) -> str:
    return "".join(f"// -----// IR Dump After P{n} (p{n}) //----- //\n{text}\n" for n, text in enumerate(versions))


def kernel(body: str) -> str:
    return f"""gpu.module @kernels {{
gpu.func @k(%m: memref<?xvector<4xf32>>) kernel attributes {{known_block_size = array<i32: 256, 1, 1>}} {{
%t = gpu.thread_id x
cf.br ^again(%t : index)
^again(%i: index):
%v = memref.load %m[%t] : memref<?xvector<4xf32>>
{body}
cf.br ^again(%i : index)
}}
}}"""


FOR_EVER = "cf.br ^again\n  ^again:\n    cf.br ^again\n  ^never:"
STEPS, MEMORY = "--max-steps raises it", "--max-memory raises it"
FEWER_STEPS = "--max-steps=1000000"
"""For those that take minutes to reach the usual limit."""
PAIRS = "!llvm.array<{} x struct<(i32, f32)>>"
LARGE_RUNS = {
    "blocks that meet": LargeRun(meeting(WAITS["scf"], 256), ""),
    "blocks that spin": LargeRun(meeting(WAITS["scf"], 257), "for ever"),
    "blocks that spin in cf": LargeRun(meeting(WAITS["cf"], 257), "for ever"),
    "huge block": LargeRun(launch("", threads=1025), "1 to 1024 threads"),
    "huge grid": LargeRun(launch("", HUGE), STEPS, FEWER_STEPS),
    "huge grid of lone threads": LargeRun(launch("", HUGE, 1), STEPS, FEWER_STEPS),
    "huge LDS": LargeRun(launch("", buffers="workgroup(%w: memref<65537xi8, 3>)"), "bytes of LDS"),
    "huge stacks": LargeRun(launch(f"%m = memref.alloca() : memref<{1 << 30}xi8>"), MEMORY),
    "huge vectors of threads": LargeRun(
        launch(f"%v = vector.broadcast %t : index to vector<{1 << 24}xindex>", threads=1024), MEMORY
    ),
    "checked 64 MiB": LargeRun(filling(64 << 20), ""),
    "checked 1 GiB": LargeRun(filling(1 << 30), "--no-race-check"),
    "huge parallel loop": LargeRun(main_of(f"scf.forall (%i, %j) in ({HUGE}, {HUGE}) {{\n}}"), STEPS, FEWER_STEPS),
    "huge binding": LargeRun(dispatch(HUGE, 1), MEMORY, "--arg=0"),
    "huge dispatch": LargeRun(dispatch(1, HUGE), "--no-race-check", "--arg=0"),
    "huge alloca": LargeRun(loaded(f"!llvm.array<{1 << 31} x f64>"), MEMORY),
    "many structs": LargeRun(loaded(PAIRS.format(30_000)), ""),
    "too many structs": LargeRun(loaded(PAIRS.format(10**8)), "parts"),
    "too many zeros": LargeRun(main_of(f"%v = llvm.mlir.zero : {PAIRS.format(1 << 31)}"), MEMORY),
    "deep structs": LargeRun(loaded("!llvm." + nested("struct<(", "i32", ")>", 90)), ""),
    "huge fill": LargeRun(main_of(f"%t = tensor.empty() : tensor<{HUGE}xf32>"), MEMORY),
    "huge generic": LargeRun(generic(1 << 20, ""), STEPS),
    "huge generic by points": LargeRun(generic(1 << 20, "%p = memref.alloca() : memref<i8>"), STEPS),
    "endless first version": LargeRun(
        adding(1, before=FOR_EVER), "nothing was compared", flags=FEWER_STEPS, second=adding(1)
    ),
    "endless second version": LargeRun(adding(1), "differ", second=adding(1, before=FOR_EVER)),
    "large arguments": LargeRun(
        adding(1, "tensor<1024x1024xi32>"), "differ", second=adding(2, "tensor<1024x1024xi32>")
    ),
    "large equal arguments": LargeRun(
        adding(1, "tensor<2048x2048xi32>"), "no difference", second=adding(1, "tensor<2048x2048xi32>")
    ),
    "huge arguments": LargeRun(adding(1, f"tensor<{HUGE}xi32>"), MEMORY, second=adding(2, f"tensor<{HUGE}xi32>")),
    "long log": LargeRun(
        log_of(*(adding(1, before=f"%u = arith.constant {n} : i32") for n in range(2000)), adding(2)),
        "P2000",
        "--bisect",
    ),
    "endless last version": LargeRun(log_of(adding(1), adding(1, before=FOR_EVER)), "P1", "--bisect"),
    "endless versions": LargeRun(
        log_of(*(adding(n, before=FOR_EVER) for n in range(5))), "nothing was compared", "--bisect"
    ),
    "endless kernel": LargeRun(
        kernel("memref.store %v, %m[%i] : memref<?xvector<4xf32>>"), "would spin here", command="vector-lower"
    ),
}
