// The OpenCL and GLSL ops, and the core ops around them. Pointers, images and structured control flow are foreign.
const {
  $, T, annotation, attributes, brackets, enumerated, functional, keyword, keywordAttributes, maybe, of, op, region,
  typed, use, uses,
} = require('./dsl');

const spirv = (names, ...parts) => op(of('spirv', names), ...parts);
const pair = uses('lhs', 'rhs');
const triple = uses('operands', 'operands', 'operands');
const withType = (name) => seq(use(name), ':', field(`${name}_type`, T));
const typedPair = seq(withType('lhs'), ',', withType('rhs'));
const positions = (name) => field(name, $.array_attribute);
const arrow = annotation(':', T, '->', T);

module.exports = {
  spirv_module_op: spirv(
    'module', optional(field('symbol', $.symbol_name)), keyword('addressing_model'), keyword('memory_model'),
    maybe('requires', field('requires', choice($.dialect_attribute, $.attribute_alias))), keywordAttributes, region(),
  ),
  spirv_func_op: spirv(
    'func', field('symbol', $.symbol_name), field('parameters', $.parameter_list),
    optional(annotation('->', $._function_results)), field('control', $.string_literal), keywordAttributes,
    optional(region()),
  ),
  spirv_call_op: spirv(
    'FunctionCall', field('callee', $.symbol_reference), field('operands', $.operand_list), functional,
  ),
  spirv_return_op: spirv('Return', attributes),
  spirv_branch_op: spirv('Branch', field('destination', $.successor), attributes),
  spirv_conditional_branch_op: spirv(
    'BranchConditional', use('condition'), optional(field('weights', $.integer_list)), ',', field('then', $.successor),
    ',', field('else', $.successor),
  ),

  spirv_constant_op: spirv(
    'Constant', field('value', choice($._constant_value, $.array_attribute)), optional(annotation(':', T)),
  ),
  spirv_undef_op: spirv('Undef', typed(T)),

  // Some ops take their dictionary before the type, and others after it.
  spirv_unary_op: spirv('FNegate SNegate ReturnValue', use('operand'), typed(T)),
  spirv_function_op: spirv(
    `BitCount BitReverse Not LogicalNot IsFinite IsInf IsNan
     CL.acos CL.acosh CL.asin CL.asinh CL.atan CL.atanh CL.ceil CL.cos CL.cosh CL.erf CL.exp CL.fabs CL.floor CL.log
     CL.rint CL.round CL.rsqrt CL.s_abs CL.sin CL.sinh CL.sqrt CL.tan CL.tanh
     GL.Acos GL.Acosh GL.Asin GL.Asinh GL.Atan GL.Atanh GL.Ceil GL.Cos GL.Cosh GL.Exp GL.Exp2 GL.FAbs GL.FSign
     GL.FindILsb GL.FindSMsb GL.FindUMsb GL.Floor GL.Fract GL.InverseSqrt GL.Log GL.Log2 GL.Normalize GL.Round
     GL.RoundEven GL.SAbs GL.SSign GL.Sin GL.Sinh GL.Sqrt GL.Tan GL.Tanh`,
    use('operand'), annotation(':', T), attributes,
  ),
  spirv_binary_op: spirv(
    `IAdd ISub IMul SDiv UDiv SMod SRem UMod FAdd FSub FMul FDiv FMod FRem BitwiseAnd BitwiseOr BitwiseXor
     CL.atan2 CL.fmax CL.fmin CL.pow CL.s_max CL.s_min CL.u_max CL.u_min
     GL.Cross GL.FMax GL.FMin GL.Pow GL.Reflect GL.SMax GL.SMin GL.UMax GL.UMin`,
    pair, typed(T),
  ),
  spirv_extended_op: spirv('IAddCarry ISubBorrow SMulExtended UMulExtended', attributes, pair, annotation(':', T)),
  spirv_compare_op: spirv(
    `IEqual INotEqual SGreaterThan SGreaterThanEqual SLessThan SLessThanEqual UGreaterThan UGreaterThanEqual ULessThan
     ULessThanEqual FOrdEqual FOrdGreaterThan FOrdGreaterThanEqual FOrdLessThan FOrdLessThanEqual FOrdNotEqual
     FUnordEqual FUnordGreaterThan FUnordGreaterThanEqual FUnordLessThan FUnordLessThanEqual FUnordNotEqual Ordered
     Unordered LogicalAnd LogicalEqual LogicalNotEqual LogicalOr`,
    pair, annotation(':', T), attributes,
  ),
  spirv_ternary_op: choice(
    spirv('CL.fma CL.mix', triple, typed(T)),
    spirv('GL.FClamp GL.Fma GL.SClamp GL.UClamp', choice(triple, field('operands', $.operand_list)), typed(T)),
  ),
  spirv_shift_op: spirv('ShiftLeftLogical ShiftRightArithmetic ShiftRightLogical', pair, typed(T, ',', T)),
  spirv_select_op: spirv('Select', uses('condition', 'lhs', 'rhs'), typed(T, ',', T)),
  spirv_bit_field_op: spirv(
    'BitFieldInsert BitFieldSExtract BitFieldUExtract', triple, maybe(',', use('operands')), typed(T, ',', T, ',', T),
  ),
  spirv_cast_op: spirv(
    'Bitcast ConvertFToS ConvertFToU ConvertSToF ConvertUToF FConvert SConvert UConvert', use('in'), typed(T, 'to', T),
  ),

  // Up to MLIR 17 a dot product had a function type, and a shuffle a type after each operand.
  spirv_dot_op: spirv(
    'Dot SDot SUDot UDot SDotAccSat SUDotAccSat UDotAccSat', pair, maybe(',', use('acc')),
    maybe(',', enumerated('format')), typed(T, maybe('->', T)),
  ),
  spirv_distance_op: spirv('GL.Distance', pair, typed(T, ',', T, '->', T)),
  spirv_length_op: spirv('GL.Length', use('operand'), attributes, arrow),
  spirv_pack_op: spirv(
    'GL.FrexpStruct GL.PackHalf2x16 GL.PackSnorm4x8 GL.UnpackHalf2x16 GL.UnpackSnorm4x8', attributes, use('operand'),
    arrow,
  ),
  spirv_mix_op: spirv(
    'GL.FMix GL.Ldexp', attributes, typedPair, maybe(',', withType('operand')), annotation('->', T),
  ),

  spirv_construct_op: spirv(
    'CompositeConstruct VectorTimesScalar', maybe(use('operands'), repeat(seq(',', use('operands')))), functional,
  ),
  spirv_extract_op: spirv('CompositeExtract', use('operand'), positions('indices'), annotation(':', T)),
  spirv_insert_op: spirv(
    'CompositeInsert', uses('source', 'destination'), positions('indices'), annotation(':', T, 'into', T),
  ),
  spirv_dynamic_lane_op: spirv(
    'VectorExtractDynamic VectorInsertDynamic', maybe(use('source'), ','), use('vector'), brackets(use('position')),
    typed(T, ',', T),
  ),
  spirv_shuffle_op: spirv(
    'VectorShuffle', attributes, positions('mask'),
    choice(seq(pair, annotation(':', T, ',', T, '->', T)), seq(typedPair, annotation('->', T))),
  ),
};
