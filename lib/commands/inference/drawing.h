#pragma once

#include <span>
#include <string>

#include "detect/boxes/decoder.h"
#include "image/image_files.h"
#include "spec/inference.h"

namespace dnv2::inference {

// Draws each object's box and caption on a picture.
void draw_objects(const spec::Inference& spec, std::span<const detect::Detection> objects,
                  image::RgbImage& picture);

// Returns the bytes of a copy of an image file, in its own format, with the objects drawn on it.
std::string encode_overlay(const spec::Inference& spec, const image::ImageFile& file,
                           std::span<const detect::Detection> objects);

}  // namespace dnv2::inference
