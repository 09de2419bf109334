/// <reference types="tree-sitter-cli/dsl" />
const { annotationRules } = require('./rules/dsl');

const core = ['structure', 'foreign', 'types', 'attributes', 'affine_expressions', 'operands'];
const dialects = [
  'builtin', 'vector', 'arith', 'math', 'func', 'scf', 'cf', 'memref', 'tensor', 'affine', 'index', 'ub',
  'gpu', 'amdgpu', 'linalg', 'bufferization', 'spirv',
];

const load = (names) => Object.assign({}, ...names.map((name) => require(`./rules/${name}`)));
const coreRules = load(core);
const dialectRules = load(dialects);

// A dialect's rule is an op if its name says so; the others are parts of ops.
const ops = Object.keys(dialectRules).filter((name) => name.endsWith('_op'));
const rules = {
  ...coreRules,
  ...dialectRules,
  ...annotationRules,
  _known_op: choice(...ops.map(sym)),
};

module.exports = grammar({
  name: 'mlir',
  word: ($) => $.bare_id,
  extras: ($) => [/[\s\x00]/, $.comment],
  // In the order of `enum Token` in src/scanner.c.
  externals: ($) => [$._op_end, $._unknown_op_end, $._region_open, '{', $.dialect_body, $._recovering],
  supertypes: ($) => [$._type, $._attribute],
  rules: Object.fromEntries(Object.entries(rules).map(([name, rule]) => [name, () => rule])),
});
