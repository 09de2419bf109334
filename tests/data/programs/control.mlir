// Recursion, branches, and the loops of scf and affine.
func.func @factorial(%n: i64) -> i64 {
  %one = arith.constant 1 : i64
  %last = arith.cmpi sle, %n, %one : i64
  cf.cond_br %last, ^done(%one : i64), ^more
^more:
  %less = arith.subi %n, %one : i64
  %rest = call @factorial(%less) : (i64) -> i64
  %product = arith.muli %n, %rest : i64
  cf.br ^done(%product : i64)
^done(%result: i64):
  return %result : i64
}

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %c20 = arith.constant 20 : index
  %twenty = arith.constant 20 : i64
  %callee = func.constant @factorial : (i64) -> i64
  %huge = func.call_indirect %callee(%twenty) : (i64) -> i64
  vector.print %huge : i64

  %power = scf.while (%k = %c1) : (index) -> index {
    %small = index.cmp ult(%k, %c20)
    scf.condition(%small) %k : index
  } do {
  ^bb0(%k: index):
    %next = index.mul %k, %c3
    scf.yield %next : index
  }
  vector.print %power : index

  %low = arith.constant 100 : i8
  %high = arith.constant 200 : i8
  %stride = arith.constant 40 : i8
  scf.for unsigned %k = %low to %high step %stride : i8 {
    vector.print %k : i8
  }

  %total = scf.parallel (%i, %j) = (%c0, %c1) to (%c3, %c20) step (%c1, %c3) init (%c1) -> index {
    %term = arith.muli %i, %j : index
    scf.reduce(%term : index) {
    ^bb0(%a: index, %b: index):
      %sum = arith.addi %a, %b : index
      scf.reduce.return %sum : index
    }
  }
  vector.print %total : index

  affine.for %i = -2 to 3 step 2 {
    %wrapped = affine.apply affine_map<(d0) -> (d0 mod 3 + d0 ceildiv 3)>(%i)
    %named = scf.index_switch %wrapped -> i64
    case 1 {
      scf.yield %twenty : i64
    }
    default {
      scf.yield %huge : i64
    }
    vector.print %named : i64
    affine.if affine_set<(d0) : (d0 - 1 >= 0)>(%i) {
      vector.print %wrapped : index
    }
  }
  %parts:3 = affine.delinearize_index %power into (2, 4, 5) : index, index, index
  %flat = affine.linearize_index [%parts#2, %parts#1] by (5, 4) : index
  vector.print %flat : index
  return
}
