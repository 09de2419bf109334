"""Arguments as people bring them: pasted from some output, or in a file."""

import io
import tracemalloc

import ml_dtypes
import numpy as np
import pytest

from mlirvec.dialects import read_to_run
from mlirvec.interpreter import loads
from mlirvec.interpreter.core.memory import contents
from mlirvec.interpreter.core.settings import RunSettings
from mlirvec.interpreter.entry import find_entries
from mlirvec.interpreter.io.arguments import load_argument, parse_argument
from mlirvec.interpreter.io.printing import show
from mlirvec.numerics.faults import LimitReached
from mlirvec.syntax.source import Source


def reader(type_, read=load_argument, **settings):
    """Gives a function from a text to the argument, and the argument's type."""
    entry = find_entries(read_to_run(Source(f"func.func @f(%a: {type_}) {{\n return\n}}".encode())), "f")[0]
    site, parameter = entry.start(RunSettings(**settings), str), entry.parameters[0]
    return lambda text: read(site, text, parameter.type), parameter.type


def shown(type_, text):
    read, type_ = reader(type_)
    return show(read(text), type_)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.mark.parametrize(
    "element", ["i1", "i4", "i8", "ui8", "i64", "ui64", "index", "i200", "f16", "bf16", "tf32", "f32", "f64", "f8E5M2", "f4E2M1FN"]
)  # fmt: skip
def test_what_is_printed_reads_back(element):
    shapes = ["{}", "vector<{}>", "vector<1x{}>", "vector<2x[3]x{}>", "memref<{}>", "memref<2xvector<2x{}>>"]
    shapes += ["tensor<{}>", "tensor<2x1x3x{}>", "tensor<0x3x{}>", "memref<2x0x{}>", "memref<2x{}, strided<[3]>>"]
    for shape in shapes:
        read, type_ = reader(shape.format(element))
        value = read("random:1" if element != "index" else "-1")
        for label in ("", "%a = "):
            assert show(read(label + show(value, type_)), type_) == show(value, type_)
        again = contents(read(show(value, type_, as_hex=True)))
        assert np.array_equal(again.data, contents(value).data)


@pytest.mark.parametrize(
    ("type_", "text", "expected"),
    [
        ("vector<6xf32>", "( -0, Inf, -nan, +1, 1E+06, -Infinity )", "( -0, inf, -nan, 1, 1e+06, -inf )"),
        ("vector<2xbf16>", "[-nan -0]", "( -nan, -0 )"),
        ("vector<2xi1>", "[ True False]", "( 1, 0 )"),
        ("tensor<?x?xf32>", "[[1.  2.5]\n [3.  4. ]]", "( ( 1, 2.5 ), ( 3, 4 ) )"),
        ("vector<2xf32>", "array([1., 2.], dtype=float32)", "( 1, 2 )"),
        ("vector<1xi8>", "(1,)", "( 1 )"),
        ("vector<2xi8>", "( poison, 2 )", "( poison, 2 )"),
        ("vector<2xf32>", '[null, "-inf"]', "( poison, -inf )"),
        ("i32", "0xf32", "3890"),
        ("i8", "\N{MINUS SIGN}3", "-3"),
        ("memref<*xi32>", "Unranked Memref base@ = 0x1 rank = 2 offset = 0 sizes = [2, 1] strides = [1, 1] data = \n[[1], \n [2]]", "( ( 1 ), ( 2 ) )"),
        ("tensor<?x?xf32>", "2x2xf32=[1 2][3 4]", "( ( 1, 2 ), ( 3, 4 ) )"),
        ("tensor<?xi32>", "3xui8=1,2,255", "( 1, 2, 255 )"),
        ("tensor<?xbf16>", "2xbf16=1.5", "( 1.5, 1.5 )"),
        ("memref<?xi8>", "2xi8", "( 0, 0 )"),
        ("f32", "f32=2.5", "2.5"),
        ("!llvm.ptr", "2xf16=1 2", "( 1, 2 )"),
    ],
)  # fmt: skip
def test_spellings(type_, text, expected):
    assert shown(type_, text) == expected


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("[1 2 ... 9]", "abridged"), ("[[0, 1, …]]", "abridged"), ("[1,5 2,5]", "both commas and spaces"),
        ("1,5", "a fraction a point"), ("(1, 2]", "closes nothing"), ("(", "needs quotes"), ("[1,,2]", "comma"),
        ("[1; 2]", "'1;' is no number"), ("3xf32=1 2", "2 elements, but 3xf32 needs 3"), ("0x100000000", "does not fit"),
        ("[[1], []]", "equal length"), ("[[], 1]", "equal length"), ("", "empty"), ("1_0", "none of"),
    ],
)  # fmt: skip
def test_a_text_that_is_refused(text, words):
    with pytest.raises(ValueError, match=words):
        shown("tensor<?xf32>", text)


