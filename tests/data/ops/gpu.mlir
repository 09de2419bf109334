// Every known op of `gpu` and `amdgpu`, in a form that MLIR 22 accepts.
!shared = memref<64xf16, #gpu.address_space<workgroup>>

gpu.module @kernels {
  gpu.func @lanes(%x: f32, %n: i32) workgroup(%tile: !shared) kernel {
    %thread = gpu.thread_id x upper_bound 64
    %block = gpu.block_id y
    %threads = gpu.block_dim z
    %blocks = gpu.grid_dim x
    %global = gpu.global_id x
    %cluster = gpu.cluster_id x
    %clusters = gpu.cluster_dim x
    %in_cluster = gpu.cluster_block_id x
    %per_cluster = gpu.cluster_dim_blocks x
    %lane = gpu.lane_id
    %wave = gpu.subgroup_id : index
    %waves = gpu.num_subgroups : index
    %width = gpu.subgroup_size : index
    %bytes = gpu.dynamic_shared_memory : memref<?xi8, #gpu.address_space<workgroup>>
    gpu.barrier
    %shuffled, %valid = gpu.shuffle xor %x, %n, %n : f32
    %rotated:2 = gpu.rotate %x, 1, 16 : f32
    %first = gpu.subgroup_broadcast %x, specific_lane %n : f32
    %sum = gpu.subgroup_reduce add %x cluster(size = 4, stride = 2) : (f32) -> f32
    %all = gpu.all_reduce maxnumf %x uniform {} : (f32) -> f32
    %share = gpu.warp_execute_on_lane_0(%lane)[32] -> (vector<2xf32>) {
      %whole = vector.broadcast %x : f32 to vector<64xf32>
      gpu.yield %whole : vector<64xf32>
    }
    gpu.printf "%f\n", %sum : f32
    gpu.return
  }
}

func.func @launch(%size: index) {
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %size, %gy = %size, %gz = %size)
             threads(%tx, %ty, %tz) in (%sx = %size, %sy = %size, %sz = %size) workgroup(%tile: !shared) {
    gpu.terminator
  }
  return
}

func.func @matrices(%h4: vector<4xf16>, %h8: vector<8xf16>, %h16: vector<16xf16>, %c4: vector<4xf32>,
                    %c8: vector<8xf32>, %q32: vector<32xf4E2M1FN>, %q64: vector<64xf4E2M1FN>,
                    %scales: vector<4xf8E8M0FNU>, %picks: vector<4xi8>) {
  %mfma = amdgpu.mfma 16x16x16 %h4 * %h4 + %c4 blgp = none : vector<4xf16>, vector<4xf16>, vector<4xf32>
  %wmma = amdgpu.wmma 16x16x16 %h16 * %h16 + %c8 : vector<16xf16>, vector<16xf16>, vector<8xf32>
  %sparse = amdgpu.sparse_mfma 16x16x32 %h4 * %h8 + %c4 sparse(%picks : vector<4xi8>)
    : vector<4xf16>, vector<8xf16>, vector<4xf32>
  %scaled = amdgpu.scaled_mfma 16x16x128 (%scales[0] * %q32) * (%scales[1] * %q32) + %c4
    : vector<4xf8E8M0FNU>, vector<32xf4E2M1FN>, vector<4xf8E8M0FNU>, vector<32xf4E2M1FN>, vector<4xf32>
  %scaled_wmma = amdgpu.scaled_wmma 16x16x128 (%scales * %q64) * (%scales * %q64) + %c8
    {a_first_scale_lane = 0 : i32, b_first_scale_lane = 16 : i32}
    : vector<4xf8E8M0FNU>, vector<64xf4E2M1FN>, vector<4xf8E8M0FNU>, vector<64xf4E2M1FN>, vector<8xf32>
  return
}

