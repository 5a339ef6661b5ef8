// The words of protobuf's text format, from protobuf's own tokenizer.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace dnv2::spec {

struct Token {
  enum class Kind { kName, kString, kOther, kEnd };

  Kind kind = Kind::kEnd;
  std::string text;  // as written, quotes included
  int line = 0;      // from 1
  int column = 0;    // from 1
  bool after_space = false;
  std::string error;  // why the token is invalid; empty if it is valid

  bool is_any_of(std::string_view symbols) const {
    return kind == Kind::kOther && text.size() == 1 && symbols.find(text) != std::string_view::npos;
  }
};

// Comments are dropped. The last token is the end.
std::vector<Token> tokenize(std::string_view text);

}  // namespace dnv2::spec
