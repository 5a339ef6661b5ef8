// The table of label formats, which `init` recognises and folder_config reads.
#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "data/labels/annotations.h"

namespace dnv2::data {

// What a format means by an image that has no label file.
enum class Unlabelled { kError, kLeftOut, kBackground };

struct LabelFormat {
  std::string_view name;         // as specs and flags spell it
  std::string_view extension;    // of its label files
  bool numbers_classes = false;  // a data.yaml or classes.txt then gives their names

  // A format with a file for each image has these. `read` returns the objects, and the size of the
  // picture that they were drawn on.
  bool (*recognises)(const std::filesystem::path& file) = nullptr;
  AnnotatedFrame (*read)(const LabelledImage& pair, LabelDiagnostics& diagnostics) = nullptr;
  Unlabelled unlabelled = Unlabelled::kError;

  // A format with one file for many images has these instead. `list_images` returns no names for a
  // file of another format.
  std::vector<std::string> (*list_images)(const std::filesystem::path& file) = nullptr;
  std::vector<AnnotatedFrame> (*read_all)(const std::filesystem::path& file,
                                          LabelDiagnostics& diagnostics) = nullptr;

  bool has_file_per_image() const { return read != nullptr; }
};

// Where several formats fit equally well, the first one wins.
std::span<const LabelFormat> label_formats();

// `name` must be in the table.
const LabelFormat& label_format(std::string_view name);

}  // namespace dnv2::data
