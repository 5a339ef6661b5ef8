// Mutations that keep an input well-formed, so that it gets past the JSON and protobuf libraries to
// our own checks. Each returns nothing if the input is not in its format.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "base/random.h"

namespace dnv2::fuzz {

using MutateBytes = std::function<std::string(std::string)>;

// Replaces, removes or repeats one value of a JSON object.
std::optional<std::string> mutate_json(const std::string& text, Random& random,
                                       const MutateBytes& mutate_bytes);

// Replaces, removes or repeats one field, at any depth, of a protobuf message of any type.
std::optional<std::string> mutate_message(const std::string& bytes, Random& random,
                                          const MutateBytes& mutate_bytes);

}  // namespace dnv2::fuzz
