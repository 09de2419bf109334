// A work-group reverses four numbers in local memory and sums them up, with OpenCL C's built-ins.
!global = memref<4xi32>
!local = memref<4xi32, #gpu.address_space<workgroup>>

func.func private @_Z12get_local_idj(i32) -> index
func.func private @_Z7barrierj(i32)
func.func private @_Z29work_group_scan_inclusive_addi(i32) -> i32
func.func private @async_work_group_copy(!local, !global, index, i64) -> i64
func.func private @wait_group_events(i32, memref<i64>)
func.func private @vload4(index, !global) -> vector<4xi32>

memref.global @numbers : !global = dense<[1, 2, 3, 4]>

func.func @main() -> (vector<4xi32>, vector<4xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %c4 = arith.constant 4 : index
  %numbers = memref.get_global @numbers : !global
  %sums = memref.alloc() : !global

  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%lx = %c4, %ly = %c1, %lz = %c1) workgroup(%tile : !local) {
    %zero = arith.constant 0 : i32
    %one = arith.constant 1 : i32
    %no_event = arith.constant 0 : i64
    %events = memref.alloca() : memref<i64>
    %copied = func.call @async_work_group_copy(%tile, %numbers, %c4, %no_event) : (!local, !global, index, i64) -> i64
    memref.store %copied, %events[] : memref<i64>
    func.call @wait_group_events(%one, %events) : (i32, memref<i64>) -> ()

    %id = func.call @_Z12get_local_idj(%zero) : (i32) -> index
    %mirror = arith.subi %c3, %id : index
    %number = memref.load %tile[%mirror] : !local
    func.call @_Z7barrierj(%one) : (i32) -> ()
    memref.store %number, %numbers[%id] : !global
    %sum = func.call @_Z29work_group_scan_inclusive_addi(%number) : (i32) -> i32
    memref.store %sum, %sums[%id] : !global
    gpu.terminator
  }

  %reversed = call @vload4(%c0, %numbers) : (index, !global) -> vector<4xi32>
  %totals = call @vload4(%c0, %sums) : (index, !global) -> vector<4xi32>
  return %reversed, %totals : vector<4xi32>, vector<4xi32>
}
