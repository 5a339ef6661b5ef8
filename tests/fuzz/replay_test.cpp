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

}  // namespace
}  // namespace dnv2::fuzz
