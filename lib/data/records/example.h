// Converts between a frame and a record's payload: a tf.Example with TAO's feature names.
#pragma once

#include <string>
#include <string_view>

#include "data/labels/annotations.h"

namespace dnv2::data {

std::string encode_example(const AnnotatedFrame& frame);

// Decodes what training uses: the id, extension, size, orientation, and each object's name, box and
// `ignored`. A polygon becomes its bounding box. An InputError names the bad feature, but not the
// file.
AnnotatedFrame decode_example(std::string_view payload);

}  // namespace dnv2::data
