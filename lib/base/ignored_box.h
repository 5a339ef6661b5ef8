#pragma once

#include "base/geometry.h"

namespace dnv2 {

// A label of a target class that is neither trained on nor scored.
struct IgnoredBox {
  int class_index = 0;
  Box box;
  bool is_crowd = false;  // whether the box holds many objects, rather than one difficult one

  bool operator==(const IgnoredBox&) const = default;
};

}  // namespace dnv2
