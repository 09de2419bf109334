"""The advice on banks, cache lines and alignment, and that following it keeps its promise."""

import random
import re

import numpy as np
import pytest

from mlirvec.amdgpu.targets import TARGETS
from mlirvec.backend.compiler import Compiler
from mlirvec.interpreter import loads
from mlirvec.lowering.module import Options
from mlirvec.preview.build import preview, select_functions
from mlirvec.preview.memory.banks import Move, passes
from mlirvec.preview.memory.coalescing import cache_lines
from mlirvec.preview.run.recording import IDLE
from tests.support import EXAMPLES, read

LDS = "#gpu.address_space<workgroup>"
TRANSPOSE = (EXAMPLES / "kernels/transpose.mlir").read_text()


@pytest.fixture(scope="module")
def show():
    with Compiler() as compiler:

        def show(text, target="gfx942", is_thorough=True):
            program = read(text)
            found = preview(
                compiler, program, select_functions(program), Options(TARGETS[target]), is_thorough=is_thorough
            )
            assert found.errors == ()
            return next(each for each in found.functions if each.kernel)

        yield show


def remarks(function, code):
    return [each for each in function.advice if each.code == code]


def fixed(text, fix):
    lines = text.split("\n")
    for edit in reversed(fix.edits):
        line = lines[edit.line - 1]
        lines[edit.line - 1] = line[: edit.column - 1] + edit.text + line[edit.column - 1 + edit.length :]
    return "\n".join(lines)


def kernel(parameters, body, buffers="", threads=64):
    """The body starts at line 4."""
    return f"""gpu.module @m {{
gpu.func @k({parameters}) {buffers} kernel attributes {{known_block_size = array<i32: {threads}, 1, 1>}} {{
%x = gpu.thread_id x %c0 = arith.constant 0 : index %c1 = arith.constant 1 : index
{body}
gpu.return
}}
}}"""


@pytest.mark.parametrize(
    ("target", "width", "is_load", "lanes", "apart", "expected"),
    [
        ("gfx942", 16, True, (0, 20), 256, 2),
        ("gfx942", 16, True, (0, 4), 256, 1),
        ("gfx1201", 16, True, (0, 4), 256, 2),
        ("gfx950", 16, True, (0, 12), 256, 2),
        # By rocRoller's model, only reads of 8 and 16 bytes see 64 banks on gfx950.
        ("gfx950", 16, True, (0, 1), 128, 1),
        ("gfx950", 8, True, (0, 31), 128, 1),
        ("gfx950", 8, True, (0, 31), 256, 2),
        ("gfx950", 12, True, (0, 1), 128, 2),
        ("gfx950", 4, True, (0, 1), 128, 2),
        ("gfx950", 8, False, (0, 8), 128, 2),
        ("gfx950", 8, False, (0, 16), 256, 1),
        ("gfx942", 2, True, (0, 1), 2, 1),
    ],
)
def test_which_two_lanes_compete(target, width, is_load, lanes, apart, expected):
    addresses = np.full((1, TARGETS[target].wave_size), IDLE)
    addresses[0, lanes] = 0, apart
    assert passes(Move(TARGETS[target], width, is_load), addresses).max() == expected


