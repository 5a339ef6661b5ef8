#include "spec/syntax.h"

#include <absl/strings/ascii.h>
#include <fmt/format.h>
#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <utf8_validity.h>

#include <deque>
#include <set>
#include <utility>

#include "base/error.h"
#include "spec/reflection.h"

namespace dnv2::spec {
namespace {

using google::protobuf::io::Tokenizer;

constexpr int kDeepestNesting = 64;

struct Token {
  enum class Kind { kName, kString, kOther, kEnd };

  Kind kind = Kind::kEnd;
  std::string text;  // the token as written, quotes included
  int line = 0;      // line number, from 1
  int column = 0;    // column number, from 1
  bool after_space = false;
  std::string error;  // why the token is invalid; empty if it is valid

  bool is_any_of(std::string_view symbols) const {
    return kind == Kind::kOther && text.size() == 1 && symbols.find(text) != std::string_view::npos;
  }
};

// Protobuf's tokenizer, set up for the text format.
struct Scanner {
  explicit Scanner(std::string_view text) : stream(text.data(), static_cast<int>(text.size())) {
    tokenizer.set_comment_style(Tokenizer::SH_COMMENT_STYLE);
    tokenizer.set_allow_f_after_float(true);
    tokenizer.set_require_space_after_number(false);
  }

  google::protobuf::io::ArrayInputStream stream;
  FirstError errors;
  Tokenizer tokenizer{&stream, &errors};
};

Token::Kind token_kind(Tokenizer::TokenType type) {
  if (type == Tokenizer::TYPE_IDENTIFIER) return Token::Kind::kName;
  if (type == Tokenizer::TYPE_STRING) return Token::Kind::kString;
  return type == Tokenizer::TYPE_END ? Token::Kind::kEnd : Token::Kind::kOther;
}

bool is_beyond_ascii(const Token& token) {
  return !token.text.empty() && static_cast<unsigned char>(token.text.front()) >= 0x80;
}

// Rewords a token's error, since protobuf's messages do not recognise text pasted from web pages.
void explain_error(Token& token) {
  const auto holds = [&](std::string_view part) {
    return token.text.find(part) != std::string::npos;
  };
  if (token.kind == Token::Kind::kString) {
    const bool is_closed = token.text.size() > 1 && token.text.back() == token.text.front();
    token.error = is_closed ? R"(a backslash in quotes starts an escape; write \\ or use /)"
                            : "the quotes are not closed on this line";
  } else if (holds("“") || holds("”") || holds("‘") || holds("’")) {
    token.error = "typographic quotes; use straight ones (\")";
  } else if (holds("\u00a0")) {
    token.error = "a non-breaking space; use a plain one";
  } else if (is_beyond_ascii(token)) {
    token.error = fmt::format("{:?} is allowed only in quotes and comments", token.text);
  }
}

// Splits text with protobuf's tokenizer. Comments are dropped, and the last token is kEnd.
// Refuses deep nesting, which bounds the parser's recursion.
std::deque<Token> tokenize(std::string_view text, const Location& origin) {
  Scanner scanner(text);
  Tokenizer& tokenizer = scanner.tokenizer;
  std::deque<Token> tokens;
  std::string closers;  // the closing bracket that each open block expects
  do {
    tokenizer.Next();
    const Tokenizer::Token& current = tokenizer.current();
    const Tokenizer::Token& previous = tokenizer.previous();
    Token token{
        .kind = token_kind(current.type),
        .text = current.text,
        .line = current.line + 1,
        .column = current.column + 1,
        .after_space = previous.line != current.line || previous.end_column != current.column,
        .error = scanner.errors.take()};
    if (token.is_any_of("{<")) closers += token.text == "{" ? '}' : '>';
    if (token.is_any_of("}>") && closers.ends_with(token.text)) closers.pop_back();
    if (closers.size() > kDeepestNesting) {
      throw InputError(Location{origin.file, origin.line * token.line},
                       "blocks are nested deeper than the limit of {} levels", kDeepestNesting);
    }
    // Joins the bytes of non-ASCII characters, which the tokenizer yields one at a time.
    if (is_beyond_ascii(token) && !token.after_space && !tokens.empty() &&
        is_beyond_ascii(tokens.back())) {
      tokens.back().text += token.text;
    } else {
      tokens.push_back(std::move(token));
    }
  } while (tokens.back().kind != Token::Kind::kEnd);

  for (Token& token : tokens) {
    if (!utf8_range::IsStructurallyValid(token.text)) {
      token.error = "this is in another encoding; save the spec as UTF-8";
    } else if (!token.error.empty()) {
      explain_error(token);
    }
  }
  return tokens;
}

class SyntaxParser {
 public:
  SyntaxParser(std::string_view text, Location origin, Diagnostics& diagnostics)
      : tokens_(tokenize(text, origin)), origin_(std::move(origin)), diagnostics_(diagnostics) {}

