#pragma once

#include <functional>
#include <span>

#include "image/image_files.h"

namespace dnv2::check {

// Calls `decode` on each image in parallel. Throws one InputError that lists all failures.
void decode_all(std::span<const image::ImageFile> images, int threads,
                const std::function<void(const image::ImageFile&)>& decode);

}  // namespace dnv2::check
