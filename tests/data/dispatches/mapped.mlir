// After bufferization: each block reverses a row through workgroup memory.
#layout = #hal.pipeline.layout<bindings = [#hal.pipeline.binding<storage_buffer, ReadOnly>, #hal.pipeline.binding<storage_buffer>]>
!lds = memref<128xi32, #gpu.address_space<workgroup>>
func.func @reverse() attributes {translation_info = #iree_codegen.translation_info<pipeline = #iree_codegen.no_pipeline workgroup_size = [128, 1, 1] subgroup_size = 64>} {
  %in = hal.interface.binding.subspan layout(#layout) binding(0) flags(ReadOnly) : memref<2x3x128xi32>
  %out = hal.interface.binding.subspan layout(#layout) binding(1) : memref<2x3x128xi32>
  %tile = memref.alloc() : !lds
  scf.forall (%i, %j) in (2, 3) {
    scf.forall (%wave, %lane) in (2, 64) {
      %t = affine.apply affine_map<(wave, lane) -> (wave * 64 + lane)>(%wave, %lane)
      %mirror = affine.apply affine_map<(t) -> (127 - t)>(%t)
      %own = memref.load %in[%i, %j, %t] : memref<2x3x128xi32>
      memref.store %own, %tile[%t] : !lds
      gpu.barrier
      %other = memref.load %tile[%mirror] : !lds
      memref.store %other, %out[%i, %j, %t] : memref<2x3x128xi32>
    } {mapping = [#gpu.thread<linear_dim_1>, #gpu.thread<linear_dim_0>]}
  } {mapping = [#iree_codegen.workgroup_mapping<y>, #iree_codegen.workgroup_mapping<x>]}
  memref.copy %out, %out : memref<2x3x128xi32> to memref<2x3x128xi32>
  return
}
