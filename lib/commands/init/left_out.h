// Accounts for the images and label files that a reading does not use.
#pragma once

#include "data/layout/evidence.h"

namespace dnv2::init {

// Returns the files' paths from the data folder, by the reason why they are left out.
std::map<std::string, std::vector<std::string>> find_left_out(const layout::Inventory& inventory,
                                                              const spec::Folder& folder,
                                                              const data::Annotations& annotations);

}  // namespace dnv2::init
