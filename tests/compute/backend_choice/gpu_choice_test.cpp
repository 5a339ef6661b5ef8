#include "compute/backend_choice/gpu_choice.h"

#include <gmock/gmock.h>

#include "support/errors.h"

namespace dnv2::backend_choice {
namespace {

// Returns the GPU names that the driver would list under CUDA_VISIBLE_DEVICES=5,2,7,0.
std::vector<std::string> four_visible() { return {"card 5", "card 2", "card 7", "card 0"}; }

TEST(GpuChoice, IndicesCountWithinTheVisibleGpus) {
  const std::vector<std::string> visible = four_visible();
  EXPECT_EQ(visible.at(gpu_of_rank(1, {}, visible)), "card 2");
  EXPECT_EQ(visible.at(gpu_of_rank(0, {3, 2}, visible)), "card 7");
  EXPECT_EQ(visible.at(gpu_of_rank(1, {3, 2}, visible)), "card 0");
}

TEST(GpuChoice, ARankThatSeesOneGpuTakesIt) {
  EXPECT_EQ(gpu_of_rank(3, {}, std::vector<std::string>{"its own"}), 0);
}

TEST(GpuChoice, TheLauncherWantsAGpuForEachRank) {
  using testing::HasSubstr;
  const auto refusal = [](int ranks, const std::vector<int>& chosen,
                          std::vector<std::string> gpus) {
    return test::error_of<InputError>([&] { check_gpus_suffice(ranks, chosen, gpus); });
  };
  EXPECT_NO_THROW(check_gpus_suffice(4, {}, four_visible()));
  EXPECT_THAT(refusal(2, {}, {"T4"}), HasSubstr("no GPU 1; the visible GPUs are 0 (T4)"));
  EXPECT_THAT(refusal(2, {0, 5}, four_visible()), HasSubstr("no GPU 5"));
  EXPECT_THAT(refusal(3, {0, 1}, four_visible()), HasSubstr("--gpu_index names 2 GPUs"));
}

}  // namespace
}  // namespace dnv2::backend_choice
