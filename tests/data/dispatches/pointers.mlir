// As Wave writes a kernel: each binding is a pointer, and only the host knows its size. It transposes.
#translation = #iree_codegen.translation_info<pipeline = #iree_codegen.no_pipeline workgroup_size = [32, 2, 1] subgroup_size = 32>
stream.executable private @transpose {
  stream.executable.export public @transpose workgroups() -> (index, index, index) {
    %c1 = arith.constant 1 : index
    %c3 = arith.constant 3 : index
    stream.return %c3, %c1, %c1 : index, index, index
  }
  builtin.module {
    func.func @transpose(%from: !stream.binding, %to: !stream.binding) attributes {translation_info = #translation} {
      %c0 = arith.constant 0 : index
      %source = stream.binding.subspan %from[%c0] : !stream.binding -> memref<f16>
      %target = stream.binding.subspan %to[%c0] : !stream.binding -> memref<f16>
      %in = memref.reinterpret_cast %source to offset: [0], sizes: [6, 32], strides: [32, 1] : memref<f16> to memref<6x32xf16, strided<[32, 1]>>
      %out = memref.reinterpret_cast %target to offset: [0], sizes: [32, 6], strides: [6, 1] : memref<f16> to memref<32x6xf16, strided<[6, 1]>>
      %block = gpu.block_id x
      %x = gpu.thread_id x
      %y = gpu.thread_id y
      %row = affine.apply affine_map<()[block, y] -> (block * 2 + y)>()[%block, %y]
      %element = memref.load %in[%row, %x] : memref<6x32xf16, strided<[32, 1]>>
      memref.store %element, %out[%x, %row] : memref<32x6xf16, strided<[6, 1]>>
      return
    }
  }
}
func.func @host(%a: tensor<6x32xf16>, %b: tensor<32x6xf16>) -> tensor<32x6xf16> {
  %r = flow.dispatch @transpose::@transpose(%a, %b) : (tensor<6x32xf16>, tensor<32x6xf16>) -> %b
  return %r : tensor<32x6xf16>
}
