// Encodes images. Only modules that link OpenCV can include this header.
#pragma once

#include <opencv2/core.hpp>

#include <string>
#include <vector>

namespace dnv2::image {

// Encodes an RGB or grey image, and returns the file's bytes. The extension, such as ".png",
// chooses the format, and `parameters` are those of cv::imencode().
std::string encode_image(const cv::Mat& image, const std::string& extension,
                         const std::vector<int>& parameters = {});

}  // namespace dnv2::image
