"""Short ways to run statements on the threads of a launch."""

import json
import re

import numpy as np

from mlirvec.interpreter import loads


def launch(body, threads=64, blocks=1, parameters="", clauses="", outside="", first=""):
    """A @main whose threads run the body. In it, %t is the thread's number and %id is that as an i32. %c7 is that
    index, %i7 that i32 and %f7 that f32. `first` runs on the host."""
    sizes = [(*np.atleast_1d(each).tolist(), 1, 1)[:3] for each in (blocks, threads)]
    grid, block = (
        ", ".join(f"%{name}{axis} = %c{size}" for axis, size in zip("xyz", each, strict=True))
        for name, each in zip("gs", sizes, strict=True)
    )
    text = f"""{first}
gpu.launch blocks(%bx, %by, %bz) in ({grid}) threads(%t, %ty, %tz) in ({block}) {clauses} {{
%id = arith.index_cast %t : index to i32
{body}
gpu.terminator
}}""".replace(" ; ", "\n")
    types = {"c": " : index", "i": " : i32", "f": ".0 : f32"}
    constants = "".join(
        f"%{kind}{n} = arith.constant {n}{types[kind]}\n"
        for kind, n in sorted(set(re.findall(r"%([cif])(\d+)\b", text)))
    )
    return f"{outside}\nfunc.func @main({parameters}) {{\n{constants}{text}\nreturn\n}}\n"


def by_thread(body, threads=64, target="gfx942", type_="i32", **options):
    """The %r of each thread, with None for poison."""
    memref = f"memref<{threads}x{type_}>"
    text = launch(
        f"{body} ; memref.store %r, %out[%t] : {memref}", threads, first=f"%out = memref.alloc() : {memref}", **options
    )
    text = text.replace("@main()", f"@main() -> {memref}").replace("\nreturn\n}\n", f"\nreturn %out : {memref}\n}}\n")
    return loads(text).call("main", target=target).tolist()


def below(limit, statements):
    """The first lanes run the statements, which define %v. The %r of the others is -1."""
    return f"%in = arith.cmpi ult, %t, %c{limit} : index ; %none = arith.constant -1 : i32 ; %r = scf.if %in -> i32 {{ ; {statements} ; scf.yield %v : i32 ; }} else {{ ; scf.yield %none : i32 ; }}"


def holder(element, length):
    return element if length == 1 else f"vector<{length}x{element}>"


def matrix_op(instruction, attributes="", blgp="none"):
    """The op that stands for a dense instruction, from %a, %b and %acc; and the types of those."""
    each = instruction
    types = [
        holder(element, layout.length)
        for element, layout in zip((each.lhs, each.rhs, each.acc), each.layouts.values(), strict=True)
    ]
    entries = (
        [f"blocks = {each.blocks} : i32"] * (each.blocks > 1)
        + ["reducePrecision"] * each.drops_precision
        + [attributes] * bool(attributes)
    )
    name, tail = ("wmma", "") if each.is_wmma else ("mfma", f"blgp = {blgp}")
    if each.is_sparse:
        types.append("vector<4xi8>" if each.a.bits == 16 else "vector<2xi16>")
        return (
            f"amdgpu.sparse_mfma {each.m}x{each.n}x{each.k} %a * %b + %acc sparse(%s : {types[3]}) {{{attributes}}} : {', '.join(types[:3])}",
            types,
        )
    return (
        f"amdgpu.{name} {each.m}x{each.n}x{each.k} %a * %b + %acc {{{', '.join(entries)}}} {tail} : {', '.join(types)}",
        types,
    )


def across_wave(op, types, fragments, target, names=("a", "b", "acc", "s", "u")):
    """Each lane gives the op its row of each array. Gives the results by lane."""
    lanes = len(fragments[0])
    memrefs = [f"memref<{lanes}x{type_}>" for type_ in types]
    loads_ = " ; ".join(
        f"%{name} = memref.load %m{name}[%t] : {memref}" for name, memref in zip(names, memrefs, strict=False)
    )
    parameters = ", ".join(f"%m{name}: {memref}" for name, memref in zip(names, memrefs, strict=False))
    text = launch(f"{loads_} ; %d = {op} ; memref.store %d, %macc[%t] : {memrefs[2]}", lanes, parameters=parameters)
    text = text.replace(") {\n", f") -> {memrefs[2]} {{\n", 1).replace("\nreturn\n", f"\nreturn %macc : {memrefs[2]}\n")
    arrays = [np.array(each if "vector" in type_ else each[:, 0]) for each, type_ in zip(fragments, types, strict=True)]
    return loads(text).call("main", *arrays, target=target).reshape(lanes, -1)


def contract(lhs, rhs, acc, maps="mk kn mn", extra="", operands="%a, %b, %c"):
    loops = list(dict.fromkeys(maps.replace(" ", "")))
    indexing = ", ".join(f"affine_map<({', '.join(loops)}) -> ({', '.join(each)})>" for each in maps.split(" "))
    iterators = json.dumps(["parallel" if loop in maps.split(" ")[2] else "reduction" for loop in loops])
    return f"%d = vector.contract {{indexing_maps = [{indexing}], iterator_types = {iterators}{extra}}} {operands} : vector<{lhs}>, vector<{rhs}> into vector<{acc}>"


def function_of(op, types, name="f"):
    parameters = ", ".join(f"%{name}: {type_}" for name, type_ in zip(("a", "b", "acc", "s"), types, strict=False))
    return f"func.func @{name}({parameters}) -> {types[2]} {{\n%d = {op}\nreturn %d : {types[2]}\n}}\n"
