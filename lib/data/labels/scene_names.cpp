#include "data/labels/scene_names.h"

#include <fmt/format.h>

#include <regex>

#include "image/image.h"

namespace dnv2::data {
namespace {

// Returns the first group of a pattern that matches the whole text.
std::optional<std::string_view> captured(std::string_view text, const std::regex& pattern) {
  std::cmatch match;
  if (!std::regex_match(text.begin(), text.end(), match, pattern)) return std::nullopt;
  return std::string_view(match[1].first, match[1].second);
}

}  // namespace

std::optional<std::string_view> name_before_roboflow(std::string_view name) {
  const std::size_t mark = name.rfind(".rf.");
  if (mark == std::string_view::npos) return std::nullopt;
  name = name.substr(0, mark);
  const std::size_t extension = name.rfind('_');
  const bool has_extension =
      extension != std::string_view::npos &&
      image::has_any_image_extension(fmt::format("image.{}", name.substr(extension + 1)));
  return has_extension ? name.substr(0, extension) : name;
}

std::optional<std::string_view> name_before_augmentation(std::string_view name) {
  static const std::regex before("aug(?:mented)?(?:[-_]?[0-9]+)?[-_](.+)", std::regex::icase);
  static const std::regex after(
      "(.+?)[-_ ]+(?:aug|[hv]?flip|mirror|rot|crop|zoom|blur|nois|bright|copy).*",
      std::regex::icase);
  const std::optional<std::string_view> original = captured(name, before);
  return original ? original : captured(name, after);
}

std::optional<ClipFrameName> parse_clip_frame_name(std::string_view folder, std::string_view name) {
  static const std::regex in_name(
      "(.+[-_. ](?:frame|mp4|mov|avi|mkv|webm|m4v)|(?:.*[-_. ])?(?:video|vid|clip|seq)[-_ "
      "]?[0-9]+(?=[-_. ]))[-_. ]*",
      std::regex::icase);
  static const std::regex in_folder("((?:.*[-_. /])?(?:video|vid|clip|seq)[-_ ]?[0-9]+)/.*",
                                    std::regex::icase);
  const std::size_t digits = name.find_last_not_of("0123456789") + 1;
  if (digits == name.size()) return std::nullopt;
  std::optional<std::string_view> clip = captured(name.substr(0, digits), in_name);
  if (!clip) clip = captured(folder, in_folder);
  if (!clip) return std::nullopt;
  return ClipFrameName{*clip, name.substr(digits)};
}

}  // namespace dnv2::data
