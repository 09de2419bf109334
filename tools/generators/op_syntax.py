"""Makes mlirvec/ide/completion/op_syntax.py: how each op is written, from its rule in the grammar and its row.

mlirvec/ide/completion/templates.py explains the notation.
"""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from generators.examples import with_sound_examples
from mlirvec.dialects import ROWS
from mlirvec.dialects.foreign import current_rows
from mlirvec.ir.reading.types import Aliases
from mlirvec.ir.schema.rows import FUNCTIONAL, REQUIRED, Group, Property, Row
from mlirvec.syntax.parser import child, parse, parts

Rule = dict[str, Any]

_GRAMMAR = Path(__file__).resolve().parents[2] / "grammar/src/grammar.json"
_MAP = "affine_map<(d0) -> (d0)>"
_TYPES = (
    "vector<4xf32>", "vector<4xi32>", "vector<4xi1>", "vector<[4]xf32>", "memref<?xf32>", "memref<4xf32>",
    "memref<?xi8>", "memref<1xindex>", "tensor<4xf32>", "tensor<1xindex>", "f32", "i32", "index", "(f32) -> f32",
)  # fmt: skip
_ATTRIBUTES = ("0", "1", "0 : i32", "1 : i32", "16 : i32", "[1]", "true", '"name"', _MAP, f"[{_MAP}]")
_INTEGERS = ("0", "1", "4", "16", "32")
_LEAVES = {
    "symbol_name": "@name", "symbol_reference": "@name", "block_label": "^label", "string_literal": '"text"',
    "_constant_value": "0.0 : f32", "affine_map": _MAP, "_attribute": "0", "boolean_literal": "true", "bare_id": "name",
    "matrix_shape": "16x16x16", "dimension": "4x", "float_literal": "0.0",
}  # fmt: skip
_TYPE_RULES = ("_type", "_types", "_result_types", "_single_result_type", "_function_results")
_SPACE_TO_DROP = re.compile(
    r" (?=~|[,\])>])|(?<=[\[(<]) |(?<=[a-z]) (?=<)|(?<=[a-z]`)(?<!%rhs`)(?<!%acc`) (?=\[)"
    r"|(?:(?<=@name`)|(?<=%callee`)|(?<=_args)|(?<=ins)|(?<=outs)) (?=\()"
)
_ENTRIES = {"reassociation": "[0, 1]", "sizes": "4", "strides": "1", "basis": "4", "upper": "4", "permutation": "1, 0"}
_USUAL = ("ins", "outs")
_FRAGMENTS = "`type(lhs)|vector<4xf16>`, `type(rhs)|vector<4xf16>`, `type(acc)|vector<4xf32>`"
_PRODUCT = " `shape|16x16x16` `%lhs|%lhs` * `%rhs|%rhs` + `%acc|%acc`"
_MATMUL = "[affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (k, n)>, affine_map<(m, n, k) -> (m, n)>]"
_TILES = " inner_dims_pos = [`inner_dims_pos...|0`] inner_tiles = [`sizes...|4`] into `%destination|%destination`"
_IRREGULAR = {
    "amdgpu.mfma": f"{_PRODUCT} blgp = `blgp|none` : {_FRAGMENTS}",
    "amdgpu.wmma": f"{_PRODUCT} : {_FRAGMENTS.replace('<4x', '<8x')}",
    "amdgpu.raw_buffer_load": " `%base|%base`[`%indices...|%indices`]~ sgprOffset `%offset|%offset`~"
    " : `type(base)|memref<?xf32>`, `type(indices)...|i32` -> `type(result)|f32`",
    "gpu.barrier": "",
    "gpu.launch": " blocks(`%block_ids...|%bx, %by, %bz`) in (`grid sizes...|%gx = %c1, %gy = %c1, %gz = %c1`)"
    " threads(`%thread_ids...|%tx, %ty, %tz`) in (`block sizes...|%sx = %c64, %sy = %c1, %sz = %c1`) {`body|`}",
    "linalg.generic": ' {indexing_maps = `indexing_maps|[#map, #map]`, iterator_types = `iterator_types|["parallel"]`}'
    " ins(`%ins...|%ins` : `type(ins)...|memref<?xf32>`) outs(`%outs...|%outs` : `type(outs)...|memref<?xf32>`)"
    " {`body|`}~ -> `type(results)...|tensor<4xf32>`~",
    "linalg.pack": f" `%source|%source`~ padding_value(`%padding|%padding` : `type(padding)|f32`)~{_TILES}"
    " : `type(source)|tensor<8xf32>` -> `type(destination)|tensor<2x4xf32>`",
    "linalg.softmax": " dimension(`dimension|0`) ins(`%input|%input` : `type(input)|tensor<4xf32>`)"
    " outs(`%output|%output` : `type(output)|tensor<4xf32>`) -> `type(results)...|tensor<4xf32>`",
    "linalg.unpack": f" `%source|%source`{_TILES}"
    " : `type(source)|tensor<2x4xf32>` -> `type(destination)|tensor<8xf32>`",
    "memref.extract_strided_metadata": " `%source|%source` : `type(source)|memref<?xf32>`"
    " -> `type(base)|memref<f32>`, `index types...|index, index, index`",
    "memref.transpose": " `%source|%source` (`dimensions...|i, j`) -> (`permutation...|j, i`)"
    " : `type(source)|memref<?x?xf32>` to `type(result)|memref<?x?xf32, strided<[1, ?]>>`",
    "vector.contract": f" {{indexing_maps = `indexing_maps|{_MATMUL}`,"
    ' iterator_types = `iterator_types|["parallel", "parallel", "reduction"]`} `%lhs|%lhs`, `%rhs|%rhs`, `%acc|%acc`'
    " : `type(lhs)|vector<4x4xf32>`, `type(rhs)|vector<4x4xf32>` into `type(result)|vector<4x4xf32>`",
}
"""Where the rule is looser than the op, since it takes several releases' forms or leaves the counting to a check."""
_MENDS = {
    "affine.if": ("map|#map", "set|affine_set<(d0) : (d0 >= 0)>"),
    "amdgpu.dpp": ("`kind|", "`kind|row_mirror|"),
    "amdgpu.gather_to_lds": (
        "`type(source)|memref<?xf32>`, `type(destination)|memref<?xf32>`, `type|f32`",
        "`transfer type|f32`, `type(source)|memref<?xf32>`, `type(destination)|memref<?xf32>`",
    ),
    "amdgpu.make_gather_dma_descriptor": (" -> ", ", `type(indices)|vector<4xi32>` -> "),
    "amdgpu.packed_scaled_trunc": ("~", ""),
    "amdgpu.packed_stoch_round_fp8": ("~", ""),
    "amdgpu.packed_trunc_2xfp8": ("~", ""),
    "amdgpu.scaled_mfma": ("16x16x16", "16x16x128"),
    "amdgpu.scaled_wmma": ("16x16x16", "16x16x128"),
    "amdgpu.sparse_mfma": ("16x16x16", "16x16x32"),
    "bufferization.materialize_in_destination": (
        "vector<4xf32>`) -> ()",
        "tensor<4xf32>`) -> `type(result)|tensor<4xf32>`",
    ),
    "bufferization.to_buffer": ("<?x", "<4x"),
    "bufferization.to_tensor": ("<?x", "<4x"),
    "gpu.all_reduce": (" `%value|%value` {`body|`}", " `kind|add` `%value|%value` {}"),
    "gpu.launch_func": ("@name", "@module::@kernel"),
    "index.bool.constant": ("|0", "|true|false"),
    "llvm.intr.matrix.multiply": ("|0 :", "|1 :"),
    "llvm.intr.matrix.transpose": ("|0 :", "|1 :"),
    "memref.atomic_rmw": (
        "(`types...|f32`) -> (`types...|f32`)",
        "(`type(value)|f32`, `type(base)|memref<?xf32>`) -> `type(result)|f32`",
    ),
    "memref.expand_shape": ("~ output_shape [`sizes...|4`]~", " output_shape [`sizes...|2, 2`]"),
    "scf.while": ("~", ""),
    "spirv.CompositeExtract": ("|0`", "|0 : i32`"),
    "spirv.CompositeInsert": ("|0`", "|0 : i32`"),
    "spirv.VectorShuffle": ("|0`", "|0 : i32, 1 : i32, 2 : i32, 3 : i32`"),
    "spirv.func": ('"text"', '"None"'),
    "tensor.expand_shape": ("~ output_shape [`sizes...|4`]~", " output_shape [`sizes...|2, 2`]"),
    "tensor.from_elements": ("<4x", "<1x"),
    "tensor.scatter": ("]) :", "]) unique :"),
    "vector.from_elements": ("<4x", "<1x"),
}
"""Where the derived form parses, but its parts do not go together: a text in it, and what takes its place."""


