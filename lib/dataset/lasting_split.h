// Keeps frames in their folds when a dataset is converted again, so that a frame that has trained
// is never validated on.
#pragma once

#include <optional>

#include "dataset/annotations.h"
#include "dataset/manifest.h"
#include "spec/convert.h"

namespace dnv2::dataset {

// Moves frames back to the folds that earlier conversions under this prefix gave them. Until the
// records have trained, a user can still change the split by its settings or its lists.
LastingSplit keep_earlier_folds(Annotations& annotations, const spec::Convert& spec,
                                const RecordSet& records, const std::optional<Manifest>& earlier);

}  // namespace dnv2::dataset
