// Before bufferization: one wave multiplies 16x16 matrices. A reaches the shared tensor by DMA, and B row by row.
#layout = #hal.pipeline.layout<bindings = [#hal.pipeline.binding<storage_buffer, ReadOnly>, #hal.pipeline.binding<storage_buffer, ReadOnly>, #hal.pipeline.binding<storage_buffer>]>
#none = affine_map<() -> ()>
!tile = tensor<16x16xf16>
func.func @multiply() attributes {translation_info = #iree_codegen.translation_info<pipeline = #iree_codegen.no_pipeline workgroup_size = [64, 1, 1] subgroup_size = 64>} {
  %c0 = arith.constant 0 : index
  %pad = arith.constant 0.0 : f16
  %zeros = arith.constant dense<0.0> : vector<4x1xf32>
  %true = arith.constant true
  %0 = hal.interface.binding.subspan layout(#layout) binding(0) flags(ReadOnly) : memref<16x16xf16>
  %1 = hal.interface.binding.subspan layout(#layout) binding(1) flags(ReadOnly) : memref<16x16xf16>
  %2 = hal.interface.binding.subspan layout(#layout) binding(2) : memref<16x16xf32>
  %loaded = iree_codegen.load_from_buffer %0 : memref<16x16xf16> -> !tile
  %a = iree_gpu.buffer_resource_cast %loaded : !tile
  %fusible = iree_codegen.load_from_buffer %1 : memref<16x16xf16> -> !tile
  %b = iree_codegen.fusion_barrier %fusible : !tile
  %shared = tensor.empty() : !tile
  %empty = tensor.empty() : tensor<16x16xf32>
  %product = scf.forall (%lane) in (64) shared_outs(%c = %empty) -> (tensor<16x16xf32>) {
    %place:2 = affine.delinearize_index %lane into (4, 16) : index, index
    %k = affine.apply affine_map<(group) -> (group * 4)>(%place#0)
    %tiles:2 = iree_gpu.barrier_region ins(%shared, %shared : !tile, !tile) {
    ^bb0(%left: !tile, %right: !tile):
      %with_a = iree_gpu.coalesced_gather_dma %a into %left lane(%lane) : !tile, !tile, index -> !tile
      %run = tensor.extract_slice %b[%place#1, %k] [1, 4] [1, 1] : !tile to tensor<4xf16>
      %with_b = tensor.insert_slice %run into %right[%place#1, %k] [1, 4] [1, 1] : tensor<4xf16> into !tile
      iree_gpu.yield %with_a, %with_b : !tile, !tile
    } : !tile, !tile
    %row = vector.transfer_read %tiles#0[%place#1, %k], %pad {in_bounds = [true, true]} : !tile, vector<1x4xf16>
    %column = vector.transfer_read %tiles#1[%k, %place#1], %pad {in_bounds = [true, true]} : !tile, vector<4x1xf16>
    %ready = iree_gpu.value_barrier %column : vector<4x1xf16>
    %sums = iree_codegen.inner_tiled ins(%row, %ready) outs(%zeros) <indexing_maps = [#none, #none, #none], iterator_types = [], kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>, semantics = #iree_gpu.mma_semantics<distributed = true, opaque = true>> : vector<1x4xf16>, vector<4x1xf16> into vector<4x1xf32>
    %written = iree_linalg_ext.map_store %sums into %c {
    ^bb0(%i: index, %j: index):
      %m = arith.addi %k, %i : index
      iree_linalg_ext.yield %m, %place#1, %true : index, index, i1
    } : vector<4x1xf32> into tensor<16x16xf32> -> tensor<16x16xf32>
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %written into %c[0, 0] [16, 16] [1, 1] : tensor<16x16xf32> into tensor<16x16xf32>
    }
  } {mapping = [#gpu.thread<linear_dim_0>]}
  iree_codegen.store_to_buffer %product, %2 : tensor<16x16xf32> into memref<16x16xf32>
  return
}
