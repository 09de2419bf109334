"""What memory instructions move, and where."""

import re
from dataclasses import dataclass

from mlirvec.amdgpu.isa.instructions import Parts
from mlirvec.base.wording import count

_SPACES = {
    "ds": "LDS", "global": "global memory", "buffer": "a bounds-checked buffer", "scratch": "scratch memory",
    "flat": "a flat address (global, LDS or scratch)", "s": "memory, once for the whole wave",
}  # fmt: skip
_TRANSFER = re.compile(
    r"(?P<unit>ds|global|buffer|flat|scratch|s)_(?:buffer_)?(?P<verb>load|read|store|write)(?P<pair>2|_2addr)?"
    r"(?P<far>st64|_stride64)?(?P<rest>_\w+)"
)
_WIDTH = re.compile(r"_(?:(?P<sign>[us]?)(?P<word>byte|short|dword)(?:x(?P<times>\d+))?|(?P<kind>[biu])(?P<bits>\d+))")
_BYTES = {"byte": 1, "short": 2, "dword": 4}
_ATOMICS = {
    "add": "adds to", "sub": "subtracts from", "rsub": "subtracts, in reverse,", "pk_add": "adds a packed pair to",
    "and": "ands into", "or": "ors into", "xor": "xors into", "mskor": "masks and ors into",
    "inc": "increments, with wrap-around,", "dec": "decrements, with wrap-around,",
    "smin": "takes the signed minimum with", "smax": "takes the signed maximum with",
    "umin": "takes the unsigned minimum with", "umax": "takes the unsigned maximum with",
    **dict.fromkeys(("min", "min_num"), "takes the minimum with"),
    **dict.fromkeys(("max", "max_num"), "takes the maximum with"),
    **dict.fromkeys(("swap", "wrxchg", "storexchg"), "replaces"),
    **dict.fromkeys(("cmpswap", "cmpst", "cmpstore"), "compares and, if equal, replaces"),
    **dict.fromkeys(("csub", "sub_clamp"), "subtracts, stopping at 0, from"),
    "cond_sub": "subtracts, unless that would wrap, from",
}  # fmt: skip
_OTHERS = {
    "bpermute": "{0} = {2} of lane {1} / 4, through the LDS crossbar; it uses no LDS memory",
    "permute": "sends {2} to {0} of lane {1} / 4, through the LDS crossbar; it uses no LDS memory",
    "swizzle": "{0} = {1} of another lane, by a fixed pattern; it uses no LDS memory",
    **dict.fromkeys(
        ("inv", "gl0_inv", "gl1_inv", "invl2", "wbinvl1", "wbinvl1_vol", "dcache_inv"),
        "invalidates a cache, so that later loads see the stores of others",
    ),
    **dict.fromkeys(("wb", "wbl2", "dcache_wb"), "writes a cache back, so that others see earlier stores"),
    "wbinv": "writes a cache back and invalidates it",
    **dict.fromkeys(("memtime", "memrealtime"), "{0} = a clock's count"),
    **dict.fromkeys(("prefetch_data", "buffer_prefetch_data"), "fetches data into the scalar cache ahead of its use"),
}


@dataclass(frozen=True, slots=True)
class Transfer:
    unit: str
    is_load: bool
    width: int
    """The bytes at one address."""
    addresses: int


def transfer_of(mnemonic: str) -> Transfer | None:
    """What a plain load or store moves, or None for any other instruction."""
    match = _TRANSFER.fullmatch(mnemonic)
    width = match and _WIDTH.search(match["rest"])
    if not match or not width:
        return None
    size = int(width["bits"]) // 8 if width["bits"] else _BYTES[width["word"]] * int(width["times"] or 1)
    return Transfer(match["unit"], match["verb"] in ("load", "read"), size, 2 if match["pair"] else 1)


def _narrow_part(mnemonic: str, transfer: Transfer) -> str:
    half = "high" if "d16_hi" in mnemonic else "low"
    if not transfer.is_load:
        return f"; a truncating store: only {8 * transfer.width} bits, from the register's {half} half"
    extension = "sign" if re.search(r"_(sbyte|sshort|i8|i16)", mnemonic) else "zero"
    if "d16" not in mnemonic:
        return f"; an extending load: {extension}-extended to 32 bits"
    widened = f"{extension}-extended to 16 bits, " if transfer.width == 1 else ""
    return f"; a {half}-half load: {widened}it fills the register's {half} 16 bits"


def _describe_transfer(parts: Parts, transfer: Transfer) -> str:
    name, space = parts.mnemonic, _SPACES[transfer.unit]
    amount = count(transfer.width, "byte")
    if transfer.addresses == 2:
        step = transfer.width * (64 if re.search("st(ride)?64", name) else 1)
        first, second = (step * int(parts.modifiers.get(key, "0"), 0) for key in ("offset0", "offset1"))
        amount = f"2 x {amount}, at byte offsets {first} and {second},"
    if "_lds_" in name or "lds" in parts.modifiers:
        return f"copies {amount} from {space} straight to LDS, at m0 and the lane's place"
    if not transfer.is_load:
        data = {"buffer": parts.operands[:1], "s": parts.operands[:1], "ds": parts.operands[1:]}
        text = f"stores {amount} from {' and '.join(data.get(transfer.unit, parts.operands[1:2]))} to {space}"
    else:
        text = f"loads {amount} into {parts.operands[0]} from {space}"
    if "_tr_" in name:
        return text + ", transposing a matrix across the lanes"
    return text + (_narrow_part(name, transfer) if transfer.width < 4 else "")


def _describe_atomic(parts: Parts) -> str | None:
    unit = parts.mnemonic.partition("_")[0]
    verb = _ATOMICS.get(re.sub(r"^(buffer_)?atomic_|_rtn|_x2", "", parts.stem))
    if verb is None or unit not in _SPACES:
        return None
    returns = "_rtn" in parts.stem or {"glc", "sc0"} & set(parts.modifiers) or "RETURN" in parts.modifiers.get("th", "")
    type_ = parts.types[0] if parts.types else "64-bit" if parts.stem.endswith("_x2") else "32-bit"
    result = f"{parts.operands[0]} gets the old value" if returns else "it returns nothing"
    return f"an atomic: {verb} the {type_} value in {_SPACES[unit]}; {result}"


def describe_memory(parts: Parts) -> str | None:
    if transfer := transfer_of(parts.mnemonic):
        return _describe_transfer(parts, transfer)
    return _OTHERS[parts.stem].format(*parts.operands) if parts.stem in _OTHERS else _describe_atomic(parts)
