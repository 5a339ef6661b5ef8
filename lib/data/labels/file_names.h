// Matches the names that label files give to images with the images' own. Labelling programs escape
// names, add prefixes, drop extensions and keep the paths of other machines.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace dnv2::data {

// Decodes the %-escapes of a URL, and leaves any other "%" as it is.
std::string unescaped(std::string_view text);

// Returns a path without ".", ".." or a final slash. Goes by the text, without resolving links.
std::filesystem::path without_dots(const std::filesystem::path& path);

// Returns the folder in a path that a label file gives, which may be written as on Windows.
std::filesystem::path written_folder(std::string path);

// Returns a name without its extension, if that is an image's.
std::string_view without_image_extension(std::string_view name);

// Returns a file's name in a form that survives labelling programs: without its folders or image
// extension, in lower case, with %-escapes decoded and with "_" for each space.
std::string loose_name(std::string_view path);

// Returns a name without the eight hexadecimal digits that Label Studio puts before an upload's.
std::string_view without_upload_prefix(std::string_view name);

// Finds images by the paths that a label file or a list gives them.
class ImageIndex {
 public:
  explicit ImageIndex(std::vector<std::string> paths);
  ImageIndex(const ImageIndex&) = delete;  // its keys point into its own paths
  ImageIndex& operator=(const ImageIndex&) = delete;

  const std::vector<std::string>& paths() const { return paths_; }

  // Returns the index of the image whose path has the longest ending in common with `name`, or else
  // the same loose name. Of several, the shallowest wins. A tie goes to the image under `near`, or
  // else throws InputError.
  std::optional<std::size_t> find(std::string_view name, const std::string& near = "") const;

 private:
  struct Entry {
    std::size_t best = 0;
    std::optional<std::size_t> rival;  // another image that is just as shallow
  };

  void add(Entry& entry, bool is_new, std::size_t image) const;

  std::vector<std::string> paths_;
  std::unordered_map<std::string_view, Entry> by_ending_;  // with and without the extension
  std::unordered_map<std::string, Entry> by_loose_name_;
};

}  // namespace dnv2::data
