(func_func_op symbol: (symbol_name) @name) @definition.function
(gpu_func_op symbol: (symbol_name) @name) @definition.function
(spirv_func_op symbol: (symbol_name) @name) @definition.function
(spirv_module_op symbol: (symbol_name) @name) @definition.module
(module_op symbol: (symbol_name) @name) @definition.module
(gpu_module_op symbol: (symbol_name) @name) @definition.module
(memref_global_op symbol: (symbol_name) @name) @definition.constant
(attribute_alias_definition name: (attribute_alias) @name) @definition.constant
(type_alias_definition name: (type_alias) @name) @definition.type

(func_call_op callee: (symbol_reference) @name) @reference.call
(spirv_call_op callee: (symbol_reference) @name) @reference.call
(func_constant_op value: (symbol_reference) @name) @reference.call
(memref_get_global_op symbol: (symbol_reference) @name) @reference.constant
