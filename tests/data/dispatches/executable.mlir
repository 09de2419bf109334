// A whole module, whose dispatch doubles as many rows as its push constant says.
#target = #hal.executable.target<"rocm", "rocm-hsaco-fb", {iree_codegen.target_info = #iree_gpu.target<arch = "gfx1201", features = "", wgp = <compute = fp32, storage = b32, subgroup = none, subgroup_size_choices = [32], max_workgroup_sizes = [1024, 1024, 1024], max_thread_count_per_workgroup = 1024, max_workgroup_memory_bytes = 65536, max_workgroup_counts = [65535, 65535, 65535]>>}>
#layout = #hal.pipeline.layout<constants = 1, bindings = [#hal.pipeline.binding<storage_buffer, ReadOnly>, #hal.pipeline.binding<storage_buffer>]>
!rows_in = !iree_tensor_ext.dispatch.tensor<readonly:tensor<?x4xf32>>
!rows_out = !iree_tensor_ext.dispatch.tensor<writeonly:tensor<?x4xf32>>
hal.executable private @doubling {
  hal.executable.variant public @rocm target(#target) {
    hal.executable.export public @twice ordinal(0) layout(#layout) count(%device: !hal.device, %rows: index) -> (index, index, index) {
      %c1 = arith.constant 1 : index
      hal.return %rows, %c1, %c1 : index, index, index
    } <workgroup_size = [32 : index, 1 : index, 1 : index], subgroup_size = 32>
    builtin.module {
      func.func @twice() {
        %c0 = arith.constant 0 : index
        %word = hal.interface.constant.load layout(#layout) ordinal(0) : i32
        %wide = arith.index_castui %word : i32 to index
        %bounded = util.assume.int %wide<umin = 1, umax = 100> : index
        %rows = iree_tensor_ext.dispatch.workload.ordinal %bounded, 0 : index
        %in = hal.interface.binding.subspan layout(#layout) binding(0) alignment(64) offset(%c0) flags(ReadOnly) : !rows_in{%rows}
        %out = hal.interface.binding.subspan layout(#layout) binding(1) alignment(64) offset(%c0) : !rows_out{%rows}
        %block = hal.interface.workgroup.id[0] : index
        %row = iree_tensor_ext.dispatch.tensor.load %in, offsets = [%block, 0], sizes = [1, 4], strides = [1, 1] : !rows_in{%rows} -> tensor<4xf32>
        %sum = arith.addf %row, %row : tensor<4xf32>
        iree_tensor_ext.dispatch.tensor.store %sum, %out, offsets = [%block, 0], sizes = [1, 4], strides = [1, 1] : tensor<4xf32> -> !rows_out{%rows}
        return
      }
    }
  }
}
util.func public @main(%view: !hal.buffer_view) -> index {
  %rows = hal.buffer_view.dim<%view : !hal.buffer_view>[0] : index
  util.return %rows : index
}
