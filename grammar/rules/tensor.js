const {
  $, T, brackets, commas, flag, functional, indexed, integer, mixed, of, op, parens, region, typed, use,
} = require('./dsl');

const tensor = (names, ...parts) => op(of('tensor', names), ...parts);
const cast = typed(T, 'to', T);
const coordinates = (word) =>
  seq(brackets(use('indices')), word, parens(field('dimensions', $.integer_list)), flag('unique'), functional);

module.exports = {
  tensor_cast_op: tensor('cast bitcast', use('source'), cast),
  tensor_empty_op: tensor('empty', field('sizes', $.operand_list), typed(T)),
  tensor_rank_op: tensor('rank', use('source'), typed(T)),
  tensor_from_elements_op: tensor('from_elements', commas(use('operands')), typed(T)),
  tensor_splat_op: tensor('splat', use('operand'), optional(field('sizes', $.index_list)), typed(T)),
  tensor_generate_op: tensor('generate', commas(use('sizes')), region(), typed(T)),
  tensor_yield_op: tensor('yield', use('results'), typed(T)),
  tensor_concat_op: tensor('concat', 'dim', parens(integer('dimension')), commas(use('operands')), functional),
  tensor_pad_op: tensor(
    'pad', use('source'), flag('nofold'), 'low', mixed('low'), 'high', mixed('high'), region(), cast,
  ),
  tensor_extract_op: tensor('extract', indexed('source'), typed(T)),
  tensor_insert_op: tensor('insert', use('value'), 'into', indexed('destination'), typed(T)),
  tensor_extract_slice_op: tensor('extract_slice', use('source'), $._slice, cast),
  tensor_insert_slice_op: tensor(
    'insert_slice parallel_insert_slice', use('source'), 'into', use('destination'), $._slice, typed(T, 'into', T),
  ),
  tensor_gather_op: tensor('gather', use('source'), coordinates('gather_dims')),
  tensor_scatter_op: tensor('scatter', use('source'), 'into', use('destination'), coordinates('scatter_dims')),
};
