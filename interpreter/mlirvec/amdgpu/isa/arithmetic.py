"""What scalar and vector ALU instructions compute. In a formula, `{0}` is the first operand, which is the result."""

import re
import struct

from mlirvec.amdgpu.isa.instructions import Parts

_CARRY = "; the carry goes to {1}"
_BORROW = "; the borrow goes to {1}"

# By stem. Names in one key mean the same in different generations.
_SHARED = {
    "mov movk accvgpr_mov": "{0} = {1}",
    "add add_nc": "{0} = {1} + {2}",
    "sub sub_nc": "{0} = {1} - {2}",
    "mul": "{0} = {1} * {2}",
    "mul_lo": "{0} = the low half of {1} * {2}",
    "mul_hi": "{0} = the high half of {1} * {2}",
    "fma mad mad_legacy fma_legacy fmaak fmamk madak madmk": "{0} = {1} * {2} + {3}",
    "fmac mac": "{0} += {1} * {2}",
    "min min_num": "{0} = min({1}, {2})",
    "max max_num": "{0} = max({1}, {2})",
    "minimum": "{0} = min({1}, {2}), or NaN if either is",
    "maximum": "{0} = max({1}, {2}), or NaN if either is",
    "and": "{0} = {1} & {2}",
    "or": "{0} = {1} | {2}",
    "xor": "{0} = {1} ^ {2}",
    "xnor": "{0} = ~({1} ^ {2})",
    "not": "{0} = ~{1}",
    "brev bfrev": "{0} = the bits of {1} in reverse",
    "bfm": "{0} = a mask of {1} ones, shifted left by {2}",
    "ff1 ffbl ctz": "{0} = the number of trailing zeros of {1}, or -1 for 0",
    "clz": "{0} = the number of leading zeros of {1}, or -1 for 0",
    "cls": "{0} = the number of leading bits of {1} that equal its sign, or -1 if all do",
    "ceil": "{0} = ceil({1})",
    "floor": "{0} = floor({1})",
    "trunc": "{0} = {1} rounded towards zero",
    "rndne": "{0} = {1} rounded to the nearest whole number, ties to even",
    "cvt_pkrtz cvt_pk_rtz": "{0} = the pair ({1}, {2}) as f16, rounded towards zero",
    "movrels": "{0} = the register that is m0 after {1}",
    "movreld": "the register that is m0 after {0} = {1}",
}
_SCALAR = {
    "add_co": "{0} = {1} + {2}",
    "sub_co": "{0} = {1} - {2}",
    "addc add_co_ci": "{0} = {1} + {2} + the carry in scc",
    "subb sub_co_ci": "{0} = {1} - {2} - the borrow in scc",
    "addk addk_co": "{0} += {1}",
    "mulk": "{0} *= {1}",
    "abs": "{0} = |{1}|",
    "absdiff": "{0} = |{1} - {2}|",
    "andn2 and_not1": "{0} = {1} & ~{2}",
    "orn2 or_not1": "{0} = {1} | ~{2}",
    "nand": "{0} = ~({1} & {2})",
    "nor": "{0} = ~({1} | {2})",
    "lshl": "{0} = {1} << {2}",
    "lshr": "{0} = {1} >> {2}, filling with zeros",
    "ashr": "{0} = {1} >> {2}, filling with the sign",
    **{f"lshl{count}_add": f"{{0}} = ({{1}} << {count}) + {{2}}" for count in range(1, 5)},
    "bfe": "{0} = a bit field of {1}; {2} holds its start, and from bit 16 its width",
    "bcnt0": "{0} = the number of zeros in {1}",
    "bcnt1": "{0} = the number of ones in {1}",
    "ff0": "{0} = the number of trailing ones of {1}, or -1 if all are",
    "bitcmp0": "scc = whether bit {1} of {0} is clear",
    "bitcmp1": "scc = whether bit {1} of {0} is set",
    "bitset0": "clears bit {1} of {0}",
    "bitset1": "sets bit {1} of {0}",
    "cselect": "{0} = scc ? {1} : {2}",
    "cmov cmovk": "{0} = {1} if scc is set",
    "sext": "{0} = {1}, sign-extended",
    "pack_ll": "{0} = the pair (low half of {1}, low half of {2})",
    "pack_lh": "{0} = the pair (low half of {1}, high half of {2})",
    "pack_hl": "{0} = the pair (high half of {1}, low half of {2})",
    "pack_hh": "{0} = the pair (high half of {1}, high half of {2})",
    "cvt_hi": "{0} = the high half of {1}, converted",
    "wqm": "{0} = {1}, with each group of four bits filled if any is set",
}
_VECTOR = {
    "add_co": "{0} = {2} + {3}" + _CARRY,
    "sub_co": "{0} = {2} - {3}" + _BORROW,
    "subrev_co": "{0} = {3} - {2}" + _BORROW,
    "addc_co add_co_ci": "{0} = {2} + {3} + the carry in {4}" + _CARRY,
    "subb_co sub_co_ci": "{0} = {2} - {3} - the borrow in {4}" + _BORROW,
    "subbrev_co subrev_co_ci": "{0} = {3} - {2} - the borrow in {4}" + _BORROW,
    "mad_co": "{0} = {2} * {3} + {4}" + _CARRY,
    "subrev subrev_nc": "{0} = {2} - {1}",
    "mul_legacy mul_dx9_zero": "{0} = {1} * {2}, where 0 times anything is 0",
    "fma_dx9_zero": "{0} = {1} * {2} + {3}, where 0 times anything is 0",
    "add3": "{0} = {1} + {2} + {3}",
    "or3": "{0} = {1} | {2} | {3}",
    "xor3": "{0} = {1} ^ {2} ^ {3}",
    "and_or": "{0} = ({1} & {2}) | {3}",
    "xad": "{0} = ({1} ^ {2}) + {3}",
    "bitop3": "{0} = a bitwise function of {1}, {2} and {3}",
    "lshlrev": "{0} = {2} << {1}",
    "lshrrev": "{0} = {2} >> {1}, filling with zeros",
    "ashrrev": "{0} = {2} >> {1}, filling with the sign",
    "ashr_pk": "{0} = the pair ({1} >> {3}, {2} >> {3}), saturated to bytes",
    "lshl_add": "{0} = ({1} << {2}) + {3}",
    "lshl_or": "{0} = ({1} << {2}) | {3}",
    "add_lshl": "{0} = ({1} + {2}) << {3}",
    "alignbit": "{0} = the low word of {1}:{2} >> {3}",
    "alignbyte": "{0} = the low word of {1}:{2} >> 8 * {3}",
    "bfe": "{0} = {3} bits of {1}, from bit {2}",
    "bfi": "{0} = the bits of {2} where {1} is set, and else those of {3}",
    "perm": "{0} = four bytes of {1}:{2}, which the bytes of {3} choose",
    "pack": "{0} = the pair ({1}, {2})",
    "bcnt": "{0} = {2} + the number of ones in {1}",
    "mbcnt_lo": "{0} = {2} + the ones of mask {1} below this lane, among lanes 0 to 31",
    "mbcnt_hi": "{0} = {2} + the ones of mask {1} below this lane, among lanes 32 to 63",
    "cndmask": "{0} = {3} ? {2} : {1}, by this lane's bit",
    "min3 min3_num": "{0} = min({1}, {2}, {3})",
    "max3 max3_num": "{0} = max({1}, {2}, {3})",
    "minimum3": "{0} = min({1}, {2}, {3}), or NaN if any is",
    "maximum3": "{0} = max({1}, {2}, {3}), or NaN if any is",
    "med3 med3_num": "{0} = the median of {1}, {2} and {3}",
    "minmax minmax_num minimummaximum": "{0} = max(min({1}, {2}), {3})",
    "maxmin maxmin_num maximumminimum": "{0} = min(max({1}, {2}), {3})",
    "sad": "{0} = {3} + the absolute differences of {1} and {2}",
    "lerp": "{0} = the averages of the bytes of {1} and {2}, rounded as {3} says",
    "sat_pk": "{0} = both halves of {1}, saturated to bytes",
    "rcp rcp_iflag s_rcp": "{0} = 1 / {1}, approximately",
    "sqrt s_sqrt": "{0} = sqrt({1}), approximately",
    "rsq s_rsq": "{0} = 1 / sqrt({1}), approximately",
    "exp s_exp": "{0} = 2 to the power of {1}, approximately",
    "log s_log": "{0} = log2({1}), approximately",
    "sin": "{0} = sin(2 * pi * {1}), approximately",
    "cos": "{0} = cos(2 * pi * {1}), approximately",
    "fract": "{0} = {1} - floor({1})",
    "ldexp": "{0} = {1} * 2 to the power of {2}",
    "frexp_mant": "{0} = the significand of {1}",
    "frexp_exp": "{0} = the exponent of {1}",
    "trig_preop": "{0} = part {2} of 2 / pi, scaled to reduce {1}",
    "div_scale": "first step of an exact {4} / {3}: {0} = {2}, scaled away from underflow; {1} says whether it was",
    "div_fmas": "step of an exact division: {0} = {1} * {2} + {3}, scaled back if vcc says so",
    "div_fixup": "last step of an exact {3} / {2}: {0} = {1}, put right for zeros, infinities and NaN",
    "fma_mix": "{0} = {1} * {2} + {3}, where each source is f32 or f16",
    "fma_mixlo": "the low half of {0} = {1} * {2} + {3} in f32, rounded",
    "fma_mixhi": "the high half of {0} = {1} * {2} + {3} in f32, rounded",
    **{f"dot{n}": f"{{0}} = {{3}} + the dot product of the {n} elements in {{1}} and {{2}}" for n in (2, 4, 8)},
    **{f"dot{n}c dot{n}acc": f"{{0}} += the dot product of the {n} elements in {{1}} and {{2}}" for n in (2, 4, 8)},
    **{f"cvt_ubyte{byte}": f"{{0}} = byte {byte} of {{1}}, converted from unsigned" for byte in range(4)},
    "cvt_flr cvt_floor": "{0} = floor({1}), converted",
    "cvt_rpi cvt_nearest": "{0} = floor({1} + 0.5), converted",
    "cvt_sr": "{0} = {1}, rounded stochastically by the random bits in {2}",
    "pk_mov": "{0} = the pair (a word of {1}, a word of {2})",
    "accvgpr_read": "{0} = accumulation register {1}",
    "accvgpr_write": "accumulation register {0} = {1}",
    "swap": "swaps {0} and {1}",
    "readfirstlane": "{0} = {1} of the first active lane, which makes it uniform",
    "readlane": "{0} = {1} of lane {2}",
    "writelane": "{0} of lane {2} = {1}",
    "permlane16 permlane16_var": "{0} = {1} of a chosen lane in the same row of 16",
    "permlanex16 permlanex16_var": "{0} = {1} of a chosen lane in the other row of 16",
    "permlane64": "{0} = {1} of the lane 32 away",
    "permlane16_swap": "swaps the odd rows of 16 lanes of {0} with the even rows of {1}",
    "permlane32_swap": "swaps lanes 32 to 63 of {0} with lanes 0 to 31 of {1}",
    "nop": "does nothing for a cycle",
}
_RELATIONS = {
    "eq": "{a} == {b}", "ne": "{a} != {b}", "lt": "{a} < {b}", "le": "{a} <= {b}", "gt": "{a} > {b}",
    "ge": "{a} >= {b}", "lg": "{a} < {b} or {a} > {b}", "neq": "not {a} == {b}", "nlt": "not {a} < {b}",
    "nle": "not {a} <= {b}", "ngt": "not {a} > {b}", "nge": "not {a} >= {b}", "nlg": "neither {a} < {b} nor {a} > {b}",
    "o": "neither {a} nor {b} is NaN", "u": "{a} or {b} is NaN", "f": "false", "t": "true", "tru": "true",
    "class": "{a} is of a kind (NaN, infinite, subnormal, ...) that mask {b} names",
}  # fmt: skip
_FLOAT_CODES = {"f16": "<e", "f32": "<f"}
_MATRIX = re.compile(r"v_(?:mfma|smfmac|wmma|swmmac)_(?:scale_)?([a-z]+\d+)_(\d+)x(\d+)x(\d+)(?:_(\d+)b)?_?(\w+)")
# By M, K and input: the instructions of several blocks, whose names on CDNA2 do not say how many.
_UNNAMED_BLOCKS = {
    (m, k, source): blocks
    for k, sources in ((1, "f32"), (2, "bf16"), (4, "f16 bf16_1k i8"))
    for source in sources.split()
    for m, blocks in ((32, 2), (16, 4), (4, 16))
} | {(4, 4, "f64"): 4}
_FORMULAS = {
    unit: {name: formula for names, formula in {**_SHARED, **own}.items() for name in names.split()}
    for unit, own in (("s", _SCALAR), ("v", _VECTOR))
}


