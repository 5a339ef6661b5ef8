#include "image/fingerprint.h"

#include <opencv2/core.hpp>
#include <opencv2/core/utils/logger.hpp>
#include <opencv2/imgcodecs.hpp>
#include <opencv2/imgproc.hpp>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <mutex>
#include <optional>
#include <sstream>
#include <string>
#include <string_view>
#include <utility>

#include "base/error.h"
#include "base/files.h"
#include "image/header.h"
#include "image/image.h"

namespace dnv2::image {
namespace {

constexpr int kThumbnailSide = 32;
constexpr float kFingerprintLength = 30'000;  // so that any coefficient fits in 16 bits
constexpr std::size_t kMaxFingerprintedBytes = 1024 * kMebibyte;

// Returns cv::imdecode()'s flag for decoding a JPEG at the smallest scale that is still well above
// the thumbnail's. OpenCV reduces other formats after decoding, and with aliasing.
int reduced_decoding_flag(std::string_view bytes, const ImageHeader& header) {
  constexpr std::array<std::pair<int, int>, 3> kFlags = {{{8, cv::IMREAD_REDUCED_GRAYSCALE_8},
                                                          {4, cv::IMREAD_REDUCED_GRAYSCALE_4},
                                                          {2, cv::IMREAD_REDUCED_GRAYSCALE_2}}};
  if (!bytes.starts_with("\xff\xd8")) return cv::IMREAD_GRAYSCALE;
  for (const auto& [divisor, flag] : kFlags) {
    // A size that does not divide is rounded up, which visibly stretches a small picture.
    const bool divides = header.width % divisor == 0 && header.height % divisor == 0;
    const int smallest_side = divides ? 3 * kThumbnailSide / 2 : 4 * kThumbnailSide;
    if (std::min(header.width, header.height) / divisor >= smallest_side) return flag;
  }
  return cv::IMREAD_GRAYSCALE;
}

// Returns a square grey thumbnail in floating point, or an empty matrix if the file is damaged.
cv::Mat read_thumbnail(const std::filesystem::path& path) {
  static std::once_flag once;
  std::call_once(once, [] {
    cv::setNumThreads(0);  // disables OpenCV's threads, since callers have their own
    cv::utils::logging::setLogLevel(cv::utils::logging::LOG_LEVEL_SILENT);
  });
  std::istringstream file(read_file(path, kMaxFingerprintedBytes));
  const std::optional<ImageHeader> header = parse_image_header(file);
  if (!header || !is_valid_image_size(header->width, header->height)) return {};

  const std::string_view bytes = file.view();
  const cv::_InputArray input(reinterpret_cast<const std::uint8_t*>(bytes.data()),
                              static_cast<int>(bytes.size()));
  cv::Mat grey = cv::imdecode(input, reduced_decoding_flag(bytes, *header) | cv::IMREAD_ANYDEPTH |
                                         cv::IMREAD_IGNORE_ORIENTATION);
  if (grey.empty()) return {};
  // Averaging in floating point keeps the detail of a faint picture. A large image is shrunk first,
  // to save memory.
  constexpr int kLargestSide = 8 * kThumbnailSide;
  if (std::min(grey.rows, grey.cols) > kLargestSide)
    cv::resize(grey, grey, {kLargestSide, kLargestSide}, 0, 0, cv::INTER_AREA);
  grey.convertTo(grey, CV_32F);
  cv::resize(grey, grey, {kThumbnailSide, kThumbnailSide}, 0, 0, cv::INTER_AREA);
  return grey;
}

// Returns the coefficient with the vertical frequency `row` and the horizontal frequency `column`.
auto& coefficient_at(auto& fingerprint, int row, int column) {
  constexpr int kBlockSide = Fingerprint::kFrequencies / 2;
  return fingerprint.blocks[row % 2 * 2 + column % 2][row / 2 * kBlockSide + column / 2];
}

Fingerprint fingerprint_of(const cv::Mat& thumbnail) {
  constexpr int kSide = Fingerprint::kFrequencies;
  cv::Mat spectrum;
  cv::dct(thumbnail, spectrum);
  cv::Mat_<float> low = spectrum(cv::Rect(0, 0, kSide, kSide));
  const float rounding_noise = 1e-5F * std::abs(low(0, 0));
  low(0, 0) = 0;
  // The first row and column hold what varies along one axis only: a bright sky, a horizon or black
  // bars. Unrelated pictures share those, so their strength is capped at half that of the rest.
  const double cap = cv::norm(low(cv::Rect(1, 1, kSide - 1, kSide - 1))) / 2;
  const double bands = std::hypot(cv::norm(low.row(0)), cv::norm(low.col(0)));
  if (bands > cap) {
    low.row(0) *= cap / bands;
    low.col(0) *= cap / bands;
  }
  const double length = cv::norm(low);
  Fingerprint fingerprint;
  if (!std::isfinite(length) || length <= rounding_noise) return fingerprint;
  for (int row = 0; row < kSide; ++row) {
    for (int column = 0; column < kSide; ++column) {
      coefficient_at(fingerprint, row, column) =
          cv::saturate_cast<std::int16_t>(low(row, column) * kFingerprintLength / length);
    }
  }
  return fingerprint;
}

using BlockProducts = std::array<int, 4>;

BlockProducts block_products(const Fingerprint& a, const Fingerprint& b) {
  BlockProducts products{};
  for (std::size_t block = 0; block < products.size(); ++block) {
    int sum = 0;
    for (std::size_t i = 0; i < a.blocks[block].size(); ++i)
      sum += a.blocks[block][i] * b.blocks[block][i];
    products[block] = sum;
  }
  return products;
}

// Returns the largest dot product of two fingerprints, when one picture is left as it is, mirrored
// along either axis, or mirrored along both.
int best_mirrored_product(const BlockProducts& products) {
  const auto [even, odd_across, odd_down, odd_both] = products;
  return even + std::max(odd_down + std::abs(odd_across + odd_both),
                         -odd_down + std::abs(odd_across - odd_both));
}

}  // namespace

Fingerprint read_fingerprint(const std::filesystem::path& path) {
  try {
    const cv::Mat thumbnail = read_thumbnail(path);
    if (thumbnail.empty()) throw InputError(Location{path}, "cannot decode the image");
    return fingerprint_of(thumbnail);
  } catch (const cv::Exception& failure) {
    throw InputError(Location{path}, "cannot decode the image: {}", failure.err);
  }
}

FingerprintMatcher::FingerprintMatcher(const Fingerprint& fingerprint) : original_(fingerprint) {
  for (int i = 0; i < Fingerprint::kFrequencies; ++i) {
    for (int j = 0; j < Fingerprint::kFrequencies; ++j)
      coefficient_at(transposed_, i, j) = coefficient_at(fingerprint, j, i);
  }
}

PictureDistance FingerprintMatcher::distance_to(const Fingerprint& other) const {
  const auto distance = [](int product) {
    return 1 - static_cast<float>(product) / (kFingerprintLength * kFingerprintLength);
  };
  const BlockProducts stored = block_products(original_, other);
  const BlockProducts transposed = block_products(transposed_, other);
  return {distance(stored[0] + stored[1] + stored[2] + stored[3]),
          distance(std::max(best_mirrored_product(stored), best_mirrored_product(transposed)))};
}

}  // namespace dnv2::image
