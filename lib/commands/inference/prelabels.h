// The dataset that `inference --format` makes of the images and their boxes.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "base/ledger.h"
#include "commands/inference/inference.h"

namespace dnv2::inference {

inline constexpr std::string_view kCocoFile = "annotations.json";

struct TextFile {
  std::filesystem::path path;
  std::string text;
};

// Returns the files that say what the labels mean, such as classes.txt. None without a format.
std::vector<TextFile> describing_files(const Plan& plan);

// Returns where the dataset has its copy of an image.
std::filesystem::path path_in_dataset(const Plan& plan, const image::ImageFile& image);

// A later run may add images to a dataset. Throws InputError if this one would instead put an image
// under another's labels, lose labels, or change what the earlier ones mean.
void require_consistent_dataset(const Plan& plan, const Ledger& ledger);

}  // namespace dnv2::inference
