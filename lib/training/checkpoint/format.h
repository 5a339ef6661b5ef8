// Serialises checkpoints. docs/file-formats.md#checkpoints describes the format.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/error.h"
#include "training/checkpoint/checkpoint.h"

namespace dnv2::checkpoint {

inline constexpr std::uint32_t kFormatVersion = 1;

// Thrown for a corrupt or truncated checkpoint. The caller may fall back to an older one.
class Damaged : public InputError {
 public:
  using InputError::InputError;
};

std::string encode(const Checkpoint& checkpoint);

// Throws Damaged for any truncation or changed byte, and InputError for a newer format. `name`
// identifies the file in messages.
void verify(std::string_view bytes, std::string_view name);

// Verifies and parses a checkpoint.
Checkpoint decode(std::string_view bytes, std::string_view name);

}  // namespace dnv2::checkpoint