def bare(operand: str) -> str:
    """Without the marks of `neg`, `abs` and `sext`, which are explained on their own."""
    return re.sub(r"^-(?=[a-z|])|\||(?:neg|abs|sext)\(|\)", "", operand)


def _comparison(parts: Parts) -> str | None:
    kind, _, relation = parts.stem.partition("_")
    if relation == "lg" and not parts.types[0].startswith("f"):
        relation = "ne"
    if relation not in _RELATIONS:
        return None
    last = len(parts.operands) - 1
    test = _RELATIONS[relation].format(a=f"{{{last - 1}}}", b=f"{{{last}}}")
    if kind == "cmpx":
        return f"keeps active only the lanes where {test}"
    return f"scc = whether {test}" if parts.mnemonic.startswith("s_") else f"{{0}} = the mask of lanes where {test}"


def _conversion(parts: Parts) -> str | None:
    if parts.stem == "cvt":
        return "{0} = {1}, converted"
    if parts.stem == "cvt_pk":
        return "{0} = the pair " + ("({1}, {2})" if len(parts.operands) > 2 else "in {1}") + ", converted"
    if parts.stem.startswith("cvt_scalef32"):
        return f"{{0}} = the values in {{1}}, converted with the scale in {{{len(parts.operands) - 1}}}"
    return None


