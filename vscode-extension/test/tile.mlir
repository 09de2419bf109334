#maps = [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (k, n)>, affine_map<(m, n, k) -> (m, n)>]
#matmul = {indexing_maps = #maps, iterator_types = ["parallel", "parallel", "reduction"]}

gpu.module @kernels {
  gpu.func @tile(%a: memref<16x16xf16>, %b: memref<16x16xf16>, %c: memref<16x16xf32>) kernel {
    %c0 = arith.constant 0 : index
    %lhs = vector.load %a[%c0, %c0] : memref<16x16xf16>, vector<16x16xf16>
    %rhs = vector.load %b[%c0, %c0] : memref<16x16xf16>, vector<16x16xf16>
    %acc = vector.load %c[%c0, %c0] : memref<16x16xf32>, vector<16x16xf32>
    %product = vector.contract #matmul %lhs, %rhs, %acc : vector<16x16xf16>, vector<16x16xf16> into vector<16x16xf32>
    vector.store %product, %c[%c0, %c0] : memref<16x16xf32>, vector<16x16xf32>
    gpu.return
  }
}
