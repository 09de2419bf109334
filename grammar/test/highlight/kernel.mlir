func.func private @kernel(%row: vector<4xf32>) {
// <- function.builtin
//        ^ keyword
//                ^ function
//                              ^ type.builtin
//                                     ^ number
  %sum = vector.reduction <add>, %row {note = "text"} : vector<4xf32> into f32
  // <- variable
  //                       ^ constant.builtin
  //                                   ^ property
  //                                           ^ string
  //                                                                  ^ keyword
  my.print %sum : f32
  // <- function.builtin
  //              ^ type.builtin
  return
}