def _formula(parts: Parts) -> str | None:
    stem, formulas = parts.stem, _FORMULAS[parts.mnemonic[0]]
    if stem == "mad" and parts.types[0].endswith("64"):
        stem = "mad_co"
    elif stem in ("ffbh", "flbit"):
        stem = "clz" if parts.types[-1][0] in "ub" else "cls"
    elif stem == "dual_cndmask":
        return "{0} = vcc_lo ? {2} : {1}, by this lane's bit"
    if stem.startswith("cmp"):
        return _comparison(parts)
    return formulas.get(stem) or formulas.get(re.sub("^(pk|dual)_", "", stem)) or _conversion(parts)


def _types(parts: Parts) -> str:
    if not parts.types:
        return ""
    if parts.stem.startswith("pk_"):
        return f" (2 x {parts.types[0]}, packed)"
    # The result's type comes first in a mnemonic.
    return f" ({' to '.join(reversed(parts.types[:2]))})"


def _written(operand: str) -> str:
    if "(" not in operand:
        return operand
    return re.sub(r"^neg\((.*)\)$", r"-\1", re.sub(r"abs\((.*?)\)", r"|\1|", operand))


def _as_float(parts: Parts, operand: str) -> str | None:
    """A literal is written as its bits."""
    code = _FLOAT_CODES.get(parts.types[-1]) if parts.types and operand.startswith("0x") else None
    if not code or re.search("ldexp|class|cvt|pk|dot|mix", parts.stem) or int(operand, 16) >> 8 * struct.calcsize(code):
        return None
    bits = int(operand, 16).to_bytes(struct.calcsize(code), "little")
    return f"{struct.unpack(code, bits)[0]:.{8 if code == '<f' else 5}g}"


