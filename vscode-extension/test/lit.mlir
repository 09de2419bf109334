// RUN: mlir-opt %s | FileCheck %s --check-prefixes=CHECK,GFX942
// NOTE: neither RUN: nor CHECK: counts here, nor %s or {{.*}}

// CHECK-LABEL: func @same(
// CHECK-SAME: %[[ARG:.+]]: {{.*}}
// GFX942-COUNT-2: i32
// CHECK{LITERAL}: return
func.func @same(%x: i32) -> i32 {
  return %x : i32
}
