// Explains why a machine's GPUs cannot be used. Each reason is a clause that ends with a remedy.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "compute/backend_cuda/entry_point.h"

namespace dnv2::backend_choice {

std::string explain_missing_driver();

// Explains how to install `file`, a library that the CUDA module needs, such as libcudnn.so.9.
std::string explain_missing_library(std::string_view file);

// Returns the reason why the driver lists no GPUs, or nullopt if it lists some.
std::optional<std::string> why_no_gpus(const backend_cuda::Survey& survey);

std::optional<std::string> why_unsupported(const backend_cuda::Gpu& gpu,
                                           const backend_cuda::Survey& survey);

}  // namespace dnv2::backend_choice
