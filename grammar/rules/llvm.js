// The part of the `llvm` dialect that lowerings emit. Its spellings change with each release, so most ops share one
// loose form, and their rows say which words and how many operands they take.
const {
  $, T, TYPES, annotation, attributes, brackets, commas, commas1, enumerated, integer, keyword, keywordAttributes,
  maybe, mixed, of, op, parens, region, terminatorOperands, typed, use, uses,
} = require('./dsl');

const llvm = (names, ...parts) => op(of('llvm', names), ...parts);
const plain = (names, ...types) => llvm(names, $._llvm_operands, annotation(':', ...types));
const each = (prefix, names) => of(prefix, names).join(' ');
const words = optional($._llvm_words);
const clauses = optional($._llvm_clauses);
const successor = (name) => field(name, $.successor);
const symbol = field('symbol', $.symbol_name);
const comdat = maybe('comdat', $.paren_group);
const syncscope = seq('syncscope', parens(field('syncscope', $.string_literal)));
const withAttributes = parens(commas(seq(T, optional($.dictionary))));
const callTypes = annotation(':', maybe(choice($.dialect_type, $.type_alias), ','), withAttributes, '->', $._function_results);
const sourceAndWhole = seq(maybe(use('source'), ','), use('operands'));
const stride = seq(',', '<', 'stride', '=', use('operands'), '>');

module.exports = {
  _llvm_words: repeat1(choice(keyword('modifiers'), field('modifiers', $.string_literal), '|', seq('thread_local', optional($.paren_group)))),
  _llvm_properties: seq('<', commas1(field('properties', $.dictionary_entry)), '>'),
  _llvm_clauses: repeat1(choice(
    seq('overflow', enumerated('overflow')),
    seq('fastmath', enumerated('fastmath')),
    syncscope,
    seq('vararg', parens(field('var_callee_type', T))),
    seq('dereferenceable', '<', commas1($.dictionary_entry), '>'),
    brackets(commas(seq(field('op_bundle_tags', $.string_literal), parens(optional(field('bundles', $.typed_values)))))),
    keyword('modifiers'),
    seq(',', field('properties', $.property)),
    stride,
    $._llvm_properties,
    field('attributes', $.dictionary),
  )),
  _llvm_operands: seq(words, choice(field('operands', $.operand_list), commas1(use('operands'))), clauses),
  _llvm_parameters: parens(commas(choice($.parameter, '...'))),
  _llvm_function_clauses: repeat1(seq(choice('vscale_range', 'comdat'), $.paren_group)),
  _llvm_global: seq(words, symbol, parens(optional(field('value', $._attribute))), comdat),

  llvm_func_op: llvm(
    'func', words, symbol, field('parameters', alias($._llvm_parameters, $.parameter_list)),
    optional(annotation('->', $._function_results)), optional($._llvm_function_clauses), keywordAttributes,
    optional(region()),
  ),
  llvm_global_op: llvm('mlir.global', $._llvm_global, attributes, maybe(':', field('type', T), optional(region()))),
  llvm_address_op: llvm('mlir.addressof', field('global', $.symbol_reference), typed(T)),
  llvm_call_op: llvm(
    'call', words, choice(field('callee', $.symbol_reference), use('operands')), field('operands', $.operand_list),
    clauses, callTypes,
  ),
  llvm_call_intrinsic_op: llvm(
    'call_intrinsic', field('intrinsic', $.string_literal), field('operands', $.operand_list), clauses, callTypes,
  ),
  llvm_return_op: llvm('return', terminatorOperands('operands')),
  llvm_br_op: llvm('br', successor('destination'), optional($._llvm_properties), attributes),
  llvm_cond_br_op: llvm(
    'cond_br', use('condition'), maybe('weights', parens(field('weights', $.integer_list))), ',', successor('then'), ',',
    successor('else'), optional($._llvm_properties), attributes,
  ),
  llvm_switch_op: llvm(
    'switch', use('operand'), annotation(':', T), ',', successor('default'),
    maybe(brackets(commas(seq(integer('cases'), ':', successor('case'))))), optional($._llvm_properties), attributes,
  ),
  llvm_stop_op: llvm('unreachable intr.trap', attributes),

  llvm_constant_op: llvm('mlir.constant', parens(field('value', $._attribute)), typed(T)),
  llvm_nullary_op: llvm('mlir.poison mlir.undef mlir.zero intr.stepvector intr.stacksave', typed(T)),
  llvm_typed_op: plain(
    `add sub mul sdiv udiv srem urem and or xor shl lshr ashr fadd fsub fmul fdiv frem fneg icmp fcmp freeze select
     store atomicrmw cmpxchg intr.stackrestore`,
    TYPES,
  ),
  llvm_lifetime_op: llvm('intr.lifetime.start intr.lifetime.end', maybe($.integer_literal, ','), use('operands'), typed(T)),
  llvm_assume_op: llvm('intr.assume', $._llvm_operands, annotation(':', T), attributes),
  llvm_cast_op: plain(
    'trunc zext sext fptrunc fpext fptosi fptoui sitofp uitofp bitcast ptrtoint inttoptr addrspacecast', T, 'to', T,
  ),
  llvm_intrinsic_op: plain(
    each('intr', `abs acos asin atan atan2 ceil copysign cos cosh ctlz ctpop cttz exp exp2 fabs floor fma fmuladd
      is.fpclass log log10 log2 maximum maxnum minimum minnum nearbyint pow powi rint round roundeven sin sincos sinh
      smax smin sqrt tan tanh trunc uadd.with.overflow umax umin vscale vector.interleave2 vector.deinterleave2
      masked.load masked.gather masked.expandload masked.compressstore memcpy memmove memset prefetch
      ${each('vector.reduce', 'add mul and or xor smax smin umax umin fadd fmul fmax fmin fmaximum fminimum')}
      ${each('vp.reduce', 'add mul and or xor smax smin umax umin fadd fmul fmax fmin')}`),
    $.function_type,
  ),
  llvm_lane_mask_op: plain('intr.get.active.lane.mask', T, ',', T, 'to', T),

  llvm_element_op: llvm(
    'extractelement insertelement', sourceAndWhole, brackets(field('position', $.typed_values)), typed(T),
  ),
  llvm_position_op: llvm(
    'extractvalue insertvalue intr.vector.extract intr.vector.insert', sourceAndWhole, field('position', $.integer_list),
    typed(T, maybe(choice('from', 'into'), T)),
  ),
  llvm_shuffle_op: llvm('shufflevector', uses('lhs', 'rhs'), field('mask', $.integer_list), typed(T)),

  llvm_alloca_op: llvm('alloca', words, use('operands'), 'x', field('type', T), clauses, annotation(':', $.function_type)),
  llvm_element_pointer_op: llvm(
    'getelementptr', words, use('base'), mixed('indices'), typed($.function_type, maybe(',', T)),
  ),
  llvm_load_op: plain('load', T, maybe('->', T)),
  llvm_masked_store_op: plain('intr.masked.store intr.masked.scatter', T, ',', T, 'into', T),
  llvm_strided_op: plain(
    'intr.matrix.column.major.load intr.matrix.column.major.store', T, choice('from', 'to'), T, 'stride', T,
  ),
  llvm_fence_op: llvm('fence', optional(syncscope), keyword('modifiers'), attributes),
};
