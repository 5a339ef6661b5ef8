#pragma once

#include "model/io/model_file.h"

namespace dnv2::pretrained {

// A first kernel for images of 1 or 3 channels, from one for the other number. A grey image then
// has the effect that it had as three equal channels, and a colour image that of its luma.
// Any other tensor is returned as it is.
model_io::StoredTensor for_image_channels(model_io::StoredTensor kernel, int channels);

}  // namespace dnv2::pretrained
