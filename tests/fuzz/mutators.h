// Changes that keep an input well-formed, and so get past the JSON and protobuf libraries to our
// own checks. Each returns nothing if the input is not of its kind.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "base/random.h"

namespace dnv2::fuzz {

using MutateBytes = std::function<std::string(std::string)>;

// Replaces, removes or repeats one value.
std::optional<std::string> mutate_json(const std::string& text, Random& random,
                                       const MutateBytes& mutate_bytes);

// Likewise for one field, at any depth, of a message of any type.
std::optional<std::string> mutate_message(const std::string& bytes, Random& random,
                                          const MutateBytes& mutate_bytes);

}  // namespace dnv2::fuzz
