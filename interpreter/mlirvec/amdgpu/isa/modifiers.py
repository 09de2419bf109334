"""What an instruction's modifiers do to its operands."""

import re
from collections.abc import Iterator
from itertools import zip_longest

from mlirvec.amdgpu.isa.arithmetic import bare
from mlirvec.amdgpu.isa.instructions import Parts

_MARK = re.compile(r"[-|(.]")
_HALVES = ("low", "high")
_PAIRINGS = {
    (0, 0): "the low half of {} serves both",
    (1, 1): "the high half of {} serves both",
    (1, 0): "{} is swapped",
}
_SMALL_FORMATS = {"0": "fp8", "1": "bf8", "2": "fp6", "3": "bf6", "4": "fp4"}
_CACHE_POLICY = ("glc", "slc", "dlc", "sc0", "sc1", "nt", "th", "scope")
_SENTENCES = {
    "mul": "output modifier: the result is multiplied by {} at no cost",
    "div": "output modifier: the result is divided by {} at no cost",
    "offset": "offset: {} bytes are added to the address",
    "offen": "offen: a register gives each lane's offset",
    "idxen": "idxen: a register gives each lane's index",
    "bitop3": "bitop3: its truth table is {}",
    "byte_sel": "byte_sel: the 8-bit float is byte {}",
    "quad_perm": "DPP: in each four lanes, the first source comes from lanes {}",
    "row_shl": "DPP: the first source comes from {} lanes higher in the row of 16",
    "row_shr": "DPP: the first source comes from {} lanes lower in the row of 16",
    "row_ror": "DPP: the first source comes from {} lanes lower, round the row of 16",
    "wave_shl": "DPP: the first source comes from the next lane",
    "wave_shr": "DPP: the first source comes from the lane before",
    "wave_rol": "DPP: the first source comes from the next lane, round the wave",
    "wave_ror": "DPP: the first source comes from the lane before, round the wave",
    "row_mirror": "DPP: the first source is mirrored in each row of 16 lanes",
    "row_half_mirror": "DPP: the first source is mirrored in each 8 lanes",
    "row_bcast": "DPP: lane {} gives the first source to the lanes of the following rows",
    "row_newbcast": "DPP: lane {} of each row of 16 gives the first source to its row",
    "row_share": "DPP: lane {} of each row of 16 gives the first source to its row",
    "row_xmask": "DPP: the first source comes from the lane whose number is xor {}",
    "dpp8": "DPP: in each eight lanes, the first source comes from lanes {}",
    "row_mask": "row_mask: only the rows of 16 lanes in {} are written",
    "bank_mask": "bank_mask: only each row's groups of 4 lanes in {} are written",
    "bound_ctrl": "bound_ctrl: a lane with no source reads 0",
    "fi": "fi: inactive lanes are read too",
    "cbsz": "cbsz: one block of A is broadcast in each group of 2^{} blocks",
    "abid": "abid: block {} of A is the one broadcast",
    "blgp": "blgp: the lanes of B are permuted by pattern {}",
}
_SPARSE_SENTENCES = {
    "abid": "abid: the indices are set {} of those in their register",
    "cbsz": "cbsz: the indices are the first set in their register, whatever abid says",
}


def _marked_operands(parts: Parts) -> Iterator[str]:
    for operand in dict.fromkeys(filter(_MARK.search, parts.operands)):
        name = bare(operand)
        if "|" in operand or "abs(" in operand:
            yield f"abs: the sign of {name} is cleared at no cost"
        if re.match(r"-[a-z|]|neg\(", operand):
            yield f"neg: {name} is negated at no cost"
        if re.fullmatch(r"v\d+\.h", name):
            yield f"{name} is the register's high half"


def _packed_negation(parts: Parts) -> Iterator[str]:
    for source, low, high in zip_longest(parts.operands[1:], parts.bits("neg_lo"), parts.bits("neg_hi")):
        if not (low or high):
            continue
        if "_iu" in parts.mnemonic:
            yield f"neg_lo: the elements of {source} are signed"
        elif "wmma" in parts.mnemonic and source == parts.operands[3]:
            yield f"neg_lo, neg_hi: {source} is taken as {'-' if low else ''}{f'|{source}|' if high else source}"
        else:
            which = "both halves" if low and high else f"the {_HALVES[bool(high)]} half"
            yield f"neg: {which} of {source} {'are' if low and high else 'is'} negated at no cost"
    for source, bit in zip(parts.operands[1:], parts.bits("neg"), strict=False):
        if bit:
            yield f"neg: {source} is negated at no cost"


