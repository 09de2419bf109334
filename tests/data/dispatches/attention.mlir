// With a mask, and a region that halves each score.
#layout = #hal.pipeline.layout<bindings = [#hal.pipeline.binding<storage_buffer>, #hal.pipeline.binding<storage_buffer>, #hal.pipeline.binding<storage_buffer>, #hal.pipeline.binding<storage_buffer>]>
func.func @attend() {
  %scale = arith.constant 0.25 : f32
  %half = arith.constant 0.5 : f32
  %mask = arith.constant dense<[[true, false, true], [true, true, true]]> : tensor<2x3xi1>
  %0 = hal.interface.binding.subspan layout(#layout) binding(0) : memref<2x4xf32>
  %1 = hal.interface.binding.subspan layout(#layout) binding(1) : memref<3x4xf32>
  %2 = hal.interface.binding.subspan layout(#layout) binding(2) : memref<3x5xf32>
  %3 = hal.interface.binding.subspan layout(#layout) binding(3) : memref<2x5xf32>
  %q = iree_codegen.load_from_buffer %0 : memref<2x4xf32> -> tensor<2x4xf32>
  %k = iree_codegen.load_from_buffer %1 : memref<3x4xf32> -> tensor<3x4xf32>
  %v = iree_codegen.load_from_buffer %2 : memref<3x5xf32> -> tensor<3x5xf32>
  %empty = tensor.empty() : tensor<2x5xf32>
  %r = iree_linalg_ext.attention <indexing_maps = [affine_map<(m, n, k1, k2) -> (m, k1)>, affine_map<(m, n, k1, k2) -> (k2, k1)>, affine_map<(m, n, k1, k2) -> (k2, n)>, affine_map<(m, n, k1, k2) -> ()>, affine_map<(m, n, k1, k2) -> (m, k2)>, affine_map<(m, n, k1, k2) -> (m, n)>]> ins(%q, %k, %v, %scale, %mask : tensor<2x4xf32>, tensor<3x4xf32>, tensor<3x5xf32>, f32, tensor<2x3xi1>) outs(%empty : tensor<2x5xf32>) {
  ^bb0(%score: f32):
    %halved = arith.mulf %score, %half : f32
    iree_linalg_ext.yield %halved : f32
  } -> tensor<2x5xf32>
  iree_codegen.store_to_buffer %r, %3 : tensor<2x5xf32> into memref<2x5xf32>
  return
}
