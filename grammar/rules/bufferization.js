const {
  $, T, annotation, attributes, functional, inlineAttributes, maybe, of, op, parens, typed, use,
} = require('./dsl');

const bufferization = (names, ...parts) => op(of('bufferization', names), ...parts);
const buffers = (name) => parens(field(name, $.typed_values));

module.exports = {
  bufferization_alloc_tensor_op: bufferization(
    'alloc_tensor', field('sizes', $.operand_list), maybe('copy', parens(use('source'))),
    maybe('size_hint', '=', use('count')), inlineAttributes, annotation(':', T),
  ),
  // Up to MLIR 19 only the type of the memref was written.
  bufferization_cast_op: bufferization(
    'to_tensor to_buffer to_memref clone', use('source'), optional($._bufferization_flags), typed(T, maybe('to', T)),
  ),
  _bufferization_flags: repeat1(choice(
    ...['restrict', 'writable', 'read_only'].map((word) => field(word, alias(word, $.flag))),
  )),
  bufferization_materialize_op: bufferization(
    'materialize_in_destination', use('source'), 'in', optional($._bufferization_flags), use('destination'), functional,
  ),
  bufferization_dealloc_tensor_op: bufferization('dealloc_tensor', use('source'), typed(T)),
  bufferization_dealloc_op: bufferization(
    'dealloc', maybe(buffers('operands'), 'if', field('condition', $.operand_list)), maybe('retain', buffers('results')),
    attributes,
  ),
};
