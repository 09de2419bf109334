; A header's arguments belong to its op, so an op with regions is a scope too. Its results are outside that node.
[
  (region) (func_func_op) (gpu_func_op) (gpu_launch_op) (scf_for_op) (scf_while_op) (scf_parallel_op) (scf_forall_op)
  (affine_for_op) (affine_parallel_op) (linalg_reduce_op) (linalg_map_op) (spirv_func_op)
] @local.scope

(value_definition) @local.definition
(block label: (block_label) @local.definition)
(attribute_alias_definition name: (attribute_alias) @local.definition)
(type_alias_definition name: (type_alias) @local.definition)

[(value_use) (attribute_alias) (type_alias)] @local.reference
(successor label: (block_label) @local.reference)
