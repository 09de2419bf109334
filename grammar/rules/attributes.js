// The builtin attributes, and locations.
const { $, T, brackets, commas, commas1, maybe, parens } = require('./dsl');

const withType = (...parts) => prec.right(seq(...parts, maybe(':', field('type', T))));
const number = choice($.integer_literal, $.float_literal);
const stride = choice($.integer_literal, alias('?', $.dynamic));

module.exports = {
  _attribute: choice(
    $.number_attribute, $.string_attribute, $.boolean_literal, $.unit_attribute, $.array_attribute, $.dictionary,
    $.dense_attribute, $.dense_array, $.dense_resource, $.sparse_attribute, $.strided_layout, $.affine_map,
    $.integer_set, $.symbol_reference, $.distinct_attribute, $.location, $.type_attribute, $.attribute_alias,
    $.dialect_attribute, $.typed_dialect_attribute,
  ),

  integer_literal: /-?([0-9]+|0x[0-9a-fA-F]+)/,
  float_literal: /-?[0-9]+\.[0-9]*([eE][-+]?[0-9]+)?/,
  boolean_literal: choice('true', 'false'),
  unit_attribute: 'unit',
  number_attribute: withType(field('value', number)),
  string_attribute: withType(field('value', $.string_literal)),
  type_attribute: T,
  array_attribute: brackets(commas($._attribute)),
  dictionary: seq('{', commas($.dictionary_entry), '}'),
  dictionary_entry: seq(field('key', choice($.bare_id, $.string_literal)), maybe('=', field('value', $._attribute))),

  dense_attribute: withType('dense', '<', optional(field('value', $._element)), '>'),
  sparse_attribute: withType('sparse', '<', maybe(field('indices', $._element), ',', field('value', $._element)), '>'),
  dense_resource: withType('dense_resource', '<', field('name', choice($.bare_id, $.string_literal)), '>'),
  dense_array: seq('array', '<', field('type', T), maybe(':', commas1(choice(number, $.boolean_literal))), '>'),
  _element: choice(number, $.boolean_literal, $.string_literal, $.complex_literal, $.element_list),
  element_list: brackets(commas($._element)),
  complex_literal: parens($._element, ',', $._element),

  strided_layout: seq(
    'strided', '<', brackets(commas(field('strides', stride))), maybe(',', 'offset', ':', field('offset', stride)), '>',
  ),
  symbol_reference: seq($.symbol_name, repeat(seq('::', $.symbol_name))),
  distinct_attribute: seq('distinct', brackets($.integer_literal), '<', optional($._attribute), '>'),

  attribute_alias: $._attribute_name,
  dialect_attribute: choice(
    seq(field('name', alias($._dotted_attribute_name, $.dialect_name)), optional(field('body', $.dialect_body))),
    seq(field('name', alias($._attribute_name, $.dialect_name)), field('body', $.dialect_body)),
  ),
  typed_dialect_attribute: prec(1, seq(field('value', $.dialect_attribute), ':', field('type', T))),
  _attribute_name: /#[a-zA-Z0-9_$][a-zA-Z0-9_$]*(-[a-zA-Z0-9_$]+)*/,
  _dotted_attribute_name: /#[a-zA-Z_][a-zA-Z0-9_$]*\.[a-zA-Z0-9_$.]*/,

  location: seq('loc', parens($._location)),
  _location: choice(
    'unknown', $.file_location, $.named_location, $.call_site_location, $.fused_location, $.attribute_alias,
    $.dialect_attribute,
  ),
  file_location: seq(
    $.string_literal, ':', $.integer_literal,
    maybe(':', $.integer_literal, maybe('to', optional($.integer_literal), ':', $.integer_literal)),
  ),
  named_location: seq($.string_literal, maybe(parens($._location))),
  call_site_location: seq('callsite', parens($._location, 'at', $._location)),
  fused_location: seq('fused', maybe('<', $._attribute, '>'), brackets(commas($._location))),
};
