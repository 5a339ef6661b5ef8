// Tells from an image's name, without its extension, which picture or clip it was made from.
#pragma once

#include <optional>
#include <string_view>

namespace dnv2::data {

// Returns NAME for Roboflow's "NAME_jpg.rf.HASH", which each variant of an image is called.
std::optional<std::string_view> name_before_roboflow(std::string_view name);

// Returns NAME for names such as "NAME_aug_3", "NAME_flipped" and "aug_3_NAME". Such words have
// other uses, as in "apple_rot_3", so the result counts only if there is an image of that name.
std::optional<std::string_view> name_before_augmentation(std::string_view name);

struct ClipFrameName {
  std::string_view clip;
  std::string_view number;
};

// Parses names such as "dock_frame_000123", "dock_mp4-12" and "video2_123", or a numbered name in a
// folder such as "clip_2/". Elsewhere, "frame_123" and "IMG_123" name no clip.
std::optional<ClipFrameName> parse_clip_frame_name(std::string_view folder, std::string_view name);

}  // namespace dnv2::data
