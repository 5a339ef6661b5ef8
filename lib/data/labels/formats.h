// The table of label formats, which `init` recognises and folder_config reads.
#pragma once

#include <filesystem>
#include <optional>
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
  AnnotatedFrame (*read)(const LabelledImage& pair, LabelDiagnostics& diagnostics) = nullptr;
  Unlabelled unlabelled = Unlabelled::kError;

  // Members for formats with one label file for many images. `read_all` returns no frames for a
  // file of another format, and throws InputError for one that does not parse. Such a file is taken
  // to be a damaged one of this format if it holds the text `marker`.
  LabelList (*read_all)(const std::filesystem::path& file, LabelDiagnostics& diagnostics) = nullptr;
  std::string_view marker;

  bool has_file_per_image() const { return read != nullptr; }
};

// Returns all label formats. When a dataset matches several equally well, the first one wins.
std::span<const LabelFormat> label_formats();

// Returns the label format with this name, which must be one of label_formats().
const LabelFormat& label_format(std::string_view name);

// Returns what a format's reader makes of one image's label file, if it is valid and has objects.
std::optional<AnnotatedFrame> try_label_file(const LabelFormat& format,
                                             const std::filesystem::path& file);

}  // namespace dnv2::data
