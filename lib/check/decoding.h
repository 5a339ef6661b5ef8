#pragma once

#include <functional>
#include <span>

#include "infer/images.h"

namespace dnv2::check {

// Calls `decode` on each image. Throws one InputError that lists those for which it threw.
void decode_all(std::span<const infer::ImageFile> images, int threads,
                const std::function<void(const infer::ImageFile&)>& decode);

}  // namespace dnv2::check
