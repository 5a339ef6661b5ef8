#include <gtest/gtest.h>

#include <algorithm>
#include <filesystem>

#include "base/files.h"
#include "fuzz/targets/targets.h"
#include "support/test_files.h"

namespace dnv2::fuzz {
namespace {

// A seed that is refused would leave most of its reader unfuzzed.
TEST(Replay, SeedsAreAccepted) {
  for (const Target& target : all_targets()) {
    const std::vector<std::string> seeds = target.seeds();
    EXPECT_FALSE(seeds.empty()) << target.name;
    for (std::size_t i = 0; i < seeds.size(); ++i) {
      EXPECT_NO_THROW(target.read(seeds[i])) << target.name << ", seed " << i + 1;
    }
  }
}

// Each lies in a folder named after its target.
TEST(Replay, PastFindingsAreRefused) {
  namespace fs = std::filesystem;
  const std::vector<Target> targets = all_targets();
  for (const fs::path& folder : fs::directory_iterator(test::data_path("fuzz/findings"))) {
    const auto target = std::ranges::find(targets, folder.filename().string(), &Target::name);
    ASSERT_NE(target, targets.end()) << folder;
    for (const fs::path& finding : fs::directory_iterator(folder)) {
      EXPECT_FALSE(accepts(*target, read_file(finding))) << finding;
    }
  }
}

}  // namespace
}  // namespace dnv2::fuzz
