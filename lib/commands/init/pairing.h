// Matches labels to images. It goes by file names, so the folders may have any names.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "commands/init/inventory.h"
#include "spec/convert.h"

namespace dnv2::init {

struct LabelledImages {
  std::string_view format;
  std::vector<spec::FolderPart> parts;
  std::size_t image_count = 0;                 // number of labelled images
  std::vector<spec::FolderPart> duplicates;    // unused labels, whose images already have others
  std::optional<std::string> unreadable_file;  // the error from a file that could not be read
};

// Returns an entry for each format that is present, in the order of data::label_formats().
std::vector<LabelledImages> pair_labels_with_images(const Inventory& inventory);

}  // namespace dnv2::init
