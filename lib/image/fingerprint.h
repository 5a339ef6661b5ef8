// A perceptual hash, to find images that show the same picture.
#pragma once

#include <array>
#include <cstdint>
#include <filesystem>

namespace dnv2::image {

// The low spatial frequencies of an image's grey thumbnail, without its mean and scaled to a fixed
// length. It therefore barely depends on the image's size, compression, brightness or contrast.
struct Fingerprint {
  static constexpr int kFrequencies = 10;  // along each axis
  // Mirroring an image negates its odd frequencies along that axis, so the coefficients are stored
  // in four blocks, by whether each of their two frequencies is odd. Zeros pad a block to a whole
  // number of SIMD registers.
  using Block = std::array<std::int16_t, (kFrequencies * kFrequencies / 4 + 7) / 8 * 8>;

  std::array<Block, 4> blocks{};  // all zeros for an image of one colour
};

// Returns the fingerprint of an image of any bit depth. Throws InputError if it cannot be decoded.
// The function is thread-safe.
Fingerprint read_fingerprint(const std::filesystem::path& path);

// How much two pictures differ, as 1 minus the correlation of their fingerprints. It is 0 for
// copies, and about 1 for unrelated pictures or if either is blank.
struct PictureDistance {
  float as_stored = 0;
  // The least over the eight ways to mirror and turn a picture, which include all EXIF
  // orientations.
  float in_any_orientation = 0;
};

// Compares one fingerprint with others.
class FingerprintMatcher {
 public:
  explicit FingerprintMatcher(const Fingerprint& fingerprint);

  PictureDistance distance_to(const Fingerprint& other) const;

 private:
  Fingerprint original_;
  Fingerprint transposed_;
};

}  // namespace dnv2::image
