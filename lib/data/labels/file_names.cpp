#include "data/labels/file_names.h"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>

#include <algorithm>

#include "base/error.h"
#include "base/paths.h"
#include "base/text.h"
#include "image/image.h"

namespace dnv2::data {
std::string unescaped(std::string_view text) {
  std::string plain;
  for (std::size_t i = 0; i < text.size(); ++i) {
    std::string byte;
    const bool is_escape = text[i] == '%' && i + 2 < text.size() &&
                           absl::HexStringToBytes(text.substr(i + 1, 2), &byte);
    plain += is_escape ? byte[0] : text[i];
    if (is_escape) i += 2;
  }
  return plain;
}

std::filesystem::path without_dots(const std::filesystem::path& path) {
  return (path / "x").lexically_normal().parent_path();
}

std::filesystem::path written_folder(std::string path) {
  std::ranges::replace(path, '\\', '/');
  return std::filesystem::path(path).parent_path();
}

std::string_view without_image_extension(std::string_view name) {
  return image::has_any_image_extension(name) ? name.substr(0, name.rfind('.')) : name;
}

std::string loose_name(std::string_view path) {
  const std::string plain = unescaped(path);
  std::string name = ascii_lower(
      without_image_extension(std::string_view(plain).substr(plain.find_last_of("/\\") + 1)));
  std::ranges::replace(name, ' ', '_');
  return name;
}

std::string_view without_upload_prefix(std::string_view name) {
  constexpr std::size_t kDigits = 8;
  if (name.size() <= kDigits || !std::ranges::all_of(name.substr(0, kDigits), absl::ascii_isxdigit))
    return name;
  for (const std::string_view joint : {"-", "__"}) {
    if (name.substr(kDigits).starts_with(joint)) return name.substr(kDigits + joint.size());
  }
  return name;
}

ImageIndex::ImageIndex(std::vector<std::string> paths) : paths_(std::move(paths)) {
  for (std::size_t i = 0; i < paths_.size(); ++i) {
    const std::string_view path = paths_[i];
    const std::size_t extension = path.size() - without_image_extension(path).size();
    std::size_t start = 0;
    do {
      const std::string_view ending = path.substr(start);
      for (const std::string_view key : {ending, ending.substr(0, ending.size() - extension)}) {
        const auto [entry, is_new] = by_ending_.try_emplace(key);
        add(entry->second, is_new, i);
      }
      start = path.find('/', start) + 1;
    } while (start > 0);
    const auto [entry, is_new] = by_loose_name_.try_emplace(loose_name(path));
    add(entry->second, is_new, i);
  }
}

void ImageIndex::add(Entry& entry, bool is_new, std::size_t image) const {
  const auto depth = [&](std::size_t i) { return std::ranges::count(paths_[i], '/'); };
  if (is_new || depth(image) < depth(entry.best)) {
    entry = {image};
  } else if (image != entry.best && depth(image) == depth(entry.best)) {
    entry.rival = image;
  }
}

std::optional<std::size_t> ImageIndex::find(std::string_view name, const std::string& near) const {
  const auto only = [&](const Entry& entry) {
    if (!entry.rival) return entry.best;
    for (const std::string& ending : path_endings(name)) {
      const auto found = by_ending_.find(fmt::format("{}/{}", near, ending));
      if (found != by_ending_.end() && !found->second.rival) return found->second.best;
    }
    throw InputError("{:?} could be {} or {}; add its folder", name, paths_[entry.best],
                     paths_[*entry.rival]);
  };
  for (const std::string& spelling : {std::string(name), unescaped(name)}) {
    for (const std::string& ending : path_endings(spelling)) {
      for (const std::string_view key :
           {std::string_view(ending), without_image_extension(ending)}) {
        if (const auto found = by_ending_.find(key); found != by_ending_.end())
          return only(found->second);
      }
    }
  }
  const std::string loose = loose_name(name);
  for (const std::string& key : {loose, std::string(without_upload_prefix(loose))}) {
    if (const auto found = by_loose_name_.find(key); found != by_loose_name_.end())
      return only(found->second);
  }
  return std::nullopt;
}

}  // namespace dnv2::data
