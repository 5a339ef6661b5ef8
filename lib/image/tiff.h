// Reads the first page of a TIFF file, with libtiff. OpenCV's reader is not used, because it always
// applies the file's orientation, and cannot tell the size without decoding.
#pragma once

#include <opencv2/core.hpp>

#include <istream>

#include "image/header.h"

namespace dnv2::image {

ImageHeader read_tiff_header(std::istream& file);

// Decodes the pixels as stored, without applying the orientation, as RGB or grey of 8 or 16 bits.
// The header must have a valid size and no refusal. Returns an empty image if the file is damaged.
cv::Mat decode_tiff(std::istream& file);

}  // namespace dnv2::image
