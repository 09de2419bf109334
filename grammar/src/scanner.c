// Decides what one token of lookahead cannot: where an op ends, whether `{` opens a region, and how far the body of a
// dialect's type or attribute reaches. It keeps no state.
#include "tree_sitter/parser.h"

#include <string.h>

enum Token { OP_END, UNKNOWN_OP_END, REGION_OPEN, OPEN_BRACE, DIALECT_BODY, RECOVERING };

// What the text ahead looks like.
enum Start {
  NO_START,
  CLOSE,          // `}` or the end of the text
  DEFINITION,     // `%a, %b:2 = name`
  LABEL,          // `^bb0:` or `^bb0(%a: i32):`
  GENERIC_NAME,   // `"dialect.op"(`
  PREFIXED_NAME,  // `dialect.op`, or an op of `func` or `builtin`, which may drop the prefix
  LONE_NAME,      // the same, straight before `}`: an op or a unit attribute
  BARE_NAME,      // any other word that is not a dictionary key
  FILE_ITEM,      // `#alias =`, `!alias =` or `{-#`
};

static void advance(TSLexer *lexer) { lexer->advance(lexer, false); }

static bool accept(TSLexer *lexer, int32_t character) {
  if (lexer->lookahead != character) return false;
  advance(lexer);
  return true;
}