  SyntaxTree parse() {
    for (const Token& token : tokens_) {
      if (!token.error.empty()) report(token, token.error);
    }
    while (!at_end()) {
      if (current().is_any_of("}")) {
        report(take(), "this } closes nothing; there is one too many, here or above");
        tree_.has_extra_brace = true;
      } else {
        parse_field(tree_.entries);
      }
    }
    return std::move(tree_);
  }

 private:
  const Token& current() const { return tokens_[position_]; }
  const Token& previous() const { return tokens_[position_ - 1]; }
  const Token& take() { return tokens_[position_++]; }
  bool at_end() const { return current().kind == Token::Kind::kEnd; }

  bool accept(std::string_view symbols) {
    const bool found = current().is_any_of(symbols);
    if (found) take();
    return found;
  }

  bool at_field() const {
    return current().kind == Token::Kind::kName && tokens_[position_ + 1].is_any_of(":{<[");
  }

  bool at_boundary() const { return at_end() || at_field() || current().is_any_of("{}<>"); }

  Location line_of(const Token& token) const { return {origin_.file, origin_.line * token.line}; }

  // Reports a syntax error, but only the first on each line, since the rest usually follow from it.
  void report(const Token& token, std::string message) {
    if (!lines_with_mistakes_.insert(token.line).second) return;
    Location where = line_of(token);
    where.column = token.column;
    diagnostics_.error(std::move(where), std::move(message));
  }

  void skip_to_next_field() {
    while (!at_boundary() && current().line == previous().line) take();
  }

  void parse_field(std::vector<Entry>& entries) {
    if (current().kind != Token::Kind::kName) return skip_stray_text();
    const Token& name = take();
    Entry entry{.name = name.text, .where = line_of(name)};
    const bool has_colon = accept(":");
    if (accept("[")) {
      parse_list(entry, entries);
    } else if (has_colon || current().is_any_of("{<")) {
      entries.push_back(parse_content(std::move(entry)));
    } else {
      report(name, fmt::format(R"(expected ":" or "{{" after {})", name.text));
      skip_to_next_field();
      entry.form = Entry::Form::kUnreadable;
      // Consumes the block of a mistake such as `name = { ... }`.
      if (current().is_any_of("{")) parse_block(entry);
      entries.push_back(std::move(entry));
    }
    accept(",;");
  }

  void skip_stray_text() {
    report(current(), current().is_any_of("/")
                          ? "expected a field name, found /; comments start with #"
                          : fmt::format("expected a field name, found {:.80}", current().text));
    if (current().is_any_of("{")) {
      Entry nameless{.where = line_of(current())};
      parse_block(nameless);
    } else {
      take();
      skip_to_next_field();
    }
  }

  void parse_list(Entry element, std::vector<Entry>& entries) {
    if (accept("]")) return;
    element.in_list = true;
    do {
      entries.push_back(parse_content(element));
    } while (accept(","));
    if (accept("]")) return;
    report(previous(), fmt::format(R"(expected "," or "]" in the list of {})", element.name));
  }

  Entry parse_content(Entry entry) {
    if (current().is_any_of("{<")) {
      parse_block(entry);
    } else {
      parse_value(entry);
    }
    return entry;
  }

  void parse_block(Entry& entry) {
    entry.form = Entry::Form::kBlock;
    const std::string_view closer = take().text == "{" ? "}" : ">";
    while (!at_end() && !current().is_any_of(closer)) parse_field(entry.children);
    if (!accept(closer) && !tree_.unclosed_block) tree_.unclosed_block = entry.where;
  }

  // Returns whether the current token is a decimal comma, as in 0,5. In a list, it is a separator.
  bool at_comma_in_number(const Entry& entry) const {
    if (entry.in_list || !current().is_any_of(",")) return false;
    const Token& next = tokens_[position_ + 1];
    return !current().after_space && !next.after_space && absl::ascii_isdigit(next.text[0]);
  }

  // Consumes every token that could belong to the value, so that an unquoted path is one error.
  void parse_value(Entry& entry) {
    while (at_comma_in_number(entry) || (!at_boundary() && !current().is_any_of(",;]"))) {
      const bool continues_string =
          previous().kind == Token::Kind::kString && current().kind == Token::Kind::kString;
      if (!entry.value.empty()) {
        if (current().line != previous().line && !continues_string) return;
        if (current().after_space) entry.value += ' ';
      }
      if (!current().error.empty()) entry.form = Entry::Form::kUnreadable;
      entry.value += take().text;
    }
  }

  std::deque<Token> tokens_;
  std::size_t position_ = 0;
  Location origin_;
  Diagnostics& diagnostics_;
  std::set<int> lines_with_mistakes_;
  SyntaxTree tree_;
};

}  // namespace

SyntaxTree parse_syntax(std::string_view text, const Location& origin, Diagnostics& diagnostics) {
  return SyntaxParser(text, origin, diagnostics).parse();
}

}  // namespace dnv2::spec
