#include "image/media_search.h"

#include <algorithm>
#include <set>
#include <string>

#include "base/error.h"
#include "base/folder_walk.h"
#include "base/log.h"
#include "base/paths.h"
#include "image/header.h"
#include "image/image.h"
#include "image/video.h"

namespace dnv2::image {
namespace {

namespace fs = std::filesystem;

bool starts_with_folder(const fs::path& path, const fs::path& folder) {
  return std::ranges::mismatch(folder, path).in1 == folder.end();
}

// Returns an absolute path without dots or a final slash. Links stay, unless a ".." follows one.
fs::path plain_path(const fs::path& path) {
  fs::path plain = fs::current_path();
  for (const fs::path& part : path) {
    if (part == "..") {
      plain = fs::weakly_canonical(plain).parent_path();
    } else if (!part.empty() && part != ".") {
      plain /= part;
    }
  }
  return plain;
}

class MediaSearch {
 public:
  explicit MediaSearch(const fs::path& skipped)
      : skipped_(skipped.empty() ? "" : plain_path(skipped)) {}

  void add_input(const fs::path& input) {
    std::error_code failure;
    const fs::file_status status = fs::status(input, failure);
    if (failure && input.string().find_first_of("*?[") != std::string::npos) {
      if (add_matches(literal_pattern(fs::current_path()) / input)) return;
      throw InputError("{} matches no image or video; {}", input.string(), describe_folder(input));
    }
    if (failure) {
      throw InputError(Location{input}, "cannot read: {}; {}", failure.message(),
                       describe_folder(input));
    }
    if (fs::is_directory(status)) {
      if (add_folder(plain_path(input))) return;
      throw InputError(Location{input}, "no {} file and no video is under this folder; {}",
                       kImageFormats, describe_folder(input));
    }
    if (!fs::is_regular_file(status) || !add_file(plain_path(input))) {
      throw InputError(Location{input}, "neither a folder, a video nor a {} file", kImageFormats);
    }
  }

  Media result() const {
    return {root_, {images_.begin(), images_.end()}, {videos_.begin(), videos_.end()}};
  }

 private:
  // Each add_*() function returns whether it found anything.
  bool add_file(const fs::path& file) {
    if (!has_any_image_extension(file) && !has_video_extension(file)) return false;
    (has_video_extension(file) ? videos_ : images_).insert(file);
    widen_root(file.parent_path());
    return true;
  }

  bool add_folder(const fs::path& top) {
    std::vector<fs::path> images;
    std::vector<fs::path> videos;
    walk_inputs(top, [&](const fs::path& folder, const std::vector<std::string>& names) {
      for (const std::string& name : names) {
        if (has_any_image_extension(name)) images.push_back(folder / name);
        if (has_video_extension(name)) videos.push_back(folder / name);
      }
    });
    if (!images.empty() && !videos.empty()) {
      log::info("{} has images, so videos such as {} are left out. Name them with -i to add them",
                top.string(), videos.front().lexically_relative(top).string());
    }
    for (const fs::path& file : images.empty() ? videos : images) add_file(file);
    widen_root(top);
    return !images.empty() || !videos.empty();
  }

  bool add_matches(const std::string& pattern) {
    bool has_found = false;
    const std::size_t stars = pattern.find("/**/");
    for (const fs::path& match : expand_pattern(pattern.substr(0, stars))) {
      if (!fs::is_directory(match)) {
        has_found |= stars == std::string::npos && add_file(plain_path(match));
      } else if (stars == std::string::npos) {
        has_found |= add_folder(plain_path(match));
      } else {
        widen_root(plain_path(match));
        walk_inputs(plain_path(match), [&](const fs::path& folder, const auto& /*names*/) {
          has_found |= add_matches(literal_pattern(folder) + pattern.substr(stars + 3));
        });
      }
    }
    return has_found;
  }

  void walk_inputs(const fs::path& top, const FolderVisitor& visit) const {
    const bool skips = !skipped_.empty() && !starts_with_folder(top, skipped_);
    walk_folders(top, [&](const fs::path& below, const std::vector<std::string>& names) {
      const fs::path folder = below == "." ? top : top / below;
      if (!is_among_annotated(below) && !(skips && starts_with_folder(folder, skipped_))) {
        visit(folder, names);
      }
    });
  }

  void widen_root(const fs::path& folder) {
    if (root_.empty()) root_ = folder;
    while (!starts_with_folder(folder, root_)) root_ = root_.parent_path();
  }

  fs::path skipped_;
  fs::path root_;
  std::set<fs::path> images_;
  std::set<fs::path> videos_;
};

}  // namespace

bool is_among_annotated(const fs::path& path) {
  return std::ranges::any_of(path, [](const fs::path& part) {
    return part == kAnnotatedImages || part == kAnnotatedVideos;
  });
}

Media find_media(const std::vector<fs::path>& inputs, const fs::path& skipped) {
  MediaSearch search(skipped);
  for (const fs::path& input : inputs) search.add_input(input);
  return search.result();
}

}  // namespace dnv2::image
