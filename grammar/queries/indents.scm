[
  (region) (dictionary) (brace_group) (paren_group) (bracket_group) (array_attribute) (element_list) (operand_list)
  (parameter_list) (binding_list) (resource_group) (file_metadata)
] @indent.begin

["}" ")" "]" "#-}"] @indent.branch @indent.end
(block label: (block_label) @indent.branch)
(comment) @indent.auto
