// Chooses how to read a labelled folder. docs/datasets.md#how-init-reads-a-folder gives the rules.
#pragma once

#include "commands/init/evidence.h"

namespace dnv2::init {

// Returns the one reading that the evidence supports. Throws InputError if there is none, or names
// the candidates and the flag that chooses if there are several.
spec::Folder choose_layout(const Inventory& inventory, std::string_view format);

}  // namespace dnv2::init
