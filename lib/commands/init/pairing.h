// Which labels belong to which images. File names decide, so folders may be called anything.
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
  std::size_t image_count = 0;                 // of those that have labels
  std::vector<spec::FolderPart> rivals;        // labels that fit images which have others already
  std::optional<std::string> unreadable_file;  // the error of a file that may be in this format
};

// One for each format that is present, in the order of data::label_formats().
std::vector<LabelledImages> pair_labels_with_images(const Inventory& inventory);

}  // namespace dnv2::init