func.func @buffers(%floats: memref<64xf32>, %ints: memref<64xi32>, %halves: memref<64xf16>, %lds: !shared,
                   %x: f32, %n: i32, %i: index, %rows: vector<4xi32>) {
  %load = amdgpu.raw_buffer_load {boundsCheck = false} %floats[%n] sgprOffset %n : memref<64xf32>, i32 -> vector<4xf32>
  amdgpu.raw_buffer_store %x -> %floats[%n] : f32 -> memref<64xf32>, i32
  amdgpu.raw_buffer_atomic_fadd %x -> %floats[%n] : f32 -> memref<64xf32>, i32
  amdgpu.raw_buffer_atomic_fmax %x -> %floats[%n] : f32 -> memref<64xf32>, i32
  amdgpu.raw_buffer_atomic_smax %n -> %ints[%n] : i32 -> memref<64xi32>, i32
  amdgpu.raw_buffer_atomic_umin %n -> %ints[%n] : i32 -> memref<64xi32>, i32
  %old = amdgpu.raw_buffer_atomic_cmpswap %n, %n -> %ints[%n] : i32 -> memref<64xi32>, i32
  %fat = amdgpu.fat_raw_buffer_cast %floats resetOffset
    : memref<64xf32> to memref<64xf32, #amdgpu.address_space<fat_raw_buffer>>
  amdgpu.gather_to_lds %halves[%i], %lds[%i] : vector<2xf16>, memref<64xf16>, !shared
  %tile = amdgpu.transpose_load %lds[%i] : !shared -> vector<4xf16>
  amdgpu.lds_barrier
  amdgpu.sched_barrier allow = <valu|salu>
  amdgpu.memory_counter_wait load(0) ds(1)
  %base = amdgpu.make_dma_base %halves[%i], %lds[%i] : memref<64xf16>, !shared -> !amdgpu.tdm_base<f16>
  %gather = amdgpu.make_gather_dma_base %halves[%i], %lds[%i]
    : memref<64xf16>, !shared -> !amdgpu.tdm_gather_base<f16, i32>
  %plan = amdgpu.make_dma_descriptor %base globalSize [8, 8] globalStride [8, 1] sharedSize [8, 8]
    : !amdgpu.tdm_base<f16> -> !amdgpu.tdm_descriptor
  %rows_plan = amdgpu.make_gather_dma_descriptor %gather[%rows] globalSize [8, 8] globalStride [8, 1] sharedSize [4, 8]
    : !amdgpu.tdm_gather_base<f16, i32>, vector<4xi32> -> !amdgpu.tdm_descriptor
  amdgpu.tensor_load_to_lds %plan : !amdgpu.tdm_descriptor
  amdgpu.tensor_store_from_lds %plan : !amdgpu.tdm_descriptor
  return
}

func.func @packing(%x: f32, %n: i32, %pair: vector<2xf32>, %bytes: vector<4xf8E4M3FN>, %eight: vector<8xf8E4M3FN>,
                   %scales: vector<4xf8E8M0FNU>) {
  %neighbour = amdgpu.dpp %x %x quad_perm([1 : i32, 0 : i32, 3 : i32, 2 : i32]) : f32
  %swizzled = amdgpu.swizzle_bitmode %x 31 0 1 : f32
  %swapped = amdgpu.permlane_swap %x 16 : f32
  %one = amdgpu.ext_packed_fp8 %bytes[3] : vector<4xf8E4M3FN> to f32
  %two = amdgpu.scaled_ext_packed %bytes[0], %x : vector<4xf8E4M3FN> to vector<2xf16>
  %all = amdgpu.scaled_ext_packed_matrix %eight scale(%scales) blockSize(32) firstScaleLane(0) firstScaleByte(0)
    : vector<8xf8E4M3FN>, vector<4xf8E8M0FNU> -> vector<8xf32>
  %low = amdgpu.packed_trunc_2xfp8 %x, undef into undef[word 0] : f32 to vector<4xf8E4M3FN>
  %high = amdgpu.packed_scaled_trunc %pair into %low[1], %x
    : vector<2xf32> to vector<4xf8E4M3FN> into vector<4xf8E4M3FN>
  %random = amdgpu.packed_stoch_round_fp8 %x + %n into undef[2] : f32 to vector<4xf8E4M3FN>
  return
}

module @host attributes {gpu.container_module} {
  gpu.module @device {
    gpu.func @kernel(%x: f32, %m: memref<?xf32>) kernel {
      gpu.return
    }
  }
  func.func @host(%x: f32, %size: index, %n: i32, %unranked: memref<*xf32>, %m: memref<?xf32>) {
    gpu.set_default_device %n
    gpu.host_register %unranked : memref<*xf32>
    %start = gpu.wait async
    %buffer, %allocated = gpu.alloc async [%start] host_shared (%size) : memref<?xf32>
    %filled = gpu.memset async [%allocated] %buffer, %x : memref<?xf32>, f32
    %ran = gpu.launch_func async [%filled] @device::@kernel blocks in (%n, %n, %n) threads in (%n, %n, %n) : i32
      dynamic_shared_memory_size %n args(%x : f32, %buffer : memref<?xf32>)
    gpu.wait [%ran]
    gpu.launch_func @device::@kernel clusters in (%size, %size, %size) blocks in (%size, %size, %size)
      threads in (%size, %size, %size) args(%x : f32, %buffer : memref<?xf32>)
    gpu.memcpy %m, %buffer : memref<?xf32>, memref<?xf32>
    gpu.dealloc %buffer : memref<?xf32>
    gpu.host_unregister %unranked : memref<*xf32>
    return
  }
}
