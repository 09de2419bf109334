"""Texts that are very deep or very large."""

import random
from collections.abc import Callable

WEIGHTS = 50_000_000
"""The bytes of a constant's text."""


def main_of(body: str, before: str = "") -> str:
    return f"{before}\nfunc.func @main() {{\n{body}\nreturn\n}}\n"


def with_weights(literal: str, type_: str, after: str = "") -> str:
    element, rank = type_.rpartition("x")[2], type_.count("x")
    body = f"""%w = memref.get_global @w : memref<{type_}>
%i = arith.constant 1 : index
%x = memref.load %w[{", ".join(["%i"] * rank)}] : memref<{type_}>
vector.print %x : {element}"""
    return main_of(body, f'memref.global "private" constant @w : memref<{type_}> = {literal}') + after


def hex_digits() -> str:
    return random.Random(0).randbytes(WEIGHTS // 2).hex()


def decimals(number: Callable[[random.Random], str], element: str) -> str:
    chance = random.Random(0)
    row = f"[{', '.join(number(chance) for _ in range(1000))}]"
    rows = WEIGHTS // (len(row) + 2)
    return with_weights(f"dense<[{', '.join([row] * rows)}]>", f"{rows}x1000x{element}")


def tensor_weights(damage: str = "") -> str:
    type_ = f"tensor<{WEIGHTS // 8}xf32>"
    body = f"""%w = arith.constant dense<"0x{hex_digits()}"> {damage}: {type_}
%i = arith.constant 1 : index
%x = tensor.extract %w[%i] : {type_}
vector.print %x : f32"""
    return main_of(body)


def resource_weights() -> str:
    data = f'{{-#\n dialect_resources: {{ builtin: {{ w: "0x04000000{hex_digits()}" }} }}\n#-}}\n'
    return with_weights("dense_resource<w>", f"{WEIGHTS // 8}xf32", data)


def chain(first: str, step: str, length: int) -> str:
    return "\n".join([first, *(step.format(new=number + 1, old=number) for number in range(length))])


def nested(opening: str, inner: str, closing: str, depth: int) -> str:
    return opening * depth + inner + closing * depth


def using(type_: str, before: str = "") -> str:
    return main_of(f"%a = ub.poison : {type_}\n%b = arith.addf %a, %a : f32", before)


def with_attribute(attribute: str, before: str = "") -> str:
    type_ = f"tensor<1xf32, {attribute}>"
    return using(type_, before) + f"func.func @f(%a: {type_}) -> {type_} {{\nreturn %a : {type_}\n}}"


def applying(expression: str) -> str:
    return f"%a = affine.apply affine_map<(d0) -> ({expression})>(%i)\nvector.print %a : index\n"


CONSTANTS = "%c = arith.constant true\n%i = arith.constant 1 : index\n%n = arith.constant 2 : index\n"
LOOP = "scf.for %j{} = %i to %n step %i {{\n"
DEEP: dict[str, Callable[[int], str]] = {
    "ifs": lambda n: main_of(CONSTANTS + nested("scf.if %c {\n", applying("d0" + " + d0" * min(n, 190)), "}\n", n)),
    "loops": lambda n: main_of(CONSTANTS + "".join(map(LOOP.format, range(n))) + applying("d0") + "}\n" * n),
    "modules": lambda n: nested("module {\n", main_of(""), "}\n", n),
    "foreign regions": lambda n: main_of(nested("my.op {\n", "", "}\n", n)),
    "foreign brackets": lambda n: main_of("my.op " + nested("(", "", ")", n)),
    "unclosed regions": lambda n: main_of(CONSTANTS + "scf.if %c {\n" * n),
    "tuples": lambda n: using(nested("tuple<", "f32", ">", n)),
    "function types": lambda n: using(nested("(", "f32", ") -> f32", n)),
    "structs": lambda n: using(nested("!spirv.struct<(", "f32", ")>", n)),
    "arrays": lambda n: with_attribute(nested("[", "1", "]", n)),
    "dictionaries": lambda n: with_attribute(nested("{a = ", "1", "}", n)),
    "locations": lambda n: main_of("%a = arith.constant 1 : i8 loc(" + nested('"a"(', "unknown", ")", n) + ")"),
    "dimensions": lambda n: main_of(
        f"%a = arith.constant dense<{nested('[', '1', ']', n)}> : vector<{'1x' * n}i8>\n"
        f"vector.print %a : vector<{'1x' * n}i8>"
    ),
    "sums": lambda n: main_of(CONSTANTS + applying("d0" + " + d0" * n)),
    "remainders": lambda n: main_of(CONSTANTS + applying("d0" + " mod 7" * n)),
    "negations": lambda n: main_of(CONSTANTS + applying("-" * n + "d0")),
    "type aliases": lambda n: using(f"!t{n}", chain("!t0 = f32", "!t{new} = tuple<!t{old}>", n)),
    "attribute aliases": lambda n: with_attribute(f"#a{n}", chain("#a0 = 1", "#a{new} = [#a{old}]", n)),
    "doubling types": lambda n: using(f"!t{n}", chain("!t0 = f32", "!t{new} = tuple<!t{old}, !t{old}>", n)),
    "doubling attributes": lambda n: with_attribute(f"#a{n}", chain("#a0 = 1", "#a{new} = [#a{old}, #a{old}]", n)),
}
SPLAT = "%a = arith.constant dense<1> : {0}\n%b = arith.addi %a, %a : {0}\nvector.print %b : {0}"
MATMUL = "%a = arith.constant dense<1.0> : {0}\n%b = linalg.matmul ins(%a, %a : {0}, {0}) outs(%a : {0}) -> {0}"
LARGE: dict[str, Callable[[], str]] = {
    "hex global": lambda: with_weights(f'dense<"0x{hex_digits()}">', f"{WEIGHTS // 8}xf32"),
    "hex tensor": tensor_weights,
    "hex with a syntax error": lambda: tensor_weights(","),
    "resource": resource_weights,
    "decimal f32": lambda: decimals(lambda chance: f"{chance.uniform(-1, 1):e}", "f32"),
    "decimal bf16": lambda: decimals(lambda chance: f"{chance.uniform(-1, 1):e}", "bf16"),
    "decimal i8": lambda: decimals(lambda chance: str(chance.randrange(-128, 128)), "i8"),
    "huge vector": lambda: main_of(SPLAT.format(f"vector<{1 << 40}xi32>")),
    "huge integer": lambda: main_of(SPLAT.format("vector<100000xi16777215>")),
    "huge matmul": lambda: main_of(MATMUL.format("tensor<1024x1024xf32>")),
    "huge buffer": lambda: main_of(f"%m = memref.alloc() : memref<{1 << 50}xf32>"),
    "endless calls": lambda: main_of("call @main() : () -> ()"),
    "chain of values": lambda: main_of(
        chain(
            "%m = memref.alloca() : memref<4xf32>\n%v0 = arith.constant 0 : index",
            "%v{new} = arith.addi %v{old}, %v{old} : index",
            3000,
        )
        + "\n%x = memref.load %m[%v3000] : memref<4xf32>\nvector.print %x : f32"
    ),
    "chain of blocks": lambda: main_of(chain("", "cf.br ^b{new}\n^b{new}:", 3000)),
    "chain of calls": lambda: main_of(
        "call @f900() : () -> ()",
        chain(
            "func.func private @f0() { return }",
            "func.func private @f{new}() {{\ncall @f{old}() : () -> ()\nreturn\n}}",
            900,
        ),
    ),
    "one line": lambda: main_of(
        chain("%v0 = arith.constant 0 : i8", "%v{new} = arith.addi %v{old}, %v0 : i8", 10_000)
    ).replace("\n", " "),
    "noise": lambda: random.Random(0).randbytes(1_000_000).decode("latin-1"),
    "prose": lambda: "It's not MLIR, (at all): just words, 1 by 1.\n" * 25_000,
    "spare braces": lambda: main_of("") + "}\n" * 20_000,
}
