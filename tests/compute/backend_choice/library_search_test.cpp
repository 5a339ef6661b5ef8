#include <gmock/gmock.h>

#include <cstdlib>
#include <filesystem>

#include "base/host.h"
#include "compute/backend_choice/cuda_module.h"
#include "support/test_files.h"

namespace dnv2::backend_choice {
namespace {

// Both cases are in one test, because a library stays loaded once it has been found.
TEST(LibrarySearch, NamesAMissingCudnnAndFindsItInAPipPackage) {
  const std::filesystem::path stand_ins = install_prefix() / "tests" / "stand_ins";
  if (!std::filesystem::exists(stand_ins)) GTEST_SKIP() << "the stand-ins are in the build folder";
  const std::filesystem::path module = stand_ins / "libmodule_stand_in.so";
  constexpr const char* kPresentDriver = "libm.so.6";

  EXPECT_THAT(load_cuda(module, "libabsent.so").why_not_loaded,
              testing::HasSubstr("no NVIDIA driver"));
  EXPECT_THAT(load_cuda(module, kPresentDriver).why_not_loaded,
              testing::HasSubstr("cuDNN (libcudnn_stand_in.so) was not found; install it, as `pip "
                                 "install nvidia-cudnn-cu1"));

  const test::TempFolder environment;
  const auto package = environment.path() / "lib/python3.12/site-packages/nvidia/cudnn/lib";
  std::filesystem::create_directories(package);
  std::filesystem::copy(stand_ins / "libcudnn_stand_in.so", package);
  setenv("VIRTUAL_ENV", environment.path().c_str(), 1);
  const Cuda cuda = load_cuda(module, kPresentDriver);
  unsetenv("VIRTUAL_ENV");
  ASSERT_NE(cuda.module, nullptr) << cuda.why_not_loaded;
  EXPECT_EQ(cuda.survey.cudnn.minor, 99);
}

}  // namespace
}  // namespace dnv2::backend_choice
