// Finds the labels that are probably wrong or missing: those that a sure detection contradicts.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "detect/errors/frame_boxes.h"

namespace dnv2::detect {

enum class Suspicion { kMissingLabel, kWrongClass, kMisplacedBox };

struct Suspect {
  std::size_t frame = 0;
  Suspicion kind{};
  float score = 0;  // only its order has a meaning
  Detection found;
  std::optional<LabelledBox> label;  // absent if it is missing

  std::string_view kind_name() const {
    constexpr std::array kNames = {"missing label", "wrong class", "misplaced box"};
    return kNames.at(static_cast<std::size_t>(kind));
  }
};

// Returns the suspects, the likeliest first. Only a detection above its class's threshold gives
// one.
std::vector<Suspect> find_suspects(std::span<const FrameBoxes> frames,
                                   std::span<const float> thresholds);

}  // namespace dnv2::detect
