const { T, brackets, fastmath, keyword, of, op, typed, use, uses } = require('./dsl');

const math = (names, ...parts) => op(of('math', names), ...parts);

module.exports = {
  math_float_unary_op: math(
    `absf acos acosh asin asinh atan atanh cbrt ceil cos cosh erf erfc exp exp2 expm1 floor log log10 log1p log2 round
     roundeven rsqrt sin sincos sinh sqrt tan tanh trunc isfinite isinf isnan isnormal`,
    use('operand'), fastmath, typed(T),
  ),
  math_integer_unary_op: math('absi ctlz cttz ctpop', use('operand'), typed(T)),
  math_float_binary_op: math('atan2 copysign powf', uses('lhs', 'rhs'), fastmath, typed(T)),
  math_ipowi_op: math('ipowi', uses('lhs', 'rhs'), typed(T)),
  math_fpowi_op: math('fpowi', uses('lhs', 'rhs'), fastmath, typed(T, ',', T)),
  math_fma_op: math('fma', uses('lhs', 'rhs', 'acc'), optional(keyword('rounding')), fastmath, typed(T)),
  math_clampf_op: math('clampf', use('operand'), 'to', brackets(uses('min', 'max')), fastmath, typed(T)),
};
