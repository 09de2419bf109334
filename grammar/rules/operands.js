// Pieces that ops of several dialects share.
const { $, T, TYPES, attributes, brackets, commas, commas1, maybe, parens } = require('./dsl');

// MLIR 16 could give a constant position a type: `[0 : i32]`.
const mixedItem = choice($.value_use, seq($.integer_literal, maybe(':', $.integer_type)));
const location = optional(field('location', $.location));

module.exports = {
  operand_list: parens(commas($.value_use)),
  index_list: brackets(commas($.value_use)),
  mixed_list: brackets(commas(mixedItem)),
  mixed_tuple: parens(commas(mixedItem)),
  integer_list: brackets(commas(choice(seq($.integer_literal, maybe(':', $.integer_type)), $.integer_list))),
  typed_values: seq(commas1($.value_use), ':', TYPES),
  keyword_list: seq('<', commas1(alias($.bare_id, $.keyword)), '>'),

  definition_list: parens(commas($.value_definition)),
  binding_list: parens(commas($.binding)),
  binding: seq(field('name', $.value_definition), '=', field('value', $.value_use)),

  parameter_list: parens(commas($.parameter)),
  parameter: seq(maybe(field('name', $.value_definition), ':'), field('type', T), attributes, location),
  _function_results: choice(parens(commas(seq(T, optional($.dictionary)))), $._single_result_type),

  _inline_properties: choice(
    seq('<', field('properties', $.dictionary), '>'),
    seq('<', $._property_list, '>'),
    $._property_list,
  ),
  _property_list: seq(field('properties', $.property), repeat(seq(optional(','), field('properties', $.property)))),
  property: seq(
    field('key', $.bare_id),
    optional(choice(seq('=', field('value', $._property_value)), parens(field('value', $._property_value)))),
  ),
  _property_value: choice(
    $.integer_literal, $.boolean_literal, $.string_literal, $.array_attribute, $.attribute_alias, $.dialect_attribute,
  ),
};
