#include "image/encode.h"

#include <opencv2/imgcodecs.hpp>
#include <opencv2/imgproc.hpp>

#include "base/error.h"

namespace dnv2::image {

std::string encode_image(const cv::Mat& image, const std::string& extension,
                         const std::vector<int>& parameters) {
  cv::Mat bgr;
  if (image.channels() == 3) cv::cvtColor(image, bgr, cv::COLOR_RGB2BGR);
  std::vector<uchar> bytes;
  if (!cv::imencode(extension, bgr.empty() ? image : bgr, bytes, parameters)) {
    throw Error("cannot encode a picture of {}x{} as {}", image.cols, image.rows, extension);
  }
  return {bytes.begin(), bytes.end()};
}

}  // namespace dnv2::image
