"""Each family of lanewise ops and reductions, against the scalar definitions, on seeded edge and random values.

The native engine repeats every run.
"""

import functools
import itertools
import math
import operator
import random
import re
from contextlib import nullcontext
from fractions import Fraction

import numpy as np
import pytest

from mlirvec.interpreter import MlirError, loads
from tests.support.engines import interpreter_only, refused_natively
from tests.support.scalar_reference import (
    FLOAT_OPS,
    FORMATS,
    INTEGER_BINARY,
    POISON,
    UNDEFINED,
    exactly,
    float_patterns,
    integer_patterns,
    signed,
)

pytestmark = pytest.mark.usefixtures("both_engines")

PIECE = 4
WIDTHS = [1, 3, 8, 13, 32, 47, 64, 65, 128]


def function(parameters, body, result):
    listed = ", ".join(f"%{name}: {type_}" for name, type_ in parameters.items())
    return functools.partial(
        loads(f"func.func @f({listed}) -> {result} {{\n{body}\nreturn %r : {result}\n}}").call, "f"
    )


def in_pieces(parameters, body, result, count):
    """The same function as a loop over `count` pieces of its vectors."""
    body, result, *types = (
        re.sub(r"vector<\d+x", f"vector<{PIECE}x", each) for each in (body, result, *parameters.values())
    )
    memrefs, out = (
        {name: f"memref<{count}x{t}>" for name, t in zip(parameters, types, strict=True)},
        f"memref<{count}x{result}>",
    )
    loaded = "\n".join(f"%{name} = affine.load %all_{name}[%i] : {memref}" for name, memref in memrefs.items())
    loop = f"""%out = memref.alloc() : {out}
    affine.for %i = 0 to {count} {{\n{loaded}\n{body}\naffine.store %r, %out[%i] : {out}\n}}
    %r = memref.cast %out : {out} to {out}"""
    return function({f"all_{name}": memref for name, memref in memrefs.items()}, loop, out)


