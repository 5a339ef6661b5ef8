#include "image/pixel_range.h"

#include <gmock/gmock.h>

#include "image/image.h"
#include "support/encoded_images.h"
#include "support/test_files.h"

namespace dnv2::image {
namespace {

using test::Pixels;

class SixteenBits : public testing::Test {
 protected:
  // Adds a file to `images`, in the format of `extension`.
  void add(const cv::Mat& image, const std::string& extension = ".png") {
    images.push_back(
        folder.write(std::to_string(images.size()) + extension, test::encode(extension, image)));
  }

  // Returns an image with 20 rows of the values from `low` to `low` + 500.
  static cv::Mat ramp(int low) {
    cv::Mat_<std::uint16_t> image(20, 501);
    for (int x = 0; x < image.cols; ++x) image.col(x).setTo(low + x);
    return image;
  }

  test::TempFolder folder;
  std::vector<std::filesystem::path> images;
};

TEST_F(SixteenBits, ARangeIsSpreadOverAllLevelsAndClamped) {
  const cv::Mat values = (cv::Mat_<std::uint16_t>(1, 6) << 0, 7400, 7500, 7679, 7900, 65535);
  for (const char* extension : {".png", ".tif", ".pgm"}) {
    add(values, extension);
    EXPECT_EQ(read_image_info(images.back()).bits, 16);
    Pixels pixels(6);
    decode_image(images.back(), {6, 1}, 1, pixels, 1, PixelRange{7400, 7900});
    EXPECT_EQ(pixels, (Pixels{0, 0, 51, 142, 255, 255})) << extension;
    decode_image(images.back(), {6, 1}, 1, pixels);
    EXPECT_EQ(pixels, (Pixels{0, 28, 29, 29, 30, 255})) << extension;
  }
}

TEST_F(SixteenBits, ARangeAppliesToEachColourAndNotTo8Bits) {
  for (const char* extension : {".png", ".tif"}) {
    Pixels pixels(3);
    add(cv::Mat(1, 1, CV_16UC3, {1010, 1020, 1030}), extension);
    decode_image(images.back(), {1, 1}, 3, pixels, 1, PixelRange{1000, 1255});
    EXPECT_EQ(pixels, (Pixels{30, 20, 10}));
    add(cv::Mat(1, 1, CV_8UC3, {1, 2, 3}), extension);
    decode_image(images.back(), {1, 1}, 3, pixels, 1, PixelRange{1000, 1255});
    EXPECT_EQ(pixels, (Pixels{3, 2, 1}));
    EXPECT_EQ(read_image_info(images.back()).bits, 8);
  }
}

TEST_F(SixteenBits, TheMeasuredRangeOmitsPaddingAndStuckPixels) {
  cv::Mat image = ramp(7400);
  image.rowRange(0, 5).setTo(0);
  image.at<std::uint16_t>(9, 9) = 40000;
  add(image);
  add(ramp(7400), ".tif");
  EXPECT_EQ(measure_pixel_range(images), (PixelRange{7400, 7900}));
}

TEST_F(SixteenBits, OneAmongManyOtherFilesIsMeasured) {
  EXPECT_EQ(measure_pixel_range(images), std::nullopt);
  add(cv::Mat::ones(4, 4, CV_8UC1));
  images.resize(500, images.front());
  images.push_back(folder.path() / "missing.png");
  images.push_back(folder.write("cut.png", test::encode(".png", ramp(0)).substr(0, 60)));
  EXPECT_EQ(measure_pixel_range(images), std::nullopt);
  add(cv::Mat(4, 4, CV_16UC1, {300}));
  EXPECT_EQ(measure_pixel_range(images), (PixelRange{300, 301}));
}

TEST_F(SixteenBits, TheSampleSpansTheWholeList) {
  add(ramp(1000));
  add(ramp(3000));
  std::vector many(1000, images[0]);
  many.resize(1100, images[1]);
  const PixelRange range = measure_pixel_range(many).value();
  EXPECT_NEAR(range.min, 1000, 10);
  EXPECT_NEAR(range.max, 3500, 10);
}

TEST_F(SixteenBits, LostContrastIsFoundWithoutARangeOrWithAWrongOne) {
  add(ramp(7400));
  EXPECT_EQ(find_lost_contrast(images, std::nullopt).value().levels, 3);
  EXPECT_EQ(find_lost_contrast(images, PixelRange{0, 4095}).value().levels, 1);
  EXPECT_FALSE(find_lost_contrast(images, PixelRange{7000, 9000}));
  add(ramp(60000));
  EXPECT_FALSE(find_lost_contrast(images, std::nullopt));
}

}  // namespace
}  // namespace dnv2::image
