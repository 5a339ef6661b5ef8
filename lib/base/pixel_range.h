#pragma once

namespace dnv2 {

// The values of a 16-bit image that become black and white when it is reduced to 8 bits. Values
// between them are mapped linearly, and values beyond them are clamped.
struct PixelRange {
  int min = 0;
  int max = 65535;  // always above `min`

  bool operator==(const PixelRange&) const = default;
};

}  // namespace dnv2
