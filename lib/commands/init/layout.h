// Recognising a labelled folder.
#pragma once

#include <filesystem>
#include <optional>

#include "spec/convert.h"

namespace dnv2::init {

// How to read the dataset under `root`: in `format` or, if that is absent, in the format that
// labels most images. Logs what it leaves out. Throws InputError if there are no labelled images.
spec::Folder recognise_layout(const std::filesystem::path& root,
                              std::optional<spec::LabelFormat> format);

}  // namespace dnv2::init
