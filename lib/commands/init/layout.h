// Works out the label format and the training and validation sets of a labelled folder.
#pragma once

#include <filesystem>
#include <string_view>

#include "spec/convert.h"

namespace dnv2::init {

// Returns how to read the dataset under `root`, in `format` or, if that is empty, the format that
// labels the most images. Logs what it leaves out. Throws InputError if no image is labelled.
spec::Folder recognise_layout(const std::filesystem::path& root, std::string_view format);

}  // namespace dnv2::init
