"""What branches, waits and changes of the mask of active lanes do."""

import re

from mlirvec.amdgpu.isa.instructions import Parts

_COUNTERS = {
    "vmcnt": "vector memory", "lgkmcnt": "LDS or scalar memory", "expcnt": "export", "vscnt": "vector store",
    "loadcnt": "vector load", "storecnt": "vector store", "dscnt": "LDS", "kmcnt": "scalar memory",
    "samplecnt": "image sample", "bvhcnt": "ray tracing",
}  # fmt: skip
_CONDITIONS = {
    "scc0": "scc is clear", "scc1": "scc is set", "vccz": "no bit of vcc is set", "vccnz": "any bit of vcc is set",
    "execz": "no lane is active", "execnz": "any lane is active",
}  # fmt: skip
_MASKS = {
    "and": "exec &= {1}", "or": "exec |= {1}", "xor": "exec ^= {1}", "andn2": "exec = {1} & ~exec",
    "and_not1": "exec = {1} & ~exec", "andn1": "exec &= ~{1}", "and_not0": "exec &= ~{1}",
    "orn2": "exec = {1} | ~exec", "or_not1": "exec = {1} | ~exec",
}  # fmt: skip
_SENTENCES = {
    "endpgm": "ends the wave",
    "branch": "jumps to {0}",
    **{f"cbranch_{name}": f"jumps to {{0}} if {condition}" for name, condition in _CONDITIONS.items()},
    **{f"{name}_saveexec": f"saves the mask of active lanes in {{0}}, then {new}" for name, new in _MASKS.items()},
    "getpc": "{0} = the address of the next instruction",
    "setpc": "jumps to the address in {0}",
    "swappc": "calls the function at {1}, with the return address in {0}",
    "barrier": "waits for all waves of the workgroup",
    "barrier_signal": "tells the workgroup that this wave is at the barrier",
    "barrier_wait": "waits until all waves of the workgroup have signalled",
    "nop": "idles, to let an earlier instruction finish",
    "delay_alu": "tells the scheduler which earlier ALU results the next instructions wait for",
    **dict.fromkeys(("waitcnt_depctr", "wait_alu"), "waits for earlier ALU instructions, to avoid a hazard"),
    "clause": "the next memory instructions issue together, with none of another wave between",
    "sendmsg": "sends a message to the hardware",
    "sendmsg_rtn": "{0} = the hardware's answer to a message",
    "trap": "enters the trap handler, as a failed assertion does",
    "sethalt": "halts or resumes the wave",
    "sleep": "lets the wave sleep",
    "setprio": "sets the wave's priority to {0}",
    "denorm_mode": "sets whether subnormal floats are flushed to zero",
    "round_mode": "sets how floats are rounded",
    "getreg": "{0} = a field of a hardware register",
    **dict.fromkeys(("setreg", "setreg_imm32"), "sets a field of a hardware register to {1}"),
    "set_gpr_idx_on": "from here on, adds {0} to the numbers of the chosen vector registers",
    "set_gpr_idx_off": "ends the indexing of vector registers",
    "set_inst_prefetch_distance": "sets how far ahead instructions are fetched",
    "code_end": "pads the end of the code",
}


def _limits(parts: Parts) -> list[tuple[str, int]]:
    """How many operations of each kind a wait leaves outstanding."""
    if parts.stem == "waitcnt":
        return [(name, int(limit)) for name, limit in re.findall(r"(\w+)\((\d+)\)", " ".join(parts.operands))]
    names = parts.stem.split("_")[1:]
    if not (parts.stem.startswith("wait") and set(names) <= set(_COUNTERS)):
        return []
    limit = int(parts.operands[-1], 0)
    return [(names[0], limit)] if len(names) == 1 else [(names[0], limit >> 8 & 63), (names[1], limit & 63)]


def describe_control(parts: Parts) -> str | None:
    if limits := _limits(parts):
        waits = (f"{limit} {_COUNTERS[name]}" for name, limit in limits)
        return f"waits until at most {', '.join(waits)} operations are in flight"
    if parts.stem == "setpc" and parts.operands == ("s[30:31]",):
        return "returns to the caller"
    return _SENTENCES[parts.stem].format(*parts.operands) if parts.stem in _SENTENCES else None