def lanewise(parameters, body, result):
    """As `function`, for long vectors. LLVM needs seconds for one, so the engines are compared piece by piece."""

    def call(*arguments):
        count = -(-len(arguments[0]) // PIECE)
        places = np.arange(count * PIECE).reshape(count, PIECE) % len(arguments[0])
        pieces = ([[each[place] for place in row] for row in places] for each in arguments)
        looped = in_pieces(parameters, body, result, count)(*pieces)
        with interpreter_only():
            whole = function(parameters, body, result)(*arguments)
        assert str(looped.tolist()) == str(whole[places].tolist())
        return whole

    return call


def lanes(array, width):
    return [POISON if lane is None else int(lane) % (1 << width) for lane in np.ma.asarray(array).ravel().tolist()]


def wrapped(expected, width):
    return [lane if lane == POISON else lane % (1 << width) for lane in expected]


@pytest.mark.parametrize("width", WIDTHS)
@pytest.mark.parametrize("op", INTEGER_BINARY)
def test_integer_ops(op, width):
    expected = {pair: INTEGER_BINARY[op](*pair, width) for pair in itertools.product(integer_patterns(width), repeat=2)}
    defined = {pair: lane for pair, lane in expected.items() if lane != UNDEFINED}
    vector, scalar = f"vector<{len(defined)}xi{width}>", f"i{width}"
    on_vectors, on_scalars = (
        make({"a": t, "b": t}, f"%r = {op} : {t}", t) for make, t in ((lanewise, vector), (function, scalar))
    )
    assert lanes(on_vectors(*map(list, zip(*defined, strict=True))), width) == wrapped(defined.values(), width)
    for pair, lane in list(expected.items())[::7]:
        if lane == UNDEFINED:
            with pytest.raises(MlirError, match=r"divide"):
                on_scalars(*pair)
        else:
            assert lanes(on_scalars(*pair), width) == wrapped([lane], width)


@pytest.mark.parametrize("width", WIDTHS)
@pytest.mark.parametrize("predicate", ["eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge"])
def test_integer_comparisons(predicate, width):
    pairs = list(itertools.product(integer_patterns(width), repeat=2))
    t, read = f"vector<{len(pairs)}xi{width}>", (lambda n: signed(n, width)) if predicate[0] == "s" else int
    run = lanewise({"a": t, "b": t}, f"%r = arith.cmpi {predicate}, %a, %b : {t}", f"vector<{len(pairs)}xi1>")
    expected = [getattr(operator, predicate[-2:])(read(a), read(b)) for a, b in pairs]
    assert run(*map(list, zip(*pairs, strict=True))).tolist() == expected


@pytest.mark.parametrize("width", WIDTHS)
@pytest.mark.parametrize("op", ["mulsi", "mului", "addui"])
def test_the_second_result_of_extended_ops(op, width):
    t, second = f"i{width}", 1 if op == "addui" else width
    body = f"%low, %r = arith.{op}_extended %a, %b : {t}" + ", i1" * (op == "addui")
    run = function({"a": t, "b": t}, body, f"i{second}")
    for a, b in itertools.product(integer_patterns(width, 2), repeat=2):
        exact = {"mulsi": signed(a, width) * signed(b, width), "mului": a * b, "addui": a + b}[op]
        assert lanes(run(a, b), second) == wrapped([exact >> width], second)


@pytest.mark.parametrize(("narrow", "wide"), list(itertools.combinations(WIDTHS, 2)))
def test_integer_casts(narrow, wide):
    for op, source, result, read in [
        ("extsi", narrow, wide, signed),
        ("extui", narrow, wide, None),
        ("trunci", wide, narrow, None),
    ]:
        patterns = integer_patterns(source)
        a, r = (f"vector<{len(patterns)}xi{width}>" for width in (source, result))
        found = lanewise({"a": a}, f"%r = arith.{op} %a : {a} to {r}", r)(patterns)
        assert lanes(found, result) == wrapped([read(n, source) if read else n for n in patterns], result)


def texts(numbers):
    """So that NaN equals NaN, and -0 differs from 0."""
    return [repr(float(number)) for number in numbers]


@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.parametrize("op", FLOAT_OPS)
def test_float_ops(op, name):
    format_, generator = FORMATS[name], random.Random(op)
    numbers = [format_.decode(pattern) for pattern in float_patterns(format_)]
    triples = [(a, b, generator.choice(numbers)) for a, b in itertools.product(numbers, repeat=2)]
    # An addend that all but cancels the product shows whether the product was rounded.
    triples += [(a, b, -format_.round(exactly(a * b))) for a, b, _ in triples[::3]]
    triples = [triple for triple in triples if format_.specials != "none" or not math.isnan(FLOAT_OPS[op](*triple))]
    t = f"vector<{len(triples)}x{name}>"
    found = lanewise(dict.fromkeys("abc", t), f"%r = {op} : {t}", t)(*np.array(triples).T)
    assert texts(found) == texts(format_.round(FLOAT_OPS[op](*triple)) for triple in triples)


@pytest.mark.parametrize("name", list(FORMATS)[1:])
@pytest.mark.parametrize("mode", ["to_nearest_even", "downward", "upward", "toward_zero", "to_nearest_away"])
def test_rounding_modes(mode, name):
    format_ = FORMATS[name]
    steps = [(format_.decode(pattern), format_.decode(pattern ^ 1)) for pattern in float_patterns(format_)]
    halves = [(a + b) / 2 for a, b in steps if math.isfinite(a + b)]
    numbers = [half * factor for half in halves for factor in (1, 1 + 2**-50, 1 - 2**-50)] + [
        1e300,
        -1e300,
        -math.inf,
        -0.0,
    ]
    a, r = f"vector<{len(numbers)}xf64>", f"vector<{len(numbers)}x{name}>"
    found = lanewise({"a": a}, f"%r = arith.truncf %a {mode} : {a} to {r}", r)(np.array(numbers))
    assert texts(found) == texts(format_.round(exactly(number), mode) for number in numbers)


@pytest.mark.parametrize("name", FORMATS)
def test_bit_patterns_of_floats(name):
    format_ = FORMATS[name]
    patterns = float_patterns(format_)
    a, r = f"vector<{len(patterns)}xi{format_.width}>", f"vector<{len(patterns)}x{name}>"
    found = lanewise({"a": a}, f"%r = arith.bitcast %a : {a} to {r}", r)(patterns)
    assert texts(found) == texts(map(format_.decode, patterns))


@pytest.mark.parametrize("name", ["f64", "f32", "bf16", "f16", "f8E5M2"])
@pytest.mark.parametrize("width", [1, 8, 32, 64, 128])
@pytest.mark.parametrize("sign", "su")
def test_casts_between_integers_and_floats(sign, width, name):
    format_, read = FORMATS[name], (lambda n: signed(n, width)) if sign == "s" else int
    # Just above a tie: rounding twice would lose the last bit.
    ties = [(1 << (width - 2)) + (1 << max(width - 3 - format_.fraction_bits, 0)) + 1] if width > 8 else []
    patterns = integer_patterns(width) + ties
    a, r = f"vector<{len(patterns)}xi{width}>", f"vector<{len(patterns)}x{name}>"
    convert = lanewise({"a": a}, f"%r = arith.{sign}itofp %a : {a} to {r}", r)
    with refused_natively("a conversion from i128") if width == 128 and format_.width < 32 else nullcontext():
        found = convert(patterns)
    floats = [format_.round(Fraction(read(pattern)) or 0.0) for pattern in patterns]
    assert texts(found) == texts(floats)

    floats += [format_.decode(pattern) for pattern in float_patterns(format_)]
    a, r = f"vector<{len(floats)}x{name}>", f"vector<{len(floats)}xi{width}>"
    found = lanewise({"a": a}, f"%r = arith.fpto{sign}i %a : {a} to {r}", r)(np.array(floats))
    fits = [math.isfinite(x) and read(int(x) % (1 << width)) == int(x) for x in floats]
    assert lanes(found, width) == wrapped([int(x) if ok else POISON for x, ok in zip(floats, fits, strict=True)], width)


@pytest.mark.parametrize(
    "predicate",
    ["false", "oeq", "ogt", "oge", "olt", "ole", "one", "ord", "ueq", "ugt", "uge", "ult", "ule", "une", "uno", "true"],
)
def test_float_comparisons(predicate):
    pairs = list(itertools.product([0.0, -0.0, 1.0, -math.inf, math.nan], repeat=2))
    t = f"vector<{len(pairs)}xbf16>"
    found = lanewise({"a": t, "b": t}, f"%r = arith.cmpf {predicate}, %a, %b : {t}", "vector<25xi1>")(
        *np.array(pairs).T
    )

    def holds(a, b):
        unordered = math.isnan(a) or math.isnan(b)
        special = {"false": False, "true": True, "ord": not unordered, "uno": unordered}
        if predicate in special:
            return special[predicate]
        return predicate[0] == "u" if unordered else getattr(operator, predicate[1:])(a, b)

    assert found.tolist() == [holds(a, b) for a, b in pairs]


LIBM = "acos acosh asin asinh atan atanh cbrt ceil cos cosh erf erfc exp exp2 expm1 floor log log10 log1p log2 sin sinh"
MATH = {name: getattr(math, name) for name in f"{LIBM} sqrt tan tanh trunc".split()}
MATH |= {"rsqrt": lambda x: x**-0.5, "roundeven": round, "round": lambda x: math.floor(x + 0.5)}


@pytest.mark.parametrize("name", MATH)
def test_math_functions(name):
    inputs = [1.5, 2.5, 7.25] if name == "acosh" else [0.125, 0.5, 0.875] + [2.5] * (name[0] != "a")
    t = f"vector<{len(inputs)}xf32>"
    found = function({"a": t}, f"%r = math.{name} %a : {t}", t)(inputs)
    assert texts(found) == texts(FORMATS["f32"].round(exactly(float(MATH[name](x)))) for x in inputs)


@pytest.mark.parametrize("width", [1, 5, 8, 64, 100])
@pytest.mark.parametrize("kind", ["add", "mul", "and", "or", "xor", "minui", "maxui", "minsi", "maxsi"])
def test_masked_integer_reductions_and_scans(kind, width):
    def combine(a, b):
        return INTEGER_BINARY[f"arith.{kind}{'' if len(kind) == 5 else 'i'} %a, %b"](a, b, width) % (1 << width)

    generator = random.Random(kind)
    terms, mask = generator.choices(integer_patterns(width), k=7), [True, False, True, True, False, True, True]
    t, e = f"vector<7xi{width}>", f"i{width}"
    body = f"%r = vector.mask %m {{ vector.reduction <{kind}>, %a : {t} into {e} }} : vector<7xi1> -> {e}"
    found = function({"a": t, "m": "vector<7xi1>"}, body, e)(terms, mask)
    assert lanes(found, width) == [functools.reduce(combine, itertools.compress(terms, mask))]
    body = f"%r, %last = vector.scan <{kind}>, %a, %s {{inclusive = false, reduction_dim = 0}} : {t}, vector<{e}>"
    found = function({"a": t, "s": f"vector<{e}>"}, body, t)(terms, 1)
    assert lanes(found, width) == list(itertools.accumulate([1, *terms[:-1]], combine))


@pytest.mark.parametrize("name", ["f32", "f16", "bf16"])
@pytest.mark.parametrize("kind", ["add", "mul", "maximumf", "minimumf", "maxnumf", "minnumf"])
def test_float_reductions_go_from_first_to_last(kind, name):
    format_, generator = FORMATS[name], random.Random(kind)
    op = FLOAT_OPS[f"arith.{kind.removesuffix('f')}f %a, %b"]
    start, *terms = (format_.round(Fraction(-generator.uniform(0.7, 1.4))) for _ in range(41))
    mask = [generator.random() < 0.8 for _ in terms]
    t = f"vector<40x{name}>"
    body = f"%r = vector.mask %m {{ vector.reduction <{kind}>, %a, %s : {t} into {name} }} : vector<40xi1> -> {name}"
    found = function({"a": t, "s": name, "m": "vector<40xi1>"}, body, name)(terms, start, mask)
    assert float(found) == functools.reduce(
        lambda a, b: format_.round(op(a, b, 0)), itertools.compress(terms, mask), start
    )


@pytest.mark.parametrize(("source", "result"), list(itertools.permutations([1, 2, 4, 6, 24, 96], 2)))
def test_vector_bitcast_is_little_endian(source, result):
    whole = random.Random(source).getrandbits(96)
    a, r = f"vector<{96 // source}xi{source}>", f"vector<{96 // result}xi{result}>"
    given, expected = (
        [whole >> shift & (1 << width) - 1 for shift in range(0, 96, width)] for width in (source, result)
    )
    cast = function({"a": a}, f"%r = vector.bitcast %a : {a} to {r}", r)
    assert lanes(cast(given), result) == expected
