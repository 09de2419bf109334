// The ops for sparse matrices, `subgroup_mma` and binaries fall back to `unknown_op`.
const {
  $, T, TYPES, annotation, arrowResults, attributes, brackets, commas, commas1, enumerated, flag, functional,
  integer, keyword, keywordAttributes, maybe, of, op, parens, region, terminatorOperands, typed, use, uses,
} = require('./dsl');

const gpu = (names, ...parts) => op(of('gpu', names), ...parts);
const upperBound = maybe('upper_bound', integer('upper_bound'));
const attribution = (word) => maybe(word, field(word, $.block_arguments));
const sizes = (word, name) => seq(word, field('induction', $.definition_list), 'in', field(name, $.binding_list));
const asynchronous = seq(flag('async'), optional(field('dependencies', $.index_list)));
const stream = maybe('<', field('stream', $.typed_values), '>');
const sharedMemory = maybe('dynamic_shared_memory_size', use('shared_memory'));
const givenSizes = (word, name) => seq(word, 'in', field(name, $.operand_list));

module.exports = {
  gpu_module_op: gpu(
    'module', optional(field('visibility', $.string_literal)), field('symbol', $.symbol_name),
    maybe('<', field('handler', $._attribute), '>'),
    optional(field('targets', $.array_attribute)), keywordAttributes, region(),
  ),
  gpu_func_op: gpu(
    'func', field('symbol', $.symbol_name), field('parameters', $.parameter_list),
    optional(annotation('->', $._function_results)), maybe('workgroup', field('workgroup', $.parameter_list)),
    maybe('private', field('private', $.parameter_list)), flag('kernel'), keywordAttributes, region(),
  ),
  gpu_launch_op: gpu(
    'launch', asynchronous, stream, optional(sizes('clusters', 'cluster')), sizes('blocks', 'grid'),
    sizes('threads', 'block'), sharedMemory, flag('cooperative'),
    maybe('module', parens(field('module', $.symbol_reference))),
    maybe('function', parens(field('function', $.symbol_reference))), attribution('workgroup'), attribution('private'),
    region(), attributes,
  ),
  gpu_launch_func_op: gpu(
    'launch_func', asynchronous, stream, field('kernel', $.symbol_reference),
    optional(givenSizes('clusters', 'cluster')), givenSizes('blocks', 'grid'), givenSizes('threads', 'block'),
    optional(annotation(':', T)), sharedMemory, flag('cooperative'),
    maybe('args', parens(commas(field('operands', alias($._typed_value, $.typed_values))))), attributes,
  ),
  _typed_value: seq($.value_use, ':', T),
  gpu_wait_op: gpu('wait', asynchronous, attributes),
  gpu_alloc_op: gpu(
    'alloc', asynchronous, flag('host_shared'), field('sizes', $.operand_list),
    optional(field('symbols', $.index_list)), typed(T),
  ),
  gpu_dealloc_op: gpu('dealloc', asynchronous, use('source'), typed(T)),
  gpu_copy_op: gpu('memcpy memset', asynchronous, uses('destination', 'source'), annotation(':', T, ',', T), attributes),
  gpu_register_op: gpu('host_register host_unregister', use('source'), typed(T)),
  gpu_device_op: gpu('set_default_device', attributes, use('operand')),

  gpu_yield_op: gpu('return yield', terminatorOperands('results')),
  gpu_terminator_op: gpu('terminator module_end', attributes),

  gpu_dimension_op: gpu(
    'thread_id block_id block_dim grid_dim global_id cluster_id cluster_dim cluster_block_id cluster_dim_blocks',
    keyword('dimension'), upperBound, attributes,
  ),
  gpu_lane_id_op: gpu('lane_id', upperBound, attributes),
  gpu_subgroup_query_op: gpu('subgroup_id num_subgroups subgroup_size', upperBound, typed(T)),
  gpu_dynamic_shared_memory_op: gpu('dynamic_shared_memory', typed(T)),

  gpu_barrier_op: gpu(
    'barrier', maybe('named', parens(field('barrier', $.typed_values))),
    maybe('memfence', field('memfence', $.array_attribute)), maybe('scope', enumerated('scope')), attributes,
  ),
  gpu_shuffle_op: gpu('shuffle', keyword('mode'), uses('value', 'offset', 'width'), typed(T)),
  gpu_rotate_op: gpu('rotate', use('value'), ',', integer('offset'), ',', integer('width'), typed(T)),
  gpu_subgroup_broadcast_op: gpu(
    'subgroup_broadcast', use('value'), ',', keyword('mode'), optional(use('lane')), typed(T),
  ),
  gpu_subgroup_reduce_op: gpu(
    'subgroup_reduce', keyword('kind'), use('value'), flag('uniform'),
    maybe('cluster', parens('size', '=', integer('size'), maybe(',', 'stride', '=', integer('stride')))), functional,
  ),
  gpu_all_reduce_op: gpu('all_reduce', optional(keyword('kind')), use('value'), flag('uniform'), region(), functional),
  gpu_warp_execute_op: op(
    ['gpu.warp_execute_on_lane_0', 'vector.warp_execute_on_lane_0'], parens(use('lane')), brackets(integer('size')),
    maybe('args', parens(field('operands', $.typed_values))), optional(arrowResults), region(), attributes,
  ),
  gpu_printf_op: gpu(
    'printf', field('format', $.string_literal), attributes,
    maybe(optional(field('separator', alias(',', $.flag))), commas1(use('operands')), annotation(':', TYPES)),
  ),
};
