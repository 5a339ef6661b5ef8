#include "spec/tokens.h"

#include <fmt/format.h>
#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <utf8_validity.h>

#include <utility>

namespace dnv2::spec {
namespace {

using google::protobuf::io::Tokenizer;

class FirstError : public google::protobuf::io::ErrorCollector {
 public:
  void RecordError(int /*line*/, int /*column*/, absl::string_view message) override {
    if (message_.empty()) message_ = message;
  }

  std::string take() { return std::exchange(message_, {}); }

 private:
  std::string message_;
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

}  // namespace

std::vector<Token> tokenize(std::string_view text) {
  Scanner scanner(text);
  Tokenizer& tokenizer = scanner.tokenizer;
  std::vector<Token> tokens;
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

}  // namespace dnv2::spec