@cache
def _rules() -> dict[str, Rule]:
    """The grammar's rules by name. They are read late, since the same run may first regenerate them."""
    rules: dict[str, Rule] = json.loads(_GRAMMAR.read_text())["rules"]
    return rules


def _value(text: str) -> Any:
    return Aliases().attribute(child(parts(parse(f"#a = {text}".encode()))[0], "value"))


def _accepted(entry: Property, candidates: tuple[str, ...]) -> str:
    for text in candidates:
        for typed in (text, f"{text} : i32") if candidates is _INTEGERS else (text,):
            with suppress(ValueError):
                entry.decode(_value(typed))
                return text
    return candidates[0]


def _inside(rule: Rule) -> Iterator[Rule]:
    """The rule, its parts and the hidden rules that it refers to, but not those of types and attributes."""
    yield rule
    inner = rule.get("members") or ([rule["content"]] if "content" in rule else [])
    if rule["type"] == "SYMBOL" and rule["name"][0] == "_" and rule["name"] not in (*_TYPE_RULES, *_LEAVES):
        inner = [_rules()[rule["name"]]] if rule["name"] in _rules() else []
    for each in inner:
        yield from _inside(each)


def _names(rule: Rule) -> set[str]:
    return {each["content"].get("value") for each in _inside(rule) if each.get("value") == "op_name"}


