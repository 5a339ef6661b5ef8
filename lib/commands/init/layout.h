// Recognising a labelled folder.
#pragma once

#include <filesystem>
#include <string_view>

#include "spec/convert.h"

namespace dnv2::init {

// How to read the dataset under `root`: in `format` or, if that is empty, in the format that
// labels most images. Logs what it leaves out. Throws InputError if there are no labelled images.
spec::Folder recognise_layout(const std::filesystem::path& root, std::string_view format);

}  // namespace dnv2::init
