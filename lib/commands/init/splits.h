// The split into training and validation that a dataset already has.
#pragma once

#include <filesystem>
#include <vector>

#include "commands/init/inventory.h"
#include "data/labels/yolo.h"
#include "spec/convert.h"

namespace dnv2::init {

enum class Role { kNone, kTrain, kValidation, kTest };

// What the last telling word of a path says, as in "images/val" or "instances_train2017.json".
Role role_of(const std::filesystem::path& path);

// Fills in the parts and lists of `folder` as a data.yaml at `file` has them. False, with `folder`
// unchanged, if its training set is not among `parts`.
bool split_as_described(spec::Folder& folder, const std::vector<spec::FolderPart>& parts,
                        const data::YoloDescription& description,
                        const std::filesystem::path& file);

// The same by the names of the parts or, if those hold nothing out, by lists such as val.txt.
void split_by_names(spec::Folder& folder, const std::vector<spec::FolderPart>& parts,
                    const Inventory& inventory);

}  // namespace dnv2::init
