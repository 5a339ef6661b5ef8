#include "image/fingerprint.h"

#include <gmock/gmock.h>

#include <cmath>

#include "support/encoded_images.h"
#include "support/errors.h"
#include "support/test_files.h"

namespace dnv2::image {
namespace {

// Draws a sum of random waves, which is the same picture at any size.
cv::Mat waves(std::uint64_t seed, Size size = {160, 120}) {
  Random random(seed);
  cv::Mat_<float> picture(size.height, size.width, 128.0F);
  for (int wave = 0; wave < 10; ++wave) {
    const double across = random.uniform(-25, 25) / size.width;
    const double down = random.uniform(-25, 25) / size.height;
    const double phase = random.uniform(0, 7);
    for (int y = 0; y < size.height; ++y) {
      for (int x = 0; x < size.width; ++x)
        picture(y, x) += 12 * std::sin(across * (x + 0.5) + down * (y + 0.5) + phase);
    }
  }
  return cv::Mat_<std::uint8_t>(picture);
}

class Fingerprints : public testing::Test {
 protected:
  Fingerprint read(const cv::Mat& image, const std::string& extension = ".png",
                   const std::vector<int>& options = {}) {
    return read_fingerprint(folder.write("image", test::encode(extension, image, options)));
  }

  float distance_to(const Fingerprint& other) {
    return FingerprintMatcher(read(picture)).distance_to(other).in_any_orientation;
  }

  test::TempFolder folder;
  cv::Mat picture = waves(1);
};

TEST_F(Fingerprints, SurviveRecompressionAndResizing) {
  EXPECT_NEAR(distance_to(read(picture)), 0, 1e-4);
  EXPECT_LT(distance_to(read(picture, ".jpg", {cv::IMWRITE_JPEG_QUALITY, 30})), 0.003);
  EXPECT_LT(distance_to(read(picture, ".webp", {cv::IMWRITE_WEBP_QUALITY, 60})), 0.003);
  for (const Size size : {Size{50, 50}, Size{301, 203}, Size{520, 400}}) {
    for (const char* extension : {".jpg", ".bmp"})
      EXPECT_LT(distance_to(read(waves(1, size), extension)), 0.003) << size.width << extension;
  }
}

TEST_F(Fingerprints, SurviveEveryMirroringAndQuarterTurn) {
  for (const cv::Mat& turned : {picture, cv::Mat(picture.t())}) {
    EXPECT_LT(distance_to(read(turned)), 1e-3);
    for (const int axis : {-1, 0, 1}) {
      cv::Mat mirrored;
      cv::flip(turned, mirrored, axis);
      EXPECT_LT(distance_to(read(mirrored)), 1e-3);
      EXPECT_GT(FingerprintMatcher(read(picture)).distance_to(read(mirrored)).as_stored, 0.25);
    }
  }
}

TEST_F(Fingerprints, IgnoreBrightnessColourAndBitDepth) {
  cv::Mat thermal;
  picture.convertTo(thermal, CV_16U, 0.5, 7400);
  cv::Mat colour;
  cv::merge(std::vector<cv::Mat>{picture / 2, picture, picture + 20}, colour);
  for (const cv::Mat& variant : {cv::Mat(picture * 0.1 + 200), thermal, colour})
    EXPECT_LT(distance_to(read(variant)), 0.003);
}

TEST_F(Fingerprints, TellPicturesApartUnderASharedGradient) {
  cv::Mat sky(picture.size(), CV_8U);
  for (int y = 0; y < sky.rows; ++y) sky.row(y) = 120 - y;
  const FingerprintMatcher first(read(picture / 2 + sky));
  for (int seed = 2; seed < 6; ++seed) {
    EXPECT_GT(distance_to(read(waves(seed))), 0.25);
    EXPECT_GT(first.distance_to(read(waves(seed) / 2 + sky)).as_stored, 0.4);
  }
}

TEST_F(Fingerprints, OfBlankImagesMatchNothing) {
  for (const int level : {0, 77, 255}) {
    for (const cv::Size size : {cv::Size(1, 1), cv::Size(150, 70)}) {
      const Fingerprint blank = read(cv::Mat(size, CV_8U, cv::Scalar(level)));
      EXPECT_EQ(FingerprintMatcher(blank).distance_to(blank).as_stored, 1);
      EXPECT_EQ(distance_to(blank), 1);
    }
  }
}

TEST_F(Fingerprints, NeedAnImageThatDecodes) {
  const std::string cut = test::encode(".png", picture).substr(0, 60);
  for (const std::string& content : {std::string(), std::string("text"), cut}) {
    EXPECT_THAT(test::error_of<InputError>([&] { read_fingerprint(folder.write("a7", content)); }),
                testing::HasSubstr("a7: cannot decode"));
  }
}

}  // namespace
}  // namespace dnv2::image
