// A frame as a record's payload: a tf.Example with TAO's feature names.
#pragma once

#include <string>
#include <string_view>

#include "data/labels/annotations.h"

namespace dnv2::data {

std::string encode_example(const AnnotatedFrame& frame);

// Reads only what training uses: the id, the extension, the size, and each object's name and box. A
// polygon gives its bounds. Throws an InputError that names the feature at fault, but not the file.
AnnotatedFrame decode_example(std::string_view payload);

}  // namespace dnv2::data
