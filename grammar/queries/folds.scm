[
  (region)
  (dictionary)
  (brace_group)
  (array_attribute)
  (dense_attribute)
  (file_metadata)
  (comment)+
] @fold
