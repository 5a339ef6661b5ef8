#include "compute/backend_choice/backends.h"

#include <gmock/gmock.h>

#include <filesystem>
#include <fstream>
#include <iterator>

#include "base/log.h"
#include "compute/backend_choice/cuda_module.h"
#include "support/errors.h"
#include "support/test_files.h"

namespace dnv2::backend_choice {
namespace {

using test::error_of;
using testing::AllOf;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr backend_cuda::Module kFailingModule{
    .nccl_version = [](backend_cuda::FindLibrary) -> backend_cuda::Version {
      throw InputError("no NCCL");
    },
    .create_backend = [](const device::BackendOptions& options,
                         backend_cuda::FindLibrary) -> std::unique_ptr<device::Backend> {
      throw Error("GPU {} has failed", options.gpu_index);
    }};

Cuda machine_with(std::vector<backend_cuda::Gpu> gpus, backend_cuda::Version driver = {13, 0}) {
  return {.module = &kFailingModule,
          .survey = {.cuda = {13, 0},
                     .oldest_capability = {7, 5},
                     .cudnn = {9, 19},
                     .driver = driver,
                     .gpus = std::move(gpus)}};
}

Cuda two_failing_gpus() { return machine_with({{"T4", {7, 5}}, {"A100", {8, 0}}}); }

Cuda no_driver() { return machine_with({}, {}); }

// Returns the error from --device cuda, and checks that --device auto logs it and uses the CPU.
std::string refusal_of(const Cuda& cuda) {
  const log::Capture log;
  EXPECT_THAT(open_preferring(cuda, Choice::kAuto, {})->description(), HasSubstr("CPU"));
  std::string refusal = error_of([&] { open_preferring(cuda, Choice::kCuda, {}); });
  EXPECT_THAT(log.text(), HasSubstr(refusal.substr(refusal.find(':') + 1, 30)));
  return refusal;
}

TEST(Devices, CpuIsOpenedQuietly) {
  const log::Capture log;
  EXPECT_THAT(open_backend(Choice::kCpu, {})->description(), HasSubstr("CPU"));
  EXPECT_THAT(log.text(), IsEmpty());
}

TEST(Devices, AutoFallsBackWithTheReason) {
  const log::Capture log;
  EXPECT_THAT(open_preferring(no_driver(), Choice::kAuto, {})->description(), HasSubstr("CPU"));
  EXPECT_THAT(log.text(), AllOf(HasSubstr("WARNING"), HasSubstr("no NVIDIA driver")));
}

TEST(Devices, CudaWithoutAGpuNamesTheCpuFlag) {
  EXPECT_THAT(error_of([] { open_preferring(no_driver(), Choice::kCuda, {}); }),
              AllOf(HasSubstr("no NVIDIA driver"), HasSubstr("--device cpu")));
}

TEST(Devices, IndexOutOfRangeListsTheGpus) {
  for (const int index : {-1, 2}) {
    EXPECT_THAT(
        error_of([&] { open_preferring(two_failing_gpus(), Choice::kAuto, {.gpu_index = index}); }),
        HasSubstr("the visible GPUs are 0 (T4), 1 (A100)"));
  }
}

TEST(Devices, GpuThatFailsIsNoReasonToFallBack) {
  EXPECT_EQ(error_of([] { open_preferring(two_failing_gpus(), Choice::kAuto, {.gpu_index = 1}); }),
            "GPU 1 has failed");
}

TEST(Hardware, EachFaultOfTheDriverHasItsRemedy) {
  EXPECT_THAT(refusal_of(no_driver()), HasSubstr("no NVIDIA driver is installed; install one"));
  EXPECT_THAT(
      refusal_of(machine_with({}, {12, 4})),
      HasSubstr("supports CUDA 12.4, and this build needs CUDA 13; update the driver to 580 "
                "or later, or use the build for CUDA 12"));
  Cuda cuda = machine_with({});
  EXPECT_THAT(refusal_of(cuda), HasSubstr("shows no GPU; see nvidia-smi and CUDA_VISIBLE_DEVICES"));
  cuda.survey.driver_failure = "version mismatch";
  EXPECT_THAT(refusal_of(cuda), AllOf(HasSubstr("version mismatch"), HasSubstr("reboot")));
}

TEST(Hardware, EachUnsupportedGpuHasItsRemedy) {
  EXPECT_THAT(refusal_of(machine_with({{"GTX 1080", {6, 1}}})),
              HasSubstr("GTX 1080 has compute capability 6.1, and the least is 7.0"));

  Cuda volta = machine_with({{"V100", {7, 0}}});
  EXPECT_THAT(refusal_of(volta), HasSubstr("CUDA 13 has dropped; use the build for CUDA 12"));
  volta.survey.cuda = {12, 9};
  EXPECT_THAT(refusal_of(volta), HasSubstr("add 70 to DNV2_CUDA_ARCHITECTURES"));
  volta.survey.oldest_capability = {7, 0};
  EXPECT_THAT(refusal_of(volta), HasSubstr("cuDNN 9.19 has dropped; install cuDNN 9.10"));
  volta.survey.cudnn = {9, 10};
  EXPECT_EQ(error_of([&] { open_preferring(volta, Choice::kCuda, {}); }), "GPU 0 has failed");

  Cuda blackwell = machine_with({{"RTX 5090", {12, 0}}});
  blackwell.survey.cudnn = {9, 1};
  EXPECT_THAT(refusal_of(blackwell), HasSubstr("too new for cuDNN 9.1; install cuDNN 9.7"));
}

TEST(Hardware, DescriptionListsEveryGpu) {
  EXPECT_THAT(
      machine_with({{"T4", {7, 5}, std::size_t{15} << 30}, {"K80", {3, 7}}}).description(),
      AllOf(HasSubstr("cuDNN 9.19"), HasSubstr("GPU 0: T4, compute capability 7.5, 15.0 GiB\n"),
            HasSubstr("Not usable: K80"), HasSubstr("no NCCL (only several GPUs need it)")));
}

TEST(CudaModule, MayBeMissingOrFailToLoad) {
  const test::TempFolder folder;
  EXPECT_THAT(load_cuda(folder.path() / "absent.so").why_not_loaded, HasSubstr("no CUDA module"));
  EXPECT_THAT(load_cuda(folder.write("damaged.so", "text")).why_not_loaded,
              AllOf(HasSubstr("did not load"), HasSubstr("damaged.so")));
}

TEST(CudaModule, LoadsAndItsErrorsCanBeCaught) {
  if (!std::filesystem::exists(cuda_module_path())) GTEST_SKIP() << "built without CUDA";
  const Cuda cuda = load_cuda(cuda_module_path());
  ASSERT_NE(cuda.module, nullptr) << cuda.why_not_loaded;
  EXPECT_GE(cuda.survey.cuda.major, 12);
  EXPECT_EQ(cuda.survey.cudnn.major, 9);
  EXPECT_EQ(cuda.module->nccl_version(find_nvidia_library).major, 2);
  EXPECT_THAT(
      error_of([&] { cuda.module->create_backend({.gpu_index = 9999}, find_nvidia_library); }),
      HasSubstr("cudaSetDevice(9999) failed"));
}

TEST(CudaModule, LoadsNvrtcsBuiltinsWhereverNvrtcIs) {
  if (!std::filesystem::exists(cuda_module_path())) GTEST_SKIP() << "built without CUDA";
  ASSERT_NE(load_cuda(cuda_module_path()).module, nullptr);
  std::ifstream libraries("/proc/self/maps");
  EXPECT_THAT(std::string(std::istreambuf_iterator<char>(libraries), {}),
              HasSubstr("libnvrtc-builtins"));
}

TEST(CudaModule, OutOfMemorySaysHowMuchAndLeavesTheGpuUsable) {
  if (const auto reason = why_no_gpu(Choice::kCuda)) GTEST_SKIP() << *reason;
  const auto backend = open_backend(Choice::kCuda, {});
  EXPECT_THAT(error_of([&] { backend->allocate(std::size_t{1} << 42); }),
              AllOf(HasSubstr("4194304 MiB more are needed"), HasSubstr("MiB are free")));
  EXPECT_NE(backend->allocate(1).data(), nullptr);
}

}  // namespace
}  // namespace dnv2::backend_choice
