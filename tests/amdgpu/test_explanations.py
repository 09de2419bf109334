"""Each instruction's class and meaning. The meanings are those of AMD's ISA guides, and llvm-mc judges the classes."""

import re
import shutil

import pytest

from mlirvec.amdgpu.isa.explain import UNDESCRIBED, explain
from mlirvec.amdgpu.matrix.instructions import instructions
from mlirvec.amdgpu.targets import TARGETS
from tests.support.isa_oracle import assembled, format_of, instruction_set

needs_llvm = pytest.mark.skipif(not shutil.which("llvm-mc-22"), reason="needs llvm-mc-22")

# The target, the instruction, its class, and what its explanation must say.
CASES = [
    line.split(" # ")
    for line in """\
gfx942 # s_add_u32 s0, s1, s2 # SALU # s0 = s1 + s2 (u32)
gfx942 # s_cmp_lg_u32 s0, 0 # SALU # scc = whether s0 != 0
gfx942 # s_and_saveexec_b64 s[0:1], vcc # SALU # in s[0:1], then exec &= vcc
gfx942 # s_waitcnt vmcnt(2) lgkmcnt(0) # SOPP # at most 2 vector memory, 0 LDS or scalar memory
gfx1201 # s_wait_loadcnt_dscnt 0x301 # SOPP # at most 3 vector load, 1 LDS
gfx942 # s_load_dwordx4 s[0:3], s[4:5], 0x0 # SMEM # 16 bytes into s[0:3] # once for the whole wave
gfx942 # v_cvt_f32_f16_e32 v0, v1 # VOP1 # (f16 to f32)
gfx942 # v_subrev_f32_e32 v0, v1, v2 # VOP2 # v0 = v2 - v1
gfx942 # v_lshlrev_b32_e32 v0, v1, v2 # VOP2 # v0 = v2 << v1 # low 5 bits of the count
gfx942 # v_cndmask_b32_e32 v0, v1, v2, vcc # VOP2 # v0 = vcc ? v2 : v1
gfx942 # v_addc_co_u32_e32 v0, vcc, v1, v2, vcc # VOP2 # v0 = v1 + v2 + the carry in vcc
gfx942 # v_fmamk_f32 v0, v1, 0x40490fdb, v2 # VOP2 # v0 = v1 * 3.1415927 + v2
gfx942 # v_mul_f16_e32 v0, 0x4500, v1 # VOP2 # v0 = 5 * v1
gfx942 # v_ldexp_f32 v0, v1, 64 # VOP3 # 2 to the power of 64
gfx942 # v_cmp_ngt_f32_e32 vcc, v0, v1 # VOPC # vcc = the mask of lanes where not v0 > v1
gfx1100 # v_cmpx_gt_u32_e32 16, v0 # VOPC # keeps active only the lanes where 16 > v0
gfx942 # v_fma_f32 v0, -v1, |v2|, -1.0 clamp mul:2 # VOP3 # v0 = -v1 * |v2| + -1.0 # neg: v1 is # abs: the sign of v2 # held to [0, 1] # multiplied by 2
gfx942 # v_add_f32_e64 v0, -|v1|, v2 div:2 # VOP3 # abs: the sign of v1 is cleared at no cost; neg: v1 # divided by 2
gfx942 # v_add_u32_e64 v0, v1, v2 clamp # VOP3 # saturates
gfx942 # v_mad_u64_u32 v[0:1], s[0:1], v2, v3, v[4:5] # VOP3 # v[0:1] = v2 * v3 + v[4:5]
gfx942 # v_fma_f16 v0, v1, v2, v3 op_sel:[0,1,0,1] # VOP3 # op_sel: the high half of v2 is read, the result goes to the high half of v0
gfx1100 # v_dot2_f16_f16 v0, v1, v2, v3 op_sel:[0,0,1,0] # VOP3 # the high half of v3 is read
gfx942 # v_cvt_pk_fp8_f32 v0, v1, v2 op_sel:[0,0,1] # VOP3 # the pair (v1, v2) # (f32 to fp8) # high half of v0
gfx942 # v_pk_fma_f16 v0, v1, v2, v3 op_sel_hi:[0,1,1] # VOP3P # (2 x f16, packed) # op_sel_hi: the low half of v1 serves both
gfx942 # v_pk_mul_f16 v0, v1, v2 op_sel:[1,1] op_sel_hi:[1,0] # VOP3P # the high half of v1 serves both, v2 is swapped
gfx942 # v_pk_add_f32 v[0:1], v[2:3], v[4:5] neg_lo:[1,1] neg_hi:[0,1] # VOP3P # the low half of v[2:3] is negated # both halves of v[4:5]
gfx942 # v_fma_mix_f32 v0, v1, v2, v3 op_sel:[0,1,0] op_sel_hi:[1,1,0] # VOP3P # v1 is the f16 in its low half, v2 is the f16 in its high half
gfx942 # v_add_f16_sdwa v0, v1, v2 dst_sel:WORD_1 dst_unused:UNUSED_PAD src0_sel:DWORD src1_sel:WORD_1 # VOP2 # reads the high half of v2 and writes the high half of v0
gfx942 # v_mov_b32_dpp v0, v1 row_shr:1 row_mask:0xa bank_mask:0xf bound_ctrl:1 # VOP1 # 1 lanes lower # rows of 16 lanes in 0xa # reads 0
gfx1100 # v_dual_mul_f32 v0, v1, v2 :: v_dual_mov_b32 v3, v4 # VOPD # v0 = v1 * v2 (f32), and at once v3 = v4
gfx942 # ds_read2st64_b32 v[0:1], v2 offset0:1 offset1:2 # DS # 2 x 4 bytes, at byte offsets 256 and 512
gfx942 # ds_write_b128 v0, v[2:5] offset:16 # DS # stores 16 bytes from v[2:5] to LDS # 16 bytes are added
gfx1100 # ds_load_u16_d16_hi v0, v1 # DS # a high-half load
gfx942 # ds_add_rtn_f32 v0, v1, v2 # DS # an atomic: adds to the f32 value in LDS; v0 gets the old value
gfx942 # global_load_sbyte v0, v[2:3], off # global # 1 byte into v0 # sign-extended to 32 bits
gfx1100 # global_load_u16 v0, v[2:3], off # global # zero-extended to 32 bits
gfx1201 # global_load_d16_hi_i8 v0, v[2:3], off # global # 1 byte # sign-extended to 16 bits # high 16 bits
gfx942 # global_store_short_d16_hi v[2:3], v0, off nt # global # from v0 # a truncating store: only 16 bits, from the register's high half # non-temporal
gfx942 # global_atomic_smax v0, v[2:3], v1, off sc0 # global # the signed maximum # v0 gets the old value
gfx1201 # global_atomic_add_f32 v[2:3], v1, off scope:SCOPE_DEV # global # it returns nothing # SCOPE_DEV
gfx942 # buffer_store_dwordx2 v[0:1], v2, s[0:3], 0 offen # buffer # stores 8 bytes from v[0:1] # each lane's offset
gfx942 # scratch_load_dword v0, off, s32 # scratch # from scratch memory
gfx942 # v_mfma_f32_32x32x8_f16 a[0:15], v[0:1], v[2:3], 0 # MFMA # a[0:15] = v[0:1] x v[2:3] + 0 (32x8 by 8x32, f16 to f32)
gfx942 # v_smfmac_f32_16x16x32_f16 v[0:3], v[4:5], v[6:9], v10 abid:2 # MFMA # the indices are set 2
gfx942 # v_smfmac_f32_16x16x32_f16 v[0:3], v[4:5], v[6:9], v10 cbsz:1 abid:2 # MFMA # the first set
gfx90a # v_mfma_f32_16x16x16bf16_1k a[0:3], v[0:1], v[2:3], a[0:3] # MFMA # 16x16 by 16x16, bf16
gfx1100 # v_wmma_i32_16x16x16_iu8 v[0:7], v[8:11], v[12:15], v[0:7] neg_lo:[1,0,0] clamp # WMMA # the elements of v[8:11] are signed # saturates
""".splitlines()
]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case[1])
def test_explanation(case):
    _, text, encoding, *phrases = case
    found, explanation = explain(text)
    assert found == encoding
    assert [phrase for phrase in phrases if phrase not in explanation] == [], explanation


@pytest.mark.parametrize("target", ["gfx90a", "gfx942", "gfx950"])
def test_an_mfma_says_how_many_blocks_it_has(target):
    for each in instructions(TARGETS[target]):
        said = re.search(r"\((\d+) times", explain(f"{each.name} a0, v0, v1, a0")[1])
        assert (int(said[1]) if said else 1) == each.blocks, each.name


def test_a_negative_constant_is_no_modifier():
    assert "neg" not in explain("v_mul_f32_e64 v0, v1, -2.0")[1]


def test_an_unknown_instruction_is_not_guessed_at():
    assert explain("v_cubeid_f32 v0, v1, v2, v3") == ("VOP3", UNDESCRIBED)


@needs_llvm
@pytest.mark.parametrize("target", TARGETS)
def test_the_class_of_every_opcode(target):
    everything = instruction_set(target)
    assert len(everything) > 1000
    written = [text for name, text, *_ in CASES if name == target]
    everything += zip(written, (encoding for _, encoding in assembled("\n".join(written), target)), strict=True)
    assert [(text, encoding) for text, encoding in everything if format_of(explain(text)[0]) != encoding] == []
