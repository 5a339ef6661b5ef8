// The table of label formats, which `init` recognises and folder_config reads.
#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "data/labels/annotations.h"

namespace dnv2::data {

// How a label format treats an image that has no label file.
enum class Unlabelled { kError, kLeftOut, kBackground };

struct LabelFormat {
  std::string_view name;         // the format's name in specs and flags
  std::string_view extension;    // the label files' extension, with the dot
  bool numbers_classes = false;  // labels give class numbers, which a separate file names

  // Members for formats with one label file per image. `read` returns the objects, and the size of
  // the image that they were drawn on.
  bool (*recognises)(const std::filesystem::path& file) = nullptr;
  AnnotatedFrame (*read)(const LabelledImage& pair, LabelDiagnostics& diagnostics) = nullptr;
  Unlabelled unlabelled = Unlabelled::kError;

  // Members for formats with one label file for many images. `list_images` returns no names for a
  // file of another format.
  std::vector<std::string> (*list_images)(const std::filesystem::path& file) = nullptr;
  std::vector<AnnotatedFrame> (*read_all)(const std::filesystem::path& file,
                                          LabelDiagnostics& diagnostics) = nullptr;

  bool has_file_per_image() const { return read != nullptr; }
};

// Returns all label formats. When a dataset matches several equally well, the first one wins.
std::span<const LabelFormat> label_formats();

// Returns the label format with this name, which must be one of label_formats().
const LabelFormat& label_format(std::string_view name);

}  // namespace dnv2::data
