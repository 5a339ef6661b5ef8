// What init takes from the detector that --from names.
#pragma once

#include <filesystem>

#include "commands/init/training_plan.h"
#include "data/records/stable_split.h"

namespace dnv2::init {

struct EarlierModel {
  Start start;
  // The split that it trained with, if its records are still there. The new split follows it, so
  // that no frame which the model has learnt is validated on.
  data::EarlierConversion split;
};

// `output` is the folder of the new specs. Throws InputError if the file is no detector.
EarlierModel read_earlier_model(const std::filesystem::path& file,
                                const std::filesystem::path& output);

}  // namespace dnv2::init
