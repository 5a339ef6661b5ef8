#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace dnv2 {

// Lowers A to Z and leaves every other byte alone, as TAO does with class names.
std::string ascii_lower(std::string_view text);

// The noun in the form that follows `count`: "box" or "boxes".
std::string noun_for(std::int64_t count, std::string_view noun, std::string_view plural = "s");

// The candidate that `word` is most likely a misspelling of, if any is close.
std::optional<std::string> closest_match(std::string_view word,
                                         std::span<const std::string> candidates);

// "43.2" for 0.432, and "-" for a fraction that is not defined.
std::string format_percent(std::optional<double> fraction);

}  // namespace dnv2