static bool is_digit(int32_t c) { return c >= '0' && c <= '9'; }
static bool is_letter(int32_t c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_'; }
static bool is_name_part(int32_t c) { return is_letter(c) || is_digit(c) || c == '$' || c == '.'; }
static bool is_line_end(int32_t c) { return c == '\n' || c == '\r'; }
static bool at_space(TSLexer *lexer) {
  int32_t c = lexer->lookahead;
  return c == ' ' || (c >= '\t' && c <= '\r') || (c == 0 && !lexer->eof(lexer));
}

// Passes white space and comments, and tells whether a line ended among them.
static bool pass_trivia(TSLexer *lexer) {
  bool line_ended = false;
  for (;;) {
    if (at_space(lexer)) {
      line_ended |= is_line_end(lexer->lookahead);
      advance(lexer);
    } else if (accept(lexer, '/') && lexer->lookahead == '/') {
      while (!lexer->eof(lexer) && !is_line_end(lexer->lookahead)) advance(lexer);
    } else {
      return line_ended;
    }
  }
}

static void pass_suffix(TSLexer *lexer) {
  while (is_name_part(lexer->lookahead) || lexer->lookahead == '-') advance(lexer);
  pass_trivia(lexer);
}

// From after the opening quote.
static void pass_string(TSLexer *lexer) {
  while (!lexer->eof(lexer) && !is_line_end(lexer->lookahead) && !accept(lexer, '"')) {
    accept(lexer, '\\');
    advance(lexer);
  }
}

// From an opening bracket to after its partner. The `>` of `->` and `>=` closes nothing.
static bool pass_brackets(TSLexer *lexer) {
  unsigned depth = 0, angles = 0;
  do {
    if (lexer->eof(lexer)) return false;
    int32_t c = lexer->lookahead;
    advance(lexer);
    switch (c) {
      case '"': pass_string(lexer); break;
      case '-': accept(lexer, '>'); break;
      case '/':
        if (lexer->lookahead == '/') {
          while (!lexer->eof(lexer) && !is_line_end(lexer->lookahead)) advance(lexer);
        }
        break;
      case '(': case '[': case '{': depth++; break;
      case ')': case ']': case '}':
        if (depth == 0) return false;
        depth--;
        break;
      case '<': angles += depth == 0; break;
      case '>': angles -= depth == 0; break;
      default: break;
    }
  } while (depth > 0 || angles > 0);
  return true;
}

static bool at_definition(TSLexer *lexer) {
  do {
    pass_trivia(lexer);
    if (!accept(lexer, '%')) return false;
    pass_suffix(lexer);
    if (accept(lexer, ':')) {
      pass_trivia(lexer);
      if (!is_digit(lexer->lookahead)) return false;
      pass_suffix(lexer);
    }
  } while (accept(lexer, ','));
  if (!accept(lexer, '=')) return false;
  pass_trivia(lexer);
  return is_letter(lexer->lookahead) || lexer->lookahead == '"';
}

static bool at_label(TSLexer *lexer) {
  advance(lexer);
  pass_suffix(lexer);
  if (lexer->lookahead == '(' && !pass_brackets(lexer)) return false;
  pass_trivia(lexer);
  return lexer->lookahead == ':';
}

static enum Start classify_name(TSLexer *lexer) {
  static const char *const UNPREFIXED[] = {
    "return", "call", "call_indirect", "constant", "module", "unrealized_conversion_cast",
  };
  char name[32] = {0};
  size_t length = 0;
  bool prefixed = false;
  for (; is_name_part(lexer->lookahead); advance(lexer)) {
    prefixed |= lexer->lookahead == '.';
    if (length < sizeof name - 1) name[length++] = (char)lexer->lookahead;
  }
  // `module(@m)` is a clause of another op.
  if (lexer->lookahead != '(') {
    for (size_t i = 0; i < sizeof UNPREFIXED / sizeof *UNPREFIXED; i++) prefixed |= !strcmp(name, UNPREFIXED[i]);
  }
  bool line_ended = pass_trivia(lexer);
  int32_t next = lexer->lookahead;
  if (next == '=' || next == ',') return NO_START;
  if (next == '}' && !line_ended) return prefixed ? LONE_NAME : NO_START;
  if (prefixed) return PREFIXED_NAME;
  return next == ':' || next == '<' ? NO_START : BARE_NAME;
}

static enum Start classify(TSLexer *lexer) {
  if (lexer->eof(lexer)) return CLOSE;
  switch (lexer->lookahead) {
    case '}': return CLOSE;
    case '%': return at_definition(lexer) ? DEFINITION : NO_START;
    case '^': return at_label(lexer) ? LABEL : NO_START;
    case '"':
      advance(lexer);
      pass_string(lexer);
      pass_trivia(lexer);
      return lexer->lookahead == '(' ? GENERIC_NAME : NO_START;
    case '#': case '!':
      advance(lexer);
      pass_suffix(lexer);
      return lexer->lookahead == '=' ? FILE_ITEM : NO_START;
    default: return is_letter(lexer->lookahead) ? classify_name(lexer) : NO_START;
  }
}

// From after a `{` that could also open a dictionary.
static bool opens_region(TSLexer *lexer) {
  bool line_ended = pass_trivia(lexer);
  enum Start start = classify(lexer);
  if (start == CLOSE || start == LONE_NAME) return line_ended;
  // `{ arith.addf {...} }` names the payload of a structured op.
  if (start == PREFIXED_NAME && !line_ended && lexer->lookahead == '{' && pass_brackets(lexer)) {
    pass_trivia(lexer);
    return lexer->lookahead != '}';
  }
  return start != NO_START && start != FILE_ITEM;
}

static bool emit(TSLexer *lexer, enum Token token) {
  lexer->result_symbol = token;
  return true;
}

bool tree_sitter_mlir_external_scanner_scan(void *payload, TSLexer *lexer, const bool *valid) {
  (void)payload;
  bool recovering = valid[RECOVERING];
  if (valid[DIALECT_BODY] && !recovering && lexer->lookahead == '<') {
    return pass_brackets(lexer) && emit(lexer, DIALECT_BODY);
  }
  bool may_end = (valid[OP_END] || valid[UNKNOWN_OP_END]) && !recovering;
  if (!may_end && !valid[REGION_OPEN]) return false;

  // An end token is empty and sits straight after its op. Skipping moves the token's start, and tree-sitter pulls a
  // start that lies past the marked end back to it.
  lexer->mark_end(lexer);
  bool line_ended = false;
  for (; at_space(lexer); lexer->advance(lexer, true)) line_ended |= is_line_end(lexer->lookahead);
  bool comment_first = lexer->lookahead == '/';
  if (comment_first) line_ended |= pass_trivia(lexer);

  enum Token end = valid[OP_END] ? OP_END : UNKNOWN_OP_END;
  if (accept(lexer, '{')) {
    if (lexer->lookahead == '-') return may_end && accept(lexer, '-') && accept(lexer, '#') && emit(lexer, end);
    if (!valid[REGION_OPEN] || comment_first) return false;
    lexer->mark_end(lexer);
    return (!valid[OPEN_BRACE] || opens_region(lexer)) && emit(lexer, REGION_OPEN);
  }
  if (!may_end) return false;
  enum Start start = classify(lexer);
  if (start == NO_START || start == BARE_NAME) return false;
  return (end == OP_END || line_ended || start == CLOSE) && emit(lexer, end);
}

void *tree_sitter_mlir_external_scanner_create(void) { return NULL; }
void tree_sitter_mlir_external_scanner_destroy(void *payload) { (void)payload; }

unsigned tree_sitter_mlir_external_scanner_serialize(void *payload, char *buffer) {
  (void)payload;
  (void)buffer;
  return 0;
}

void tree_sitter_mlir_external_scanner_deserialize(void *payload, const char *buffer, unsigned length) {
  (void)payload;
  (void)buffer;
  (void)length;
}
