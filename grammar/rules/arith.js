const { $, T, attributes, enumerated, fastmath, flag, keyword, maybe, of, op, typed, use, uses } = require('./dsl');

const arith = (names, ...parts) => op(of('arith', names), ...parts);
const operands = uses('lhs', 'rhs');
const overflow = maybe('overflow', enumerated('overflow'));
const rounding = optional(keyword('rounding'));
const cast = typed(T, 'to', T);

module.exports = {
  arith_constant_op: arith('constant', attributes, field('value', $._constant_value)),
  _constant_value: choice(
    $.number_attribute, $.boolean_literal, $.string_attribute, $.dense_attribute, $.dense_resource,
    $.sparse_attribute, $.attribute_alias, $.dialect_attribute, $.typed_dialect_attribute,
  ),

  arith_integer_binary_op: arith(
    'andi ori xori ceildivsi ceildivui floordivsi remsi remui maxsi maxui minsi minui mulsi_extended mului_extended',
    operands, typed(T),
  ),
  arith_wrapping_binary_op: arith('addi subi muli shli', operands, overflow, typed(T)),
  arith_exact_binary_op: arith('divsi divui shrsi shrui', operands, flag('exact'), typed(T)),
  arith_carry_op: arith('addui_extended subui_extended', operands, typed(T, ',', T)),
  arith_float_binary_op: arith(
    'addf subf mulf divf remf maximumf minimumf maxnumf minnumf maximumnumf minimumnumf maxf minf',
    operands, rounding, fastmath, typed(T),
  ),
  arith_float_unary_op: arith('negf flush_denormals', use('operand'), fastmath, typed(T)),
  arith_compare_op: arith(
    'cmpi cmpf', choice(keyword('predicate'), field('predicate', $.string_literal)), ',', operands, fastmath, typed(T),
  ),
  arith_select_op: arith('select', uses('condition', 'lhs', 'rhs'), typed(T, maybe(',', T))),

  arith_cast_op: arith('bitcast extsi fptosi fptoui sitofp', use('in'), cast),
  arith_flagged_cast_op: arith('extui uitofp index_cast index_castui', use('in'), flag('exact'), flag('nneg'), cast),
  arith_trunci_op: arith('trunci', use('in'), overflow, cast),
  arith_float_cast_op: arith('extf truncf convertf', use('in'), rounding, fastmath, cast),
  arith_scaling_cast_op: arith(
    'scaling_extf scaling_truncf', uses('in', 'scale'), rounding, fastmath, typed(T, ',', T, 'to', T),
  ),
};
