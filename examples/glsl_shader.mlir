// Lights a pixel and packs it, with GLSL's built-ins: as `spirv.GL` ops, and by name where MLIR has no op.
func.func private @packUnorm4x8(vector<4xf32>) -> ui32

func.func @main() -> (vector<4xf32>, ui32) {
  %surface = spirv.Constant dense<[0.0, 3.0, 4.0]> : vector<3xf32>
  %light = spirv.Constant dense<[0.0, 0.0, 1.0]> : vector<3xf32>
  %paint = spirv.Constant dense<[1.0, 0.5, 0.25]> : vector<3xf32>
  %opaque = spirv.Constant 1.0 : f32

  %normal = spirv.GL.Normalize %surface : vector<3xf32>
  %facing = spirv.Dot %normal, %light : vector<3xf32> -> f32
  %lit = spirv.VectorTimesScalar %paint, %facing : (vector<3xf32>, f32) -> vector<3xf32>
  %colour = spirv.CompositeConstruct %lit, %opaque : (vector<3xf32>, f32) -> vector<4xf32>
  %pixel = call @packUnorm4x8(%colour) : (vector<4xf32>) -> ui32
  return %colour, %pixel : vector<4xf32>, ui32
}
