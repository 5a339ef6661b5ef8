// Finds the training and validation split that a dataset already has.
#pragma once

#include <filesystem>
#include <vector>

#include "commands/init/inventory.h"
#include "data/labels/yolo.h"
#include "spec/convert.h"

namespace dnv2::init {

enum class SplitKind { kNone, kTrain, kValidation, kTest };

// Returns the last split that a path names, as in "images/val" or "instances_train2017.json".
SplitKind split_named_by(const std::filesystem::path& path);

// Fills in the parts and lists of `folder` from the data.yaml at `file`. Returns false, leaving
// `folder` unchanged, if its training set is not found.
bool split_as_described(spec::Folder& folder, const std::vector<spec::FolderPart>& parts,
                        const data::YoloDescription& description,
                        const std::filesystem::path& file);

// Divides the image folders between training and validation by their paths or, if no path names a
// validation set, by image lists such as val.txt. The result goes in `folder`.
void split_by_names(spec::Folder& folder, const std::vector<spec::FolderPart>& parts,
                    const Inventory& inventory);

}  // namespace dnv2::init
