"""What llvm-mc knows of the instruction sets: every opcode, and the encoding that the bits of each say it has."""

import re
import struct
import subprocess

# The leading bits of the first word, from the microcode formats in AMD's ISA guides. The longest match counts.
_SHARED = {"0": "VOP2", "0111111": "VOP1", "0111110": "VOPC", "10": "SALU", "101111111": "SOPP", "110110": "DS"}
_CDNA = {**_SHARED, "110000": "SMEM", "110100": "VOP3", "110100111": "VOP3P", "111000": "buffer", "110111": "flat"}
_RDNA = {**_SHARED, "111101": "SMEM", "110101": "VOP3", "11001100": "VOP3P", "110010": "VOPD"}
_FORMATS = {
    "gfx1100": {**_RDNA, "111000": "buffer", "110111": "flat"},
    "gfx1201": {**_RDNA, "110001": "buffer", "11101100": "flat", "11101101": "scratch", "11101110": "global"},
}


def format_of(encoding):
    """Matrix instructions are encoded as VOP3P."""
    return "VOP3P" if encoding in ("MFMA", "WMMA") else encoding


def encoding_of(word, target):
    formats = _FORMATS.get(target, _CDNA)
    found = formats[max((bits for bits in formats if f"{word:032b}".startswith(bits)), key=len)]
    if found == "flat" and target != "gfx1201":
        return ("flat", "scratch", "global")[word >> (16 if target == "gfx1100" else 14) & 3]
    return found


def _encoded(target, text, *flags):
    line = ["llvm-mc-22", "-triple=amdgcn-amd-amdhsa", f"-mcpu={target}", "--show-encoding", *flags]
    done = subprocess.run(line, input=text, capture_output=True, text=True, timeout=100)
    found = re.findall(r"(?m)^\s*(\S.*?)\s*; encoding: \[(.*)\]", done.stdout)
    words = [
        int.from_bytes(bytes(int(b, 16) if b[0] == "0" else 0 for b in raw.split(",")[:4]), "little")
        for _, raw in found
    ]
    return done, [(text, encoding_of(word, target)) for (text, _), word in zip(found, words, strict=True)]


def assembled(assembly, target):
    """The text and encoding of each instruction."""
    done, found = _encoded(target, assembly)
    assert done.returncode == 0, done.stderr[:2000]
    return found


def _candidates(target):
    def each(prefix, shift, bits, *rests):
        first = int(prefix.ljust(32, "0"), 2)
        return [(first | opcode << shift | rest[0], *rest[1:]) for opcode in range(1 << bits) for rest in rests]

    is_rdna, v0, null = target in _FORMATS, 256, 0x7C
    sources = [
        (0, v0),
        (0, v0 | v0 << 9),
        (0, v0 | v0 << 9 | v0 << 18),
        (0, v0 | v0 << 9 | 2 << 18),
        (0, v0 | 2 << 9),
        (0, 2 | 2 << 9),
        (0, 2),
    ]
    words = each("0", 25, 6, (v0,), (v0, 1)) + each("0111111", 9, 8, (v0,), (0,)) + each("0111110", 17, 8, (v0,))
    words += (
        each("10", 23, 7, (0,), (0, 1))
        + each("101111101", 8, 8, (0,))
        + each("101111110", 16, 7, (0,))
        + each("101111111", 16, 7, (0,))
    )
    words += each("110101" if is_rdna else "110100", 16, 10, *sources)
    words += each(
        "11001100" if is_rdna else "110100111", 16, 7, *sources, *((1 << 14, rest | 3 << 27) for _, rest in sources)
    )
    words += each("110110", 18 if is_rdna else 17, 8, (0, 0))
    words += (
        each("111101", 13, 6, (0, 0)) if target == "gfx1201" else each("111101" if is_rdna else "110000", 18, 8, (0, 0))
    )
    if target == "gfx1201":
        return words + [
            word
            for prefix in ("110001", "11101100", "11101101", "11101110")
            for word in each(prefix, 14, 8, (null, 0, 0), (null, 1 << 23, 0))
        ]
    segments = [(segment << (16 if is_rdna else 14), base << 16) for segment in range(3) for base in (0, null)]
    return words + each("111000", 18, 8 if is_rdna else 7, (0, 0)) + each("110111", 18, 7, *segments)


def instruction_set(target):
    """One instruction for each mnemonic that the disassembler gives when every opcode is tried."""
    groups = ("[" + ",".join(map(hex, struct.pack(f"<{len(words)}I", *words))) + "]" for words in _candidates(target))
    _, found = _encoded(target, "\n".join(groups), "--disassemble")
    # The disassembler marks operands that make no sense with a comment. The shortest encodings come first.
    return list({text.split()[0]: (text, encoding) for text, encoding in reversed(found) if "/*" not in text}.values())
