// The words that rules are written in.

/** `$.name` refers to the rule `name`, from any file. */
const $ = new Proxy({}, { get: (_, name) => sym(name) });

const commas1 = (rule) => seq(rule, repeat(seq(',', rule)));
const commas = (rule) => optional(commas1(rule));
const maybe = (...rules) => optional(seq(...rules));
const parens = (...rules) => seq('(', ...rules, ')');
const brackets = (...rules) => seq('[', ...rules, ']');

/** Full op names: `of('math', 'exp log')`. */
const of = (dialect, names) => names.trim().split(/\s+/).map((name) => `${dialect}.${name}`);
const op = (names, ...parts) =>
  seq(field('name', choice(...[names].flat().map((name) => alias(name, $.op_name)))), ...parts);
/** The names in a rule that `op` made, as plain words. */
const namesOf = (rule) => rule.members[0].content.members.map((name) => name.content);

const use = (name) => field(name, $.value_use);
/** One value for each name, with commas between. */
const uses = (...names) => seq(...names.flatMap((name) => [',', use(name)]).slice(1));
const indexed = (name, indices = 'indices') => seq(use(name), field(indices, $.index_list));
const mixed = (name) => field(name, $.mixed_list);
const integer = (name) => field(name, $.integer_literal);
/** One word out of a set that the op's row lists, so that a wrong word gets a better message than a syntax error. */
const keyword = (name) => field(name, alias($.bare_id, $.keyword));
/** A word whose presence sets a unit attribute. */
const flag = (word, name = word) => optional(field(name, alias(word, $.flag)));
const enumerated = (name) => field(name, choice($.keyword_list, $.dialect_attribute));
const region = (name = 'body') => field(name, $.region);

const attributes = optional(field('attributes', $.dictionary));
const keywordAttributes = maybe('attributes', field('attributes', $.dictionary));
/** Releases after MLIR 22 write some inherent attributes outside the dictionary. */
const inlineAttributes = seq(optional($._inline_properties), attributes);
const fastmath = maybe('fastmath', enumerated('fastmath'));

const annotationRules = {};
const T = $._type;
const TYPES = $._types;

/** The `return` field. Annotations of one shape share a hidden rule, which keeps the parse table small. */
function annotation(...parts) {
  const rule = seq(...parts);
  const same = ([, other]) => JSON.stringify(other) === JSON.stringify(rule);
  const known = Object.entries(annotationRules);
  const name = known.find(same)?.[0] ?? `_annotation_${known.length}`;
  annotationRules[name] = rule;
  return field('return', alias(sym(name), $.type_annotation));
}

/** How most ops end: a dictionary, a colon and types. */
const typed = (...parts) => seq(attributes, annotation(':', ...parts));
const functional = typed($.function_type);
const arrowResults = annotation('->', $._result_types);
const terminatorOperands = (name) => seq(attributes, maybe(commas1(use(name)), annotation(':', TYPES)));

module.exports = {
  $, T, TYPES, annotation, annotationRules, arrowResults, attributes, brackets, commas, commas1, enumerated, fastmath,
  flag, functional, indexed, inlineAttributes, integer, keyword, keywordAttributes, maybe, mixed, namesOf, of, op,
  parens, region, terminatorOperands, typed, use, uses,
};