def _fields(rule: Rule) -> set[str]:
    return {each["name"] for each in _inside(rule) if each["type"] == "FIELD"}


def _hole(label: str, example: str) -> str:
    return f"`{label}|{example}`"


class _Writer:
    """Walks a rule, and hands out the row's operands, types and properties as their places come up."""

    def __init__(self, row: Row, rule: Rule) -> None:
        self.row = row
        self.operands = list(row.operands)
        self.types = list(row.annotations[0]) if row.annotations else []
        inline = _fields(rule) | (set("mnk") if "shape" in _fields(rule) else set())
        self.properties = {entry.field or entry.name: entry for entry in row.properties}
        self.in_dictionary = [
            entry for field, entry in self.properties.items()
            if field not in inline and field != "function_type" and not field.endswith(("_groups", "_counts"))
        ]  # fmt: skip
        self.required = [entry for entry in self.in_dictionary if entry.default is REQUIRED]
        self.is_optional = False
        self.written: set[str] = set()
        """The operands that are in the shortest form."""
        self.is_bare = len(row.operands) == 1

    def write(self, rule: Rule, field: str = "") -> list[str]:
        kind = rule["type"]
        if kind == "STRING":
            return [rule["value"]]
        if kind == "SYMBOL":
            return self._symbol(rule["name"], field)
        if kind == "FIELD":
            return [self.row.name] if _names(rule) else self.write(rule["content"], rule["name"])
        if kind == "ALIAS" and rule["value"] == "keyword":
            return [self._keyword(field)]
        if kind == "SEQ":
            return [word for member in rule["members"] for word in self.write(member, field)]
        if kind == "REPEAT":
            is_operand = any(each.get("name") == "value_use" for each in _inside(rule))
            fields = _fields(rule) or {field}
            left = [group for group in self.operands if group.field in fields and is_operand]
            if rule["content"]["type"] == "CHOICE":
                # Clauses in any order.
                return [word for member in rule["content"]["members"] for word in self._optional(member, field)]
            return [word for _ in left for word in self._optional(rule["content"], field)]
        if kind == "CHOICE":
            members = [member for member in rule["members"] if member["type"] != "BLANK"]
            chosen = next((member for member in members if self.row.name in _names(member)), members[0])
            return self.write(chosen, field) if members == rule["members"] else self._optional(chosen, field)
        return self.write(rule["content"], field) if "content" in rule else []

    def _optional(self, rule: Rule, field: str) -> list[str]:
        """Keeps what the op needs, marks optional operands and types, and drops the rest."""
        fields, symbols = _fields(rule), {each["name"] for each in _inside(rule) if each["type"] == "SYMBOL"}
        groups = [group for group in self.operands if group.field in fields][:1]
        if "return" in fields or (field == "return" and symbols & set(_TYPE_RULES)):
            groups = groups or self.types[:1]
        elif field and field != "return" and not fields - {"name", "value", "type"}:
            # The content of a list, but not the suffix of an entry.
            return [] if next(_inside(rule)).get("members", [{}])[0].get("value") == ":" else self.write(rule, field)
        is_needed = (
            any(not group.arity for group in groups)
            or any(group.name in _USUAL for group in groups)
            or (bool(groups) and self._starts_with_operand(rule) and (groups[0].arity == "*" or self.is_bare))
            or (fields == {"return"} and any(group.name in self.written for group in groups))
            or "shape" in fields
            or ("attributes" in fields and bool(self.required))
            or any(self.properties[name].default is REQUIRED for name in fields & set(self.properties))
            or any(body.field in fields and (not body.arity or body.field == "body") for body in self.row.bodies)
        )
        if not is_needed and not groups:
            return []
        is_marked = not is_needed and not self.is_optional
        self.is_optional |= is_marked
        words = self.write(rule, field)
        self.is_optional &= not is_marked
        return ["~", *words, "~"] if words and is_marked else words

    @staticmethod
    def _starts_with_operand(rule: Rule) -> bool:
        first = next((each for each in _inside(rule) if each["type"] in ("STRING", "SYMBOL")), {})
        return first.get("name") == "value_use"

    def _keyword(self, field: str) -> str:
        entry = self.properties.get(field)
        return _hole(field, "|".join(entry.choices if entry else []) or field)

    def _operand(self, field: str) -> str:
        group = next((group for group in self.operands if group.field == field), None)
        if group is None:
            return _hole(f"%{field}", f"%{field}")
        self.operands.remove(group)
        self.written |= set() if self.is_optional else {group.name}
        return _hole(f"%{group.name}" + "..." * (group.arity == "*"), f"%{group.name}")

    def _type(self, group: Group | None, field: str = "") -> str:
        if group is None:
            return _hole(field if field.endswith("type") else "type", "f32")
        base = self.row.groups[group.other] if group.relation == "=" else group
        constraint = base.constraint
        example = constraint.only or next((t for t in _TYPES if constraint.accepts(_value(t).type)), _TYPES[0])
        return _hole(f"type({group.name})" + "..." * (group.arity == "*"), str(example))

    def _listed(self, groups: tuple[Group, ...]) -> str:
        return ", ".join(self._type(group) for group in groups if group.arity != "?")

    def _symbol(self, name: str, field: str) -> list[str]:
        entry = self.properties.get(field)
        if name == "value_use":
            return [self._operand(field)]
        if name == "value_definition":
            return [_hole(f"%{field}", "%i" if field == "induction" else f"%{field}")]
        if name in _TYPE_RULES:
            if field == "return":
                return [self._type(self.types.pop(0) if self.types else None)]
            return [self._type(next((group for group in self.row.operands if group.field == field), None), field)]
        if name == "function_type":
            if self.row.written == FUNCTIONAL:
                return [f"({self._listed(self.row.operands)}) -> ({self._listed(self.row.results)})"]
            return [f"({_hole('types...', 'f32')}) -> ({_hole('types...', 'f32')})"]
        if name == "region":
            return ["{" + _hole(field, "") + "}"]
        if name == "dictionary":
            entries = [f"{each.name} = {_hole(each.name, _accepted(each, _ATTRIBUTES))}" for each in self.required]
            self.required = []
            return ["{" + ", ".join(entries) + "}"]
        if name == "integer_literal":
            return [_hole(field, _accepted(entry, _INTEGERS) if entry else "0")]
        if name in ("integer_list", "mixed_list", "mixed_tuple"):
            self.operands = [group for group in self.operands if group.field != field]
            opening, closing = "()" if name == "mixed_tuple" else "[]"
            return [opening, _hole(f"{field}...", _ENTRIES.get(field, "0")), closing]
        if name == "binding_list":
            return ["(", _hole("%carried", "%carried"), "=", self._operand(field), ")"]
        if name in ("parameter_list", "block_arguments"):
            return ["(", _hole(f"{field}...", "%a: f32"), ")"]
        if name in ("affine_subscripts", "affine_bounds"):
            opening, closing = "()" if name == "affine_bounds" else "[]"
            return [opening, self._operand(field), closing]
        if name == "map_application":
            return [_hole("map", "#map") + "(", self._operand(field), ")"]
        if name in _LEAVES:
            return [_hole("@" * name.startswith("symbol") + field, _LEAVES[name])]
        return self.write(_rules()[name], field)


def _entries() -> Iterator[tuple[str, tuple[str, tuple[str, ...]]]]:
    rules = {name: rule for rule in _rules().values() for name in _names(rule) if rule is not _rules()["_known_op"]}
    for row in current_rows(ROWS):
        writer = _Writer(row, rules[row.name])
        words = writer.write(rules[row.name])
        rest = _SPACE_TO_DROP.sub("", " ".join(["", *words[1:]]))
        if row.name.startswith("amdgpu.raw_buffer_"):
            rest += ", `type(indices)...|i32`"
        rest = _IRREGULAR.get(row.name, rest.replace(*_MENDS.get(row.name, ("", ""))))
        yield row.name, (with_sound_examples(row.name, rest), tuple(entry.name for entry in writer.in_dictionary))


def op_syntax_module() -> str:
    lines = [f"    {name!r}: {entry!r}," for name, entry in sorted(_entries())]
    return "\n".join([
        "# Written by tools/generate.py; do not edit.",
        "# ruff: noqa: E501",
        "# fmt: off",
        '"""For each op, the template of what follows its name, and the properties that go in its dictionary."""',
        "",
        "SYNTAX: dict[str, tuple[str, tuple[str, ...]]] = {",
        *lines,
        "}\n",
    ])  # fmt: skip
