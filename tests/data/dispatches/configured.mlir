// Each thread adds the push constant, and 100 times the number of threads, to one element. The result lies 64 bytes
// into its binding.
#layout = #hal.pipeline.layout<constants = 1, bindings = [#hal.pipeline.binding<storage_buffer, ReadOnly>, #hal.pipeline.binding<storage_buffer>]>
#whole = #iree_vector_ext.nested_layout<subgroup_tile = [1], batch_tile = [1], outer_tile = [1], thread_tile = [1], element_tile = [1], subgroup_strides = [0], thread_strides = [0]>
!in = memref<2x64xi32, #hal.descriptor_type<storage_buffer>>
!out = memref<2x64xi32, strided<[64, 1], offset: 16>, #hal.descriptor_type<storage_buffer>>
util.func private @sum(%a: i32, %b: i32) -> i32 {
  %sum = arith.addi %a, %b : i32
  util.return %sum : i32
}
func.func @shift() {
  %c64 = arith.constant 64 : index
  %c100 = arith.constant 100 : index
  iree_codegen.workgroup_count_hint(2)
  %word = hal.interface.constant.load layout(#layout) ordinal(0) : i32
  %step = util.assume.int %word[<umin = 0, umax = 0>, <umin = 4, umax = 64, udiv = 4>] : i32
  %plain = hal.interface.binding.subspan layout(#layout) binding(0) flags(ReadOnly) : !in
  %in = iree_codegen.swizzle_hint %plain[#iree_codegen.rotate_rows<64, 4>] : !in
  %out = hal.interface.binding.subspan layout(#layout) binding(1) alignment(64) offset(%c64) : !out
  %id = gpu.thread_id x
  %thread = iree_codegen.index_hint %id(#iree_gpu.lane_increment<64>) : index
  %block = hal.interface.workgroup.id[0] upper_bound 2 : index
  %count = hal.interface.workgroup.count[0] : index
  %blocks = iree_tensor_ext.dispatch.workload.ordinal %count, 0 : index
  %size = hal.interface.workgroup.size[0] : index
  %threads = arith.muli %blocks, %size : index
  %scaled = arith.muli %threads, %c100 : index
  %narrow = arith.index_cast %scaled : index to i32
  %hidden = util.optimization_barrier %narrow : i32
  %amount = util.call @sum(%hidden, %step) : (i32, i32) -> i32
  %amounts = vector.broadcast %amount : i32 to vector<1xi32>
  %loaded = vector.load %in[%block, %thread] : !in, vector<1xi32>
  %laid_out = iree_vector_ext.to_layout %loaded to layout(#whole) : vector<1xi32>
  %result = arith.addi %laid_out, %amounts : vector<1xi32>
  vector.store %result, %out[%block, %thread] : !out, vector<1xi32>
  return
}
iree_codegen.dispatch_config @shift workgroup_size = [64, 1, 1] subgroup_size = 64 {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  iree_codegen.yield %c2, %c1, %c1 : index, index, index
}
