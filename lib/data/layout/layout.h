// Chooses how to read a labelled folder. docs/datasets.md#how-init-reads-a-folder gives the rules.
#pragma once

#include "data/layout/evidence.h"

namespace dnv2::layout {

// Returns the real path of the folder that --data names. Throws InputError if there is none.
fs::path find_data(const fs::path& data);

// Returns the one reading that the evidence supports. Throws InputError if there is none, or names
// the candidates and the flag that chooses if there are several.
spec::Folder choose_layout(const Inventory& inventory, std::string_view format);

}  // namespace dnv2::layout