def _selected_halves(parts: Parts) -> Iterator[str]:
    stem, sources = parts.stem, [bare(operand) for operand in parts.operands[1:]]
    low, high = parts.bits("op_sel"), parts.bits("op_sel_hi")
    if not (low or high):
        return
    names = " and ".join(name for name in ("op_sel", "op_sel_hi") if name in parts.modifiers)
    low = low or [0] * len(sources)
    if stem.startswith("fma_mix"):
        picks = [f"{s} is the f16 in its {_HALVES[a]} half" for s, a, b in zip(sources, low, high, strict=False) if b]
    elif stem == "pk_mov":
        picks = [f"the {_HALVES[bit]} word of {source}" for source, bit in zip(sources, low, strict=False)]
    elif stem.startswith(("pk_", "dot")) and parts.types[0] not in (("f16", "bf16") if "dot" in stem else ()):
        pairs = zip(sources, zip(low, high or [1] * len(low), strict=False), strict=False)
        picks = [_PAIRINGS[pair].format(source) for source, pair in pairs if pair != (0, 1)]
    elif stem.startswith("permlane"):
        meanings = ("inactive lanes are read too", "a lane with no source reads 0")
        picks = [meaning for meaning, bit in zip(meanings, low, strict=False) if bit]
    elif stem.startswith("wmma"):
        picks = ["C and the result are in the high halves of their registers"]
    elif stem.startswith("mfma"):
        picks = ["which byte of its register each scale is"]
    elif stem.startswith(("cvt_scale", "cvt_sr")) or parts.types[-1] in ("fp8", "bf8"):
        picks = ["which part of their register the narrow values take"]
    else:
        picks = [f"the high half of {source} is read" for source, bit in zip(sources, low[:-1], strict=False) if bit]
        picks += [f"the result goes to the high half of {parts.operands[0]}"] * low[-1]
    if picks:
        yield f"{names}: {', '.join(picks)}"


def _sub_words(parts: Parts) -> Iterator[str]:
    def part(key: str) -> str | None:
        kind, _, number = parts.modifiers.get(key, "").partition("_")
        return f"byte {number}" if kind == "BYTE" else f"the {_HALVES[int(number)]} half" if kind == "WORD" else None

    sources = [operand for operand in parts.operands[1:] if not operand.startswith("vcc")]
    picks = [
        f"reads {chosen} of {bare(source)}" + ", sign-extended" * ("sext" in source)
        for key, source in zip(("src0_sel", "src1_sel"), sources, strict=False)
        if (chosen := part(key))
    ]
    if chosen := part("dst_sel"):
        picks.append(f"writes {chosen} of {parts.operands[0]}")
    if picks:
        yield "SDWA: " + " and ".join(picks)


def _listed(parts: Parts) -> Iterator[str]:
    for name, value in parts.modifiers.items():
        if name == "clamp":
            is_float = any(type_.startswith(("f", "bf")) for type_ in parts.types[:1])
            yield "clamp: the result " + (
                "is held to [0, 1] at no cost" if is_float else "saturates, and does not wrap"
            )
        elif name in ("cbsz", "blgp") and parts.mnemonic.endswith("f8f6f4"):
            yield f"{name}: {'A' if name == 'cbsz' else 'B'} is {_SMALL_FORMATS.get(value, value)}"
        elif name in _SPARSE_SENTENCES and parts.mnemonic.startswith("v_smfmac"):
            if name == "cbsz" or "cbsz" not in parts.modifiers:
                yield _SPARSE_SENTENCES[name].format(value)
        elif name == "offset" and parts.stem == "swizzle":
            yield f"the pattern is {value}"
        elif name in _SENTENCES and not (name.endswith("_mask") and value == "0xf"):
            yield _SENTENCES[name].format(value)
    # On an atomic these ask for the old value, which its description tells.
    spent = ("glc", "sc0", "th") if "atomic" in parts.mnemonic else ()
    policy = [parts.modifiers[name] or name for name in _CACHE_POLICY if name in parts.modifiers and name not in spent]
    if policy:
        is_streamed = any(word in ("nt", "slc") or "_NT" in word for word in policy)
        meaning = "non-temporal, so caches need not keep the data" if is_streamed else "which caches must be coherent"
        yield f"{' '.join(policy)}: {meaning}"


def describe_modifiers(parts: Parts) -> list[str]:
    describers = (_packed_negation, _selected_halves, _sub_words, _listed) if parts.modifiers else ()
    return [sentence for describe in (_marked_operands, *describers) for sentence in describe(parts)]