def test_cache_lines_are_those_of_a_set_of_bytes():
    chance = np.random.default_rng(0)
    for piece in (1, 4, 12, 200):
        starts = np.where(chance.random((20, 32)) < 0.2, IDLE, chance.integers(0, 3000, (20, 32)))
        for row, touched, fewest in zip(starts, *cache_lines(starts, piece, 128), strict=True):
            bytes_ = {start + each for start in row if start != IDLE for each in range(piece)}
            assert (touched, fewest) == (len({each // 128 for each in bytes_}), -(-len(bytes_) // 128))


def copy(type_, indices, prelude=""):
    body = f"{prelude} %v = memref.load %in[{indices}] : {type_}\nmemref.store %v, %out[%x] : memref<64xf32>"
    return kernel(f"%in: {type_}, %out: memref<64xf32>, %n: index, %at: memref<64xindex>", body)


@pytest.mark.parametrize(("target", "line", "fewest"), [("gfx942", 128, 2), ("gfx90a", 64, 4)])
def test_a_column_is_not_coalesced(show, target, line, fewest):
    found = show(copy("memref<64x64xf32>", "%x, %n"), target)
    first = found.advice[0]
    assert (first.code, first.line, first.cost) == ("uncoalesced", 4, 64 - fewest)
    assert (
        f"%in touches 64 cache lines of {line} bytes, where {fewest} would do; most neighbouring lanes are 256"
        in first.message
    )
    assert [hit.slots for hit in first.picture.hits] == [(lane,) for lane in range(64)]
    assert f"store of %out touches {fewest} cache lines" in remarks(found, "cache-lines")[0].message


def test_what_depends_on_the_inputs_says_so(show):
    (sampled,) = remarks(show(copy("memref<?x?xf32>", "%x, %c0")), "uncoalesced")
    assert sampled.message.endswith("dynamic sizes are 256)")
    found = show(copy("memref<64x64xf32>", "%i, %c0", "%i = memref.load %at[%x] : memref<64xindex>"))
    assert len(remarks(found, "lines-unknown")) == 1 and not remarks(found, "uncoalesced")


def test_a_conflict_of_a_later_wave_and_trip(show):
    tile = f"memref<128x32xf32, {LDS}>"
    body = f"""%c2 = arith.constant 2 : index %seed = memref.load %out[%x] : memref<128xf32>
memref.store %seed, %t[%c0, %c0] : {tile} gpu.barrier
%s = scf.for %i = %c0 to %c2 step %c1 iter_args(%sum = %seed) -> f32 {{
%late = affine.apply affine_map<(x) -> (x floordiv 64)>(%x) %both = arith.muli %late, %i : index %r = arith.muli %both, %x : index
%v = memref.load %t[%r, %c0] : {tile}
%next = arith.addf %sum, %v : f32 scf.yield %next : f32 }}
memref.store %s, %out[%x] : memref<128xf32>"""
    (found,) = remarks(show(kernel("%out: memref<128xf32>", body, f"workgroup(%t: {tile})", 128)), "bank-conflict")
    assert (found.line, found.cost) == (8, 64 - 2)


def test_the_fix_of_an_alias_is_one_edit(show):
    plain = TRANSPOSE.replace("32x33", "32x32")
    (found,) = remarks(show(plain), "bank-conflict")
    assert fixed(plain, found.fix) == TRANSPOSE
    assert [hit.slots for hit in found.picture.hits] == [(0,)] * 32 + [(1,)] * 32


def test_no_fix_where_a_size_can_be_seen(show):
    asking = TRANSPOSE.replace("32x33", "32x32").replace(
        "gpu.barrier", "gpu.barrier %d = memref.dim %tile, %c0 : !tile"
    )
    (found,) = remarks(show(asking), "bank-conflict")
    assert "from 32 to 33" in found.message and found.fix is None


def test_the_summary(show):
    found = show(TRANSPOSE).overview
    # A tile of 32 x 32 x 4 bytes goes in and out, and through LDS.
    assert (found.work.global_bytes_read, found.work.global_bytes_written, found.work.lds_bytes_moved) == (
        4096,
        4096,
        8192,
    )
    assert "8 blocks of 256 threads" in found.sentences[1]
    body = """%a = vector.load %m[%x, %c0] : memref<64x4xf32>, vector<4xf32> %e = vector.extract %a[0] : f32 from vector<4xf32>
%d = amdgpu.mfma 16x16x4 %e * %e + %a blgp = none : f32, f32, vector<4xf32> %f = vector.fma %d, %d, %a : vector<4xf32>
vector.store %f, %m[%x, %c0] : memref<64x4xf32>, vector<4xf32>"""
    work = show(kernel("%m: memref<64x4xf32>", body)).overview.work
    assert (work.matrix_operations, work.operations) == (2 * 16 * 16 * 4, 2 * 16 * 16 * 4 + 64 * 4 * 2)
    # Of 32 slots, blocks of 12 waves fill 24.
    assert "2 blocks of 768 threads, which is 6 of 8 waves" in show(kernel("", "", threads=768)).overview.sentences[1]


def test_a_fault_in_the_data_alone_does_not_stop_the_run(show):
    """The sample buffer holds zeros, so each thread would divide by zero."""
    body = """%v = memref.load %m[%x] : memref<64xi32>
    %q = arith.divsi %v, %v : i32
    memref.store %q, %m[%x] : memref<64xi32>"""
    work = show(kernel("%m: memref<64xi32>", body)).overview.work
    assert (work.global_bytes_read, work.global_bytes_written) == (64 * 4, 64 * 4)


@pytest.mark.parametrize(
    "trips",
    [
        """%stored = arith.addf %one, %two : f32
        memref.store %stored, %m[%x] : memref<64xf32>
        %three = memref.load %m[%x] : memref<64xf32>""",
        """%three = scf.for %i = %c0 to %c1 step %c1 iter_args(%so_far = %two) -> f32 {
          %next = arith.addf %so_far, %one : f32
          scf.yield %next : f32
        }
        memref.store %three, %m[%x] : memref<64xf32>""",
    ],
    ids=["through memory", "through a loop"],
)
def test_data_that_decides_the_trips_is_worked_out(show, trips):
    body = f"""%one = arith.constant 1.0 : f32 %two = arith.constant 2.0 : f32
    {trips}
    %count = arith.fptosi %three : f32 to i32
    %end = arith.index_cast %count : i32 to index
    scf.for %j = %c0 to %end step %c1 {{
      memref.store %one, %m[%x] : memref<64xf32>
    }}"""
    assert show(kernel("%m: memref<64xf32>", body)).overview.work.global_bytes_written == (1 + 3) * 64 * 4


def test_a_long_run_stops_at_its_budget_and_keeps_what_it_saw(show):
    body = """%many = arith.constant 1000000000 : index
scf.for %i = %c0 to %many step %c1 { %v = memref.load %m[%x, %c0] : memref<64x64xf32>
memref.store %v, %m[%x, %c1] : memref<64x64xf32> gpu.barrier }"""
    found = show(kernel("%m: memref<64x64xf32>", body), is_thorough=False)
    assert found.overview.work is None and "budget" in found.overview.sentences[0]
    assert len(remarks(found, "uncoalesced")) == 2


def test_a_launch_is_run_too(show):
    text = """func.func @f(%m: memref<64x64xf32>) { %c1 = arith.constant 1 : index %c64 = arith.constant 64 : index
gpu.launch blocks(%a, %b, %c) in (%d = %c64, %e = %c1, %f = %c1) threads(%x, %y, %z) in (%p = %c64, %q = %c1, %r = %c1) {
%v = memref.load %m[%x, %a] : memref<64x64xf32>
%w = arith.addf %v, %v : f32 memref.store %w, %m[%x, %a] : memref<64x64xf32>
gpu.terminator }
return }"""
    found = show(text)
    assert (found.overview.work.global_bytes_read, found.overview.work.operations) == (256, 64)
    assert len(remarks(found, "uncoalesced")) == 2


class RandomKernel:
    """Fills a tile row by row, and reads it in one to three random ways."""

    def __init__(self, seed):
        chance = random.Random(seed)
        self.target = chance.choice(list(TARGETS))
        self.element, size = chance.choice([("f32", 4), ("f16", 2)])
        self.columns = chance.choice([16, 32, 32, 36, 48, 64, 64])
        self.is_flat = chance.random() < 0.2
        self.alignments = {}
        widths = [each for each in (1, 2, 4, 8) if each * size <= 16 and not self.columns % each]
        self.written, self.reads = chance.choice(widths), []
        for _ in range(chance.randint(1, 3)):
            width, rows = chance.choice(widths), chance.choice([8, 16, 32, 64])
            column = (
                f"(x floordiv {rows} * {chance.choice([1, 3])} + {chance.randrange(4)}) mod {self.columns // width}"
            )
            # This is zero, which LLVM does not see.
            hidden = " + x mod 3 + (x + 1) mod 3 + (x + 2) mod 3 - 3" * (chance.random() < 0.3)
            self.reads.append((width, f"(x * {chance.choice([1, 1, 2])}) mod {rows}", f"{column} * {width}{hidden}"))
        # No swizzle of the indices suits a read of two rows, so these get a padding or nothing.
        self.reads_two_rows = not self.is_flat and chance.random() < 0.5
        self.swizzle = self.added = None

    def _access(self, name, row, column, operands):
        """Gives the ops that compute the indices, and those in brackets."""
        dimensions = ", ".join(each[1:] for each in operands)
        apply = f"affine.apply affine_map<({dimensions}) -> ({{}})>({', '.join(operands)})".format
        last = f"({row}) * {self.columns} + {column}" if self.is_flat else column
        text = f"%r{name} = {apply(row)} %p{name} = {apply(last)} "
        index, source = f"%p{name}", f"%p{name}" if self.is_flat else f"%r{name}"
        if self.swizzle:
            text += f"%m{name} = affine.apply affine_map<(i) -> ({self.swizzle})>({source}) "
            text, index = text + f"%s{name} = arith.xori {index}, %m{name} : index ", f"%s{name}"
        if self.added:
            text += f"%s{name} = affine.apply affine_map<(i) -> (i + {self.added})>({index}) "
            index = f"%s{name}"
        return text, f"[{index}]" if self.is_flat else f"[%r{name}, {index}]"

    def text(self):
        e, columns, w = self.element, self.columns, self.written
        tile = f"memref<{64 * columns * (3 if self.added else 2) // 2 if self.is_flat else f'64x{columns}'}x{e}, {LDS}>"
        given, results = f"memref<{64 * columns}x{e}>", f"memref<4x64x8x{e}>"
        first = f"((i * 64 + x) * {w})"
        indices, place = self._access("w", f"{first} floordiv {columns}", f"{first} mod {columns}", ["%i", "%x"])
        lines = [
            f"%trips = arith.constant {columns // w} : index scf.for %i = %c0 to %trips step %c1 {{ {indices}",
            f"%g = affine.apply affine_map<(i, x) -> ({first})>(%i, %x) %v = vector.load %in[%g] : {given}, vector<{w}x{e}>",
            f"vector.store %v, %t{place} @ : {tile}, vector<{w}x{e}>",
            "} gpu.barrier",
        ]
        for n, (width, row, column) in enumerate(self.reads):
            indices, place = self._access(n, row, column, ["%x"])
            lines += [
                f"{indices} %k{n} = arith.constant {n} : index",
                f"%v{n} = vector.load %t{place} @ : {tile}, vector<{width}x{e}>",
                f"vector.store %v{n}, %out[%k{n}, %x, %c0] : {results}, vector<{width}x{e}> gpu.barrier",
            ]
        if self.reads_two_rows:
            lines += [
                f"%two = vector.load %t[%c0, %c0] : {tile}, vector<2x1x{e}>",
                f"%flat = vector.shape_cast %two : vector<2x1x{e}> to vector<2x{e}> %c3 = arith.constant 3 : index",
                f"vector.store %flat, %out[%c3, %x, %c0] : {results}, vector<2x{e}>",
            ]
        body = "\n".join(line.replace("@", self.alignments.get(n, "")) for n, line in enumerate(lines, 4))
        return kernel(f"%in: {given}, %out: {results}", body, f"workgroup(%t: {tile})")

    def results(self, text):
        """The interpreter refuses undefined behaviour, races and broken promises of alignment."""
        dtype = {"f32": np.float32, "f16": np.float16}[self.element]
        given, out = np.random.default_rng(0).random(64 * self.columns).astype(dtype), np.zeros((4, 64, 8), dtype)
        loads(text).call("k", given, out, grid=[1], target=self.target)
        assert out.any()
        return out

    def follow(self, remark):
        """Does what the words say, and gives the kind of the advice and the new text."""
        if "padding its rows" in remark.message:
            return "padding", fixed(self.text(), remark.fix)
        formula = re.sub(r"row|index", "i", re.search("`(.*)`", remark.message)[1])
        formula = formula.replace("/", "floordiv").replace("%", "mod")
        kind = "swizzle" if "xoring" in remark.message else "added"
        setattr(self, kind, formula)
        return kind, self.text()


def widest_move(function, line):
    own = [each.mnemonic for each in function.instructions if each.line == line and each.mnemonic.startswith("ds_")]
    return max(int(re.search(r"_[bu](\d+)", each)[1]) for each in own)


def check_advice(show, seed):
    """Gives the kinds of advice that were followed."""
    case, followed = RandomKernel(seed), []
    before, expected = show(case.text(), case.target), case.results(case.text())
    for remark in remarks(before, "split-access"):
        if promise := re.search(r"`(\{alignment = (\d+)\})` says so", remark.message):
            case.alignments = dict.fromkeys(dict(remark.places), promise[1])
            assert np.array_equal(case.results(case.text()), expected), seed
            assert widest_move(show(case.text(), case.target), remark.line) == 8 * int(promise[2]), seed
            case.alignments, followed = {}, [*followed, "alignment"]
    for remark in remarks(before, "bank-conflict"):
        if figures := re.search(r"%t take ([\d,]+) passes, not ([\d,]+);.* makes that ([\d,]+)", remark.message):
            now, least, promised = (int(each.replace(",", "")) for each in figures.groups())
            kind, text = case.follow(remark)
            assert np.array_equal(case.results(text), expected), seed
            # The run counts anew, with the instructions that the back end now picks.
            wasted = sum(each.cost for each in remarks(show(text, case.target), "bank-conflict"))
            assert remark.cost == now - least and wasted <= promised - least < now - least, (seed, remark.message)
            followed.append(kind)
    return followed


def test_following_the_advice_keeps_the_results_and_gains_what_it_promised(show):
    followed = [kind for seed in range(20) for kind in check_advice(show, seed)]
    assert {"padding", "swizzle", "alignment"} <= set(followed)


def test_odd_rows_get_no_promise_of_alignment(show):
    tile = f"memref<64x18xf32, {LDS}>"
    body = f"""%g = vector.load %m[%x, %c0] : memref<64x4xf32>, vector<4xf32>
vector.store %g, %t[%x, %c0] : {tile}, vector<4xf32> gpu.barrier
%v = vector.load %t[%c1, %c0] : {tile}, vector<4xf32> vector.store %v, %m[%x, %c0] : memref<64x4xf32>, vector<4xf32>"""
    found = remarks(show(kernel("%m: memref<64x4xf32>", body, f"workgroup(%t: {tile})")), "split-access")
    assert found and all("rows of 72 bytes" in each.message and "alignment =" not in each.message for each in found)
