"""The parts of an instruction's text, and its encoding class."""

import re
from dataclasses import dataclass
from functools import cache

# A word runs on through brackets, which may hold commas and spaces.
_WORD = re.compile(r"(?:[^\s,(\[]|\[[^\]]*\]|\((?:[^()]|\([^()]*\))*\))+,?")
_FORM = re.compile(r"_(e32|e64_dpp|e64|dpp|sdwa)$")
_TYPE = re.compile(r"(?:[biuf]|bf|fp|iu)\d+")
_FLAGS = frozenset({"clamp", "glc", "slc", "dlc", "sc0", "sc1", "nt", "offen", "idxen", "lds", "gds"})

_SOPP = re.compile(
    r"s_(nop|endpgm\w*|branch|cbranch_(scc|vcc|exec|cdbg)\w+|barrier(_wait|_leave)?|waitcnt(_depctr)?|wait_\w+|wakeup"
    r"|clause|code_end|delay_alu|(denorm|round)_mode|sendmsg(halt)?|set(halt|kill|prio)|sleep|trap|ttracedata\w*"
    r"|icache_inv|(in|de)cperflevel|set_gpr_idx_(mode|off)|set_inst_prefetch_distance)"
)
_SMEM = re.compile(r"s_(load|store|buffer|scratch|atomic|dcache|atc_probe|prefetch|gl1_inv|mem(real)?time)")
_VOP3P = re.compile(r"v_(pk_(?!fmac)|fma_mix|accvgpr_(read|write)|dot\d_[fiu]32_)")
_VOP1_ALONE = re.compile(r"v_(readfirstlane|swap|accvgpr_mov|permlane64|nop|pipeflush|clrexcp)")
_VOP2_ALONE = re.compile(r"v_((fma|mad)[am]k|dot2acc|pk_fmac)")
_MEMORY = {
    "ds": "DS",
    "global": "global",
    "buffer": "buffer",
    "tbuffer": "buffer",
    "flat": "flat",
    "scratch": "scratch",
}


@dataclass(frozen=True, slots=True)
class Parts:
    mnemonic: str
    """The mnemonic without the suffix of its form."""
    form: str
    """`e32`, `e64`, `dpp`, `e64_dpp`, `sdwa` or empty."""
    operands: tuple[str, ...]
    modifiers: dict[str, str]
    """A flag's value is empty."""
    stem: str
    """The mnemonic without its unit and types: `pk_fma` for `v_pk_fma_f16`."""
    types: tuple[str, ...]

    def bits(self, modifier: str) -> list[int]:
        """The entries of a list such as `op_sel:[0,1]`. There are none where it is not given."""
        return [int(bit) for bit in self.modifiers.get(modifier, "") if bit.isdigit()]


@cache
def split_mnemonic(mnemonic: str) -> tuple[str, str, str, tuple[str, ...]]:
    """Splits a mnemonic into its name, form, stem and types."""
    name, form = _FORM.sub("", mnemonic), _FORM.search(mnemonic)
    words = name.split("_")[1:]
    stem = "_".join(word for word in words if not _TYPE.fullmatch(word))
    return name, form[1] if form else "", stem, tuple(filter(_TYPE.fullmatch, words))


def split(text: str) -> Parts:
    mnemonic, _, rest = text.partition(" ")
    operands, modifiers = [], {}
    for word in (word.rstrip(",") for word in _WORD.findall(rest)):
        if match := re.fullmatch(r"(\w+):(.*)", word):
            modifiers[match[1]] = match[2]
        elif word in _FLAGS or word.startswith("row_"):
            modifiers[word] = ""
        else:
            operands.append(word)
    name, form, stem, types = split_mnemonic(mnemonic)
    return Parts(name, form, tuple(operands), modifiers, stem, types)


def _vector_encoding(parts: Parts) -> str:
    name = parts.mnemonic
    for pattern, encoding in (("v_(mfma|smfmac)", "MFMA"), ("v_(wmma|swmmac)", "WMMA"), ("v_dual_", "VOPD")):
        if re.match(pattern, name):
            return encoding
    if _VOP3P.match(name):
        return "VOP3P"
    if parts.form.startswith("e64"):
        return "VOP3"
    if not parts.form:
        return "VOP1" if _VOP1_ALONE.match(name) else "VOP2" if _VOP2_ALONE.match(name) else "VOP3"
    # The short forms differ in how many sources they take.
    return "VOPC" if name.startswith("v_cmp") else "VOP1" if len(parts.operands) <= 2 else "VOP2"


def encoding_of(parts: Parts) -> str:
    unit = parts.mnemonic.partition("_")[0]
    if unit == "s":
        return "SOPP" if _SOPP.fullmatch(parts.mnemonic) else "SMEM" if _SMEM.match(parts.mnemonic) else "SALU"
    return _vector_encoding(parts) if unit == "v" else _MEMORY.get(unit, "other")
