#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace dnv2 {

// Converts A to Z to lower case and leaves every other byte alone, as TAO does with class names.
std::string ascii_lower(std::string_view text);

// Returns the singular or plural of `noun` to suit `count`. `plural` is the suffix, such as "es".
std::string noun_for(std::int64_t count, std::string_view noun, std::string_view plural = "s");

// Returns the candidate that `word` is most likely a misspelling of, if any is close.
std::optional<std::string> closest_match(std::string_view word,
                                         std::span<const std::string> candidates);

// Formats a fraction as a percentage: "43.2" for 0.432, and "-" if there is no value.
std::string format_percent(std::optional<double> fraction);

}  // namespace dnv2
