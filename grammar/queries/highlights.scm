; Later patterns win, as in Neovim, Helix and the tree-sitter CLI.

["(" ")" "[" "]" "{" "}" "<" ">" "{-#" "#-}"] @punctuation.bracket
["," ":" "::"] @punctuation.delimiter
["=" "->" "+" "-" "*" "|" "floordiv" "ceildiv" "mod"] @operator

[
  "to" "into" "from" "in" "by" "step" "iter_args" "shared_outs" "init" "else" "do" "case" "default" "attributes"
  "ins" "outs" "low" "high" "output_shape" "offset" "sizes" "strides" "fastmath" "overflow" "reduce" "symbol" "min"
  "max" "str" "punctuation" "blocks" "threads" "clusters" "workgroup" "args"
  (flag)
  (visibility)
] @keyword
(keyword) @constant.builtin

(comment) @comment
(string_literal) @string
[(integer_literal) (matrix_shape) (dimension) (dynamic)] @number
(float_literal) @number.float
(boolean_literal) @boolean

[(value_use) (value_definition)] @variable
(parameter name: (value_definition) @variable.parameter)
(block_argument name: (value_definition) @variable.parameter)
(block_label) @label
(symbol_name) @function

[(integer_type) (float_type) (index_type) (none_type) (token_type)] @type.builtin
(vector_type "vector" @type.builtin)
(tensor_type "tensor" @type.builtin)
(memref_type "memref" @type.builtin)
(complex_type "complex" @type.builtin)
(tuple_type "tuple" @type.builtin)
[(dialect_type) (type_alias)] @type

[
  "dense" "sparse" "dense_resource" "array" "strided" "affine_map" "affine_set" "distinct" "loc" "callsite" "fused"
  (unit_attribute)
  (dialect_attribute)
  (attribute_alias)
] @attribute
(dictionary_entry key: (_) @property)
(property key: (_) @property)
(resource name: (_) @property)

(op_name) @function.builtin
(generic_op name: (string_literal) @function.builtin)
