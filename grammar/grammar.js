/// <reference types="tree-sitter-cli/dsl" />
const { annotationRules, namesOf } = require('./rules/dsl');

const core = ['structure', 'foreign', 'types', 'attributes', 'affine_expressions', 'operands'];
const dialects = [
  'builtin', 'vector', 'arith', 'math', 'func', 'scf', 'cf', 'memref', 'tensor', 'affine', 'index', 'ub',
  'gpu', 'amdgpu', 'linalg', 'bufferization', 'spirv', 'llvm', 'rocdl',
];
const compilers = ['iree'];

const load = (names) => Object.assign({}, ...names.map((name) => require(`./rules/${name}`)));
const coreRules = load(core);
const compilerRules = load(compilers);
const dialectRules = { ...load(dialects), ...compilerRules };

// A dialect's rule is an op if its name says so; the others are parts of ops.
const opsOf = (rules) => Object.keys(rules).filter((name) => name.endsWith('_op'));
const compilerOps = opsOf(compilerRules);
const rules = {
  ...coreRules,
  ...dialectRules,
  ...annotationRules,
  _known_op: choice(...opsOf(dialectRules).map(sym)),
  // A compiler changes its syntax from release to release. So the parser reads its ops both by their rule and as
  // foreign ones, and prefers the rule where both fit.
  _compiler_op_name: prec.dynamic(-1, choice(...compilerOps.flatMap((name) => namesOf(compilerRules[name])))),
};

module.exports = grammar({
  name: 'mlir',
  word: ($) => $.bare_id,
  extras: ($) => [/[\s\x00]/, $.comment],
  // In the order of `enum Token` in src/scanner.c.
  externals: ($) => [$._op_end, $._unknown_op_end, $._region_open, '{', $.dialect_body, $._recovering],
  conflicts: ($) => compilerOps.map((name) => [$._compiler_op_name, $[name]]),
  supertypes: ($) => [$._type, $._attribute],
  rules: Object.fromEntries(Object.entries(rules).map(([name, rule]) => [name, () => rule])),
});