def describe_arithmetic(parts: Parts) -> str | None:
    if match := _MATRIX.fullmatch(parts.mnemonic):
        result, m, n, k, blocks, source = match.groups()
        d, a, b, c = parts.operands[:4]
        is_sparse = parts.mnemonic.startswith("v_s")
        formula = f"{d} += {a} x {b}, with {c} placing a sparse A" if is_sparse else f"{d} = {a} x {b} + {c}"
        blocks = blocks or _UNNAMED_BLOCKS.get((int(m), int(k), source))
        times = f"{blocks} times " if blocks else ""
        return f"the whole wave computes {formula} ({times}{m}x{k} by {k}x{n}, {source} to {result})"
    formula = _formula(parts) or ""
    if not formula or any(int(number) >= len(parts.operands) for number in re.findall(r"\{(\d)\}", formula)):
        return None
    operands = [_as_float(parts, operand) or _written(operand) for operand in parts.operands]
    head, separator, tail = formula.format(*operands).partition("; ")
    if "null" in tail:
        separator = tail = ""
    if re.search("lsh[lr](rev)?$|ashr(rev)?$", parts.stem) and not re.match(r"\d", _shift_count(parts)):
        bits = int(parts.types[0][1:]).bit_length() - 1
        separator, tail = "; ", f"only the low {bits} bits of the count matter, so it needs no mask"
    return head + _types(parts) + separator + tail


def _shift_count(parts: Parts) -> str:
    return parts.operands[1 if parts.stem.endswith("rev") else 2]
