#include "compute/backend_choice/hardware.h"

#include <fmt/format.h>

namespace dnv2::backend_choice {
namespace {

using backend_cuda::Version;

constexpr Version kVolta{7, 0};
constexpr Version kTuring{7, 5};
constexpr Version kBlackwell{10, 0};
constexpr Version kLastCudnnForVolta{9, 10};
constexpr Version kFirstCudnnForBlackwell{9, 7};

struct NvidiaLibrary {
  std::string_view file;  // how the library's file name starts
  std::string_view name;
  std::string_view cuda12_package;
  std::string_view cuda13_package;
};

constexpr NvidiaLibrary kNvidiaLibraries[] = {
    {"libcudnn", "cuDNN", "nvidia-cudnn-cu12", "nvidia-cudnn-cu13"},
    {"libcublas", "cuBLAS", "nvidia-cublas-cu12", "nvidia-cublas"},
    {"libnccl", "NCCL", "nvidia-nccl-cu12", "nvidia-nccl-cu13"},
    {"libnvrtc", "NVRTC", "nvidia-cuda-nvrtc-cu12", "nvidia-cuda-nvrtc"}};

int least_driver(Version cuda) { return cuda.major == 12 ? 525 : 580; }

}  // namespace

std::string explain_missing_driver() {
  return "no NVIDIA driver is installed; install one or, in a container, start it with --gpus all";
}

std::string explain_missing_library(std::string_view file) {
  for (const NvidiaLibrary& library : kNvidiaLibraries) {
    if (!file.starts_with(library.file)) continue;
    return fmt::format(
        "{} ({}) was not found; install it, as `pip install {}` does, or add its folder to "
        "LD_LIBRARY_PATH",
        library.name, file,
        DNV2_CUDA_MAJOR == 12 ? library.cuda12_package : library.cuda13_package);
  }
  return fmt::format("the CUDA module needs {}; add its folder to LD_LIBRARY_PATH", file);
}

std::optional<std::string> why_no_gpus(const backend_cuda::Survey& survey) {
  if (!survey.gpus.empty()) return std::nullopt;
  if (survey.driver == Version{}) return explain_missing_driver();
  if (survey.driver.major < survey.cuda.major) {
    return fmt::format(
        "the NVIDIA driver supports CUDA {}, and this build needs CUDA {}; update the driver to {} "
        "or later{}",
        survey.driver, survey.cuda.major, least_driver(survey.cuda),
        survey.driver.major == 12 ? ", or use the build for CUDA 12" : "");
  }
  if (!survey.driver_failure.empty()) {
    return fmt::format(
        "the NVIDIA driver fails with \"{}\"; see whether nvidia-smi works, and reboot if the "
        "driver has just been updated",
        survey.driver_failure);
  }
  return "the NVIDIA driver shows no GPU; see nvidia-smi and CUDA_VISIBLE_DEVICES";
}

std::optional<std::string> why_unsupported(const backend_cuda::Gpu& gpu,
                                           const backend_cuda::Survey& survey) {
  const auto explain = [&](const std::string& rest) {
    return fmt::format("{} has compute capability {}, {}", gpu.name, gpu.capability, rest);
  };
  if (gpu.capability < kVolta) {
    return explain(fmt::format("and the least is {}; use a V100, a T4 or a later GPU", kVolta));
  }
  if (gpu.capability < kTuring && survey.cuda.major > 12) {
    return explain(
        fmt::format("which CUDA {} has dropped; use the build for CUDA 12, with cuDNN {}",
                    survey.cuda.major, kLastCudnnForVolta));
  }
  if (gpu.capability < survey.oldest_capability) {
    return explain(fmt::format("and this build starts at {}; add {}{} to DNV2_CUDA_ARCHITECTURES",
                               survey.oldest_capability, gpu.capability.major,
                               gpu.capability.minor));
  }
  if (gpu.capability < kTuring && survey.cudnn > kLastCudnnForVolta) {
    return explain(fmt::format("which cuDNN {} has dropped; install cuDNN {}", survey.cudnn,
                               kLastCudnnForVolta));
  }
  if (gpu.capability >= kBlackwell && survey.cudnn < kFirstCudnnForBlackwell) {
    return explain(fmt::format("which is too new for cuDNN {}; install cuDNN {} or later",
                               survey.cudnn, kFirstCudnnForBlackwell));
  }
  return std::nullopt;
}

}  // namespace dnv2::backend_choice