def test_python_takes_printed_values_and_bare_bytes():
    module = loads("func.func @f(%a: vector<2xbf16>) -> vector<2xbf16> {\n return %a : vector<2xbf16>\n}")
    assert module.call("f", "( 1.5, -2 )").tolist() == [1.5, -2]
    assert module.call("f", np.frombuffer(b"\xc0\x3f\x00\xc0", "V2")).tolist() == [1.5, -2]


@pytest.mark.parametrize(
    ("dtype", "elements"),
    [("bfloat16", "bf16 f32"), ("float8_e5m2", "f8E5M2 f16"), ("float8_e4m3fn", "f8E4M3FN"), ("float8_e4m3fnuz", "f8E4M3FNUZ")],
)  # fmt: skip
def test_small_floats_as_ml_dtypes_saves_them(folder, dtype, elements):
    np.save("a.npy", np.array([[1.5, 3], [-2, 4]], getattr(ml_dtypes, dtype)).T)
    for element in elements.split():
        assert shown(f"memref<2x2x{element}>", "@a.npy") == "( ( 1.5, -2 ), ( 3, 4 ) )"


def test_raw_bytes_and_archives(folder):
    (folder / "a.bin").write_bytes(bytes([1, 0, 2, 0, 3, 0, 255, 255]))
    assert shown("tensor<?x2xi16>", "@a.bin") == shown("tensor<?x?xi32>", "2x2xi16=@a.bin") == "( ( 1, 2 ), ( 3, -1 ) )"
    np.savez("r.npz", x=np.array([1, 2], ">i4"), x_poison=[False, True], wide=[str(2**70)])
    assert shown("vector<2xi8>", "@r.npz:x") == "( 1, poison )"
    assert shown("tensor<1xi80>", "@r.npz:wide") == f"( {2**70} )"


@pytest.mark.parametrize(
    ("type_", "text", "words"),
    [
        ("tensor<3xi16>", "@a.bin", "has 8 bytes, but its i16 elements need 6"),
        ("tensor<?x?xi16>", "@a.bin", "2x3xi16=@a.bin"),
        ("tensor<?xi4>", "@a.bin", "packed"),
        ("tensor<?xf32>", "@fp8.npy", "bare bytes"),
        ("tensor<?xf32>", "@cut.npy", "cut off after 31 of 32 bytes"),
        ("tensor<?xf32>", "@a.csv", "no .npy file"),
        ("tensor<?xf32>", "@r.npz", "holds x, y; name one"),
    ],
)
def test_a_file_that_is_refused(folder, type_, text, words):
    (folder / "a.bin").write_bytes(bytes(8))
    (folder / "a.csv").write_text("1,2,3,4\n")
    np.save("fp8.npy", np.ones(2, ml_dtypes.float8_e4m3fn))
    np.save(whole := io.BytesIO(), np.ones(4))
    (folder / "cut.npy").write_bytes(whole.getvalue()[:-1])
    np.savez("r.npz", x=[1], y=[2])
    with pytest.raises(ValueError, match=words):
        shown(type_, text)


@pytest.mark.parametrize("text", ["@a.bin", "1xi8=@a.bin", " 1xi8 = @a.bin"])
def test_a_comment_reads_no_file(folder, text):
    (folder / "a.bin").write_bytes(b"1")
    with pytest.raises(ValueError, match="cannot name a file"):
        reader("tensor<1xi8>", parse_argument)[0](text)


@pytest.mark.parametrize("text", ["random:1", "iota", "1", "dense<1>", "999999xi8=1", "@huge.npy"])
def test_the_memory_limit_comes_before_the_allocation(folder, text):
    with open("huge.npy", "wb") as file:
        np.lib.format.write_array_header_1_0(file, {"descr": "<f8", "fortran_order": False, "shape": (2**40,)})
    with pytest.raises(LimitReached):
        reader("tensor<999999xi64>", max_memory=1 << 20)[0](text)


@pytest.mark.parametrize(("element", "text"), [("i64", "random:1"), ("bf16", "random:1"), ("f16", "iota"), ("i8", "7")])
def test_a_large_argument_takes_little_more_than_its_own_memory(element, text):
    read, _ = reader(f"memref<1024x512x{element}>")
    tracemalloc.start()
    try:
        own = read(text).buffer.data.nbytes
        # The value, the buffer and its marks.
        assert tracemalloc.get_traced_memory()[1] < 3 * own + (4 << 20)
    finally:
        tracemalloc.stop()


def test_slabs_do_not_show_in_a_value():
    bits = np.random.default_rng(5).integers(0, 2, (40_001, 3), np.uint8)
    assert np.array_equal(reader("tensor<40001xi3>")[0]("random:5").data, bits @ [1, 2, -4])
    filled = contents(reader("memref<200x100xvector<2xi32>, strided<[1, 200]>>")[0]("iota"))
    assert np.array_equal(filled.data, np.arange(40_000).reshape(200, 100, 2))
