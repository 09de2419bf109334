// The ops that give a program its structure. tests/data/spirv_values.txt has those that compute.
spirv.module @library Physical64 OpenCL requires #spirv.vce<v1.0, [Kernel, Linkage], []> attributes {note} {
  spirv.func @_Z4fabsf(f32) -> f32 "None" attributes {
    linkage_attributes = #spirv.linkage_attributes<linkage_name = "_Z4fabsf", linkage_type = <Import>>
  }
  spirv.func @magnitude(%x: f32, %wanted: i1) -> f32 "Inline|Pure" {
    spirv.BranchConditional %wanted [3, 1], ^take, ^done(%x : f32)
  ^take:
    %y = spirv.FunctionCall @_Z4fabsf(%x) : (f32) -> f32
    spirv.Branch ^done(%y : f32)
  ^done(%result: f32):
    spirv.ReturnValue %result : f32
  }
  spirv.func @foreign_parts(%x: f32, %flag: i1) "None" {
    %table = spirv.Constant dense<[1, 2]> : tensor<2xi32> : !spirv.array<2 x i32>
    %rows = spirv.Constant [dense<1.0> : vector<2xf32>] : !spirv.array<1 x vector<2xf32>>
    %first = spirv.CompositeExtract %table[0 : i32] : !spirv.array<2 x i32>
    %cell = spirv.Variable : !spirv.ptr<f32, Function>
    %bytes = spirv.Bitcast %cell : !spirv.ptr<f32, Function> to !spirv.ptr<i32, Function>
    spirv.mlir.selection {
      spirv.BranchConditional %flag, ^then, ^merge
    ^then:
      %twice = spirv.FAdd %x, %x {kept} : f32
      %root = spirv.GL.Sqrt %twice : f32 {kept}
      spirv.Store "Function" %cell, %root : f32
      spirv.Branch ^merge
    ^merge:
      spirv.mlir.merge
    }
    spirv.Return
  }
}
