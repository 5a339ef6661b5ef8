#pragma once

#include <absl/strings/str_replace.h>

#include <string>
#include <string_view>

namespace dnv2::report {

// Escapes text for use in an HTML element or a quoted attribute.
inline std::string html_text(std::string_view text) {
  return absl::StrReplaceAll(
      text, {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"\"", "&quot;"}, {"'", "&#39;"}});
}

}  // namespace dnv2::report
