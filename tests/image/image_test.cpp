#include "image/image.h"

#include <gmock/gmock.h>

#include "datasets/dataset_fixtures.h"
#include "support/encoded_images.h"
#include "support/errors.h"
#include "support/test_files.h"

namespace dnv2::image {
namespace {

using namespace std::string_literals;
using test::mentions;
using test::Pixels;

class ImageFile : public testing::Test {
 protected:
  static constexpr Size kSize{40, 24};

  Size size_of(std::string_view content) { return read_image_size(folder.write("a7", content)); }

  Pixels decode(std::string_view content, int channels = 3, Size size = kSize) {
    Pixels pixels(size.area() * channels);
    decode_image(folder.write("a7", content), size, channels, pixels);
    return pixels;
  }

  void expect_refused(std::string_view content, const std::string& cause) {
    EXPECT_THAT(test::error_of<InputError>([&] { size_of(content); }), mentions("a7: ", cause));
    EXPECT_THAT(test::error_of<InputError>([&] { decode(content); }), mentions("a7: ", cause));
  }

  test::TempFolder folder;
  Pixels rgb = test::random_rgb(kSize);
  std::string png = test::encode_rgb(".png", kSize, rgb);
  std::string jpeg = test::encode_rgb(".jpg", kSize, rgb);
  std::string progressive = test::encode_rgb(".jpg", kSize, rgb, {cv::IMWRITE_JPEG_PROGRESSIVE, 1});
};

TEST_F(ImageFile, SizeIsFoundWithOrWithoutTrailingData) {
  for (const std::string& content : {png, jpeg, progressive}) {
    EXPECT_EQ(size_of(content), kSize);
    EXPECT_EQ(size_of(content + "a camera's trailer"), kSize);
  }
}

TEST_F(ImageFile, ReadsBmpAndEachKindOfWebp) {
  const std::string bmp = test::encode_rgb(".bmp", kSize, rgb);
  const std::string lossless = test::encode_rgb(".webp", kSize, rgb);
  const std::vector<int> lossy = {cv::IMWRITE_WEBP_QUALITY, 80};
  const cv::Mat translucent(24, 40, CV_8UC4, cv::Scalar(1, 2, 3, 4));
  EXPECT_EQ(decode(bmp), rgb);
  EXPECT_EQ(decode(lossless), rgb);
  for (const std::string& content : {bmp, lossless, test::encode_rgb(".webp", kSize, rgb, lossy),
                                     test::encode(".webp", translucent, lossy)}) {
    EXPECT_EQ(size_of(content), kSize);
    EXPECT_EQ(decode(content).size(), rgb.size());
    expect_refused(content.substr(0, content.size() * 3 / 4), "cut short");
  }
}

TEST_F(ImageFile, ReadsTiff) {
  const std::string tiff = test::encode_rgb(".tif", kSize, rgb);
  EXPECT_EQ(size_of(tiff), kSize);
  EXPECT_EQ(decode(tiff), rgb);
  expect_refused(tiff.substr(0, tiff.size() * 3 / 4), "cut short");
  EXPECT_TRUE(has_image_extension("a.TIF") && has_image_extension("a.tiff"));
}

TEST_F(ImageFile, NamesTheSamplesOfATiffThatItRefuses) {
  const auto tiff_of = [](int type) { return test::encode(".tif", cv::Mat::ones(24, 40, type)); };
  expect_refused(tiff_of(CV_32FC1), "the TIFF has 32-bit floating-point samples; save it as");
  expect_refused(tiff_of(CV_16SC1), "16-bit signed samples");
}

TEST_F(ImageFile, DecodesToRgb) {
  EXPECT_EQ(decode(png), rgb);

  const Pixels red = decode(test::encode(".jpg", cv::Mat(24, 40, CV_8UC3, cv::Scalar(0, 0, 255))));
  EXPECT_NEAR(red[0], 255, 2);
  EXPECT_NEAR(red[2], 0, 2);
}

TEST_F(ImageFile, ConvertsOtherPixelFormats) {
  const auto first_pixel = [&](int type, const cv::Scalar& value, int channels) {
    Pixels pixels = decode(test::encode(".png", cv::Mat(24, 40, type, value)), channels);
    pixels.resize(channels);
    return pixels;
  };
  EXPECT_EQ(first_pixel(CV_8UC1, {77}, 3), (Pixels{77, 77, 77}));
  EXPECT_EQ(first_pixel(CV_8UC4, {10, 20, 30, 0}, 3), (Pixels{30, 20, 10}));
  EXPECT_EQ(first_pixel(CV_16UC3, {0x01ff, 0x02ff, 0x03ff}, 3), (Pixels{3, 2, 1}));
  // In grey, a red of 200 becomes 0.299 · 200, rounded down.
  EXPECT_EQ(first_pixel(CV_8UC3, {0, 0, 200}, 1), Pixels{59});
}

TEST_F(ImageFile, IgnoresExifOrientationAndThumbnail) {
  const std::string turned =
      "Exif\0\0MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0\x06\0\0\0\0\0\0"s;
  const std::string exif = turned + test::encode_rgb(".jpg", {4, 4}, test::random_rgb({4, 4}));
  const std::size_t length = exif.size() + 2;
  const std::string photo = "\xff\xd8\xff\xe1"s + static_cast<char>(length / 256) +
                            static_cast<char>(length % 256) + exif + jpeg.substr(2);
  EXPECT_EQ(size_of(photo), kSize);
  EXPECT_EQ(decode(photo), decode(jpeg));
}

TEST_F(ImageFile, RefusesAFileThatIsCutShort) {
  for (const std::string& content : {png, jpeg, progressive}) {
    for (const std::size_t kept : {20UL, 100UL, content.size() * 3 / 4, content.size() - 30}) {
      expect_refused(content.substr(0, kept), "cut short");
    }
  }
}

TEST_F(ImageFile, RefusesDamagedPixels) {
  png[png.size() / 2] ^= 1;
  EXPECT_THAT(test::error_of([&] { decode(png); }), mentions("a7: ", "damaged"));
}

TEST_F(ImageFile, RefusesOtherContent) {
  expect_refused("", "not a PNG, JPEG, TIFF, BMP, WebP or PPM");
  expect_refused("<html>Not found</html>", "not a PNG, JPEG");
  expect_refused("GIF89a", "not a PNG, JPEG");
}

TEST_F(ImageFile, RefusesTooManyPixelsByTheHeaderAlone) {
  expect_refused(png.replace(16, 8, "\0\0\x40\0\0\0\x40\0"s), "16384x16384 is more than the limit");
}

TEST_F(ImageFile, RefusesAnotherSizeThanRecorded) {
  EXPECT_THAT(test::error_of([&] { decode(png, 3, {24, 40}); }),
              mentions("a7: the image is 40x24, but its record says 24x40"));
}

}  // namespace
}  // namespace dnv2::image
