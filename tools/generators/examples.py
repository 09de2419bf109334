"""Makes the examples in an op's template go together, so that its snippet passes the checks as it stands."""

import re

from mlirvec.dialects import read_program
from mlirvec.syntax.source import Source

_PLACE = re.compile(r"~[^~]*~|`(?P<label>[^`|]*)\|(?P<example>[^`|]*)[^`]*`")
_MOST_CORRECTIONS = 4

_LDS = "memref<?xf16, #gpu.address_space<workgroup>>"
_COPY = "memref<8xi32, #gpu.address_space<global>>; memref<8xi32, #gpu.address_space<workgroup>>"
_FP8, _SCALES, _DESCRIPTOR = "vector<4xf8E4M3FN>", "vector<4xf8E8M0FNU>", "!amdgpu.tdm_descriptor"
_TYPES = {
    "amdgpu.ext_packed_fp8": f"{_FP8}; f32",
    "amdgpu.gather_to_lds": f"f32; memref<?xf16>; {_LDS}",
    "amdgpu.make_dma_base": f"{_COPY}; !amdgpu.tdm_base<i32>",
    "amdgpu.make_dma_descriptor": f"!amdgpu.tdm_base<i32>; {_DESCRIPTOR}",
    "amdgpu.make_gather_dma_base": f"{_COPY}; !amdgpu.tdm_gather_base<i32, i32>",
    "amdgpu.make_gather_dma_descriptor": f"!amdgpu.tdm_gather_base<i32, i32>; vector<4xi32>; {_DESCRIPTOR}",
    "amdgpu.packed_scaled_trunc": f"vector<2xf32>; {_FP8}; {_FP8}",
    "amdgpu.packed_stoch_round_fp8 amdgpu.packed_trunc_2xfp8": f"f32; {_FP8}; {_FP8}",
    "amdgpu.raw_buffer_atomic_fadd amdgpu.raw_buffer_atomic_fmax": "f32",
    "amdgpu.raw_buffer_atomic_smax amdgpu.raw_buffer_atomic_umin": "i32; memref<?xi32>",
    "amdgpu.scaled_ext_packed": f"{_FP8}; vector<2xf32>",
    "amdgpu.scaled_ext_packed_matrix": f"vector<8xf4E2M1FN>; {_SCALES}; vector<8xf32>",
    "amdgpu.scaled_mfma": f"{_SCALES}; vector<32xf8E4M3FN>; {_SCALES}; vector<32xf8E4M3FN>",
    "amdgpu.scaled_wmma": f"{_SCALES}; vector<64xf8E4M3FN>; {_SCALES}; vector<64xf8E4M3FN>; vector<8xf32>",
    "amdgpu.sparse_mfma": "vector<4xi8>; vector<4xf16>; vector<8xf16>",
    "amdgpu.tensor_load_to_lds amdgpu.tensor_store_from_lds": _DESCRIPTOR,
    "amdgpu.transpose_load": f"{_LDS}; vector<4xf16>",
    "arith.extf arith.scaling_extf": "vector<4xf16>",
    "arith.extsi arith.extui spirv.SConvert spirv.UConvert": "vector<4xi16>",
    "arith.index_cast arith.index_castui": "i32; index",
    "arith.scaling_truncf": "vector<4xf32>; vector<4xf32>; vector<4xf16>",
    "arith.truncf spirv.FConvert": "vector<4xf32>; vector<4xf16>",
    "arith.trunci": "vector<4xi32>; vector<4xi16>",
    "bufferization.alloc_tensor tensor.empty tensor.generate": "tensor<?xf32>",
    "gpu.dynamic_shared_memory": "memref<?xi8, #gpu.address_space<workgroup>>",
    "gpu.host_register gpu.host_unregister": "memref<*xf32>",
    "index.casts index.castu": "i32; index",
    "llvm.intr.matrix.multiply": "vector<1xf32>; vector<1xf32>; vector<1xf32>",
    "llvm.intr.matrix.transpose": "vector<1xf32>; vector<1xf32>",
    "memref.collapse_shape": "memref<2x2xf32>; memref<4xf32>",
    "memref.expand_shape": "memref<4xf32>; memref<2x2xf32>",
    "memref.global": "memref<4xf32>",
    "memref.realloc": "memref<4xf32>; memref<8xf32>",
    "memref.reshape": "memref<?xf32>; memref<1xindex>",
    "memref.subview": "memref<?xf32>; memref<4xf32, strided<[1]>>",
    "spirv.Bitcast": "vector<4xf32>; vector<4xi32>",
    "spirv.GL.Cross": "vector<3xf32>",
    "spirv.GL.FrexpStruct": "f32; !spirv.struct<(f32, i32)>",
    "spirv.GL.Ldexp": "f32; i32; f32",
    "spirv.IAddCarry spirv.ISubBorrow spirv.SMulExtended spirv.UMulExtended": "!spirv.struct<(i32, i32)>",
    "spirv.SDot spirv.SDotAccSat spirv.SUDot spirv.SUDotAccSat spirv.UDot spirv.UDotAccSat": "vector<4xi8>",
    "spirv.VectorTimesScalar": "vector<4xf32>; f32",
    "tensor.collapse_shape": "tensor<2x2xf32>; tensor<4xf32>",
    "tensor.expand_shape": "tensor<4xf32>; tensor<2x2xf32>",
    "tensor.scatter": "tensor<1xf32>",
    "vector.insert": "f32",
    "vector.insert_strided_slice": "vector<2xf32>",
    "vector.step": "vector<4xindex>",
    "vector.transpose": "vector<2x4xf32>",
    "vector.type_cast": "memref<4xf32>; memref<vector<4xf32>>",
}
"""The first types of the shortest form, where neither the row's constraints nor a check's suggestion give them."""
_BY_OP = {name: types.split("; ") for names, types in _TYPES.items() for name in names.split()}


def _suggested(name: str, template: str) -> str:
    """Takes the first suggestion that the checks have for an example of the shortest form."""
    text, places, copied = f"#map = affine_map<(d0) -> (d0)>\nfunc.func @f() {{\n{name}", {}, 0
    for place in _PLACE.finditer(template):
        text += template[copied : place.start()]
        example, copied = place["example"] or "", place.end()
        places[len(text), len(text) + len(example)] = place
        text += example
    for found in read_program(Source(f"{text}{template[copied:]}\nmy.end\n}}".encode())).diagnostics():
        if found.suggestion and found.code == "inferred-type" and found.span in places:
            start, end = places[found.span].span("example")
            return template[:start] + found.suggestion + template[end:]
    return template


def with_sound_examples(name: str, template: str) -> str:
    types = iter(_BY_OP.get(name, ()))

    def typed(place: re.Match[str]) -> str:
        is_type = place["label"] and "type" in place["label"]
        return f"`{place['label']}|{next(types, place['example'])}`" if is_type and name in _BY_OP else place[0]

    template = _PLACE.sub(typed, template)
    for _ in range(_MOST_CORRECTIONS):
        if template == (template := _suggested(name, template)):
            break
    return template
