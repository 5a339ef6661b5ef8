// For the modules that draw, and so link OpenCV.
#pragma once

#include <opencv2/core.hpp>

#include <string>
#include <vector>

namespace dnv2::image {

// The bytes of a file of an RGB or grey image. The extension, such as ".png", chooses the format,
// and `parameters` are those of cv::imencode().
std::string encode_image(const cv::Mat& image, const std::string& extension,
                         const std::vector<int>& parameters = {});

}  // namespace dnv2::image
