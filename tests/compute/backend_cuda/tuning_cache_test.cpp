#include "compute/backend_cuda/tuning_cache.h"

#include <gmock/gmock.h>

#include "support/errors.h"
#include "support/test_files.h"

namespace dnv2::backend_cuda {
namespace {

TEST(TuningCache, KeepsWhatEachRankChoseForTheNextRun) {
  const test::TempFolder folder;
  const auto file = folder.path() / "new" / "engines.txt";
  TuningCache first(file);
  TuningCache second(file);
  first.remember("H100: 3x3", "eng1");
  second.remember("H100: 7x7", "eng2");
  second.remember("H100: 3x3", "eng3");

  const TuningCache later(file);
  EXPECT_EQ(later.find("H100: 7x7"), "eng2");
  EXPECT_EQ(later.find("H100: 3x3"), "eng3");
  EXPECT_EQ(later.find("T4: 3x3"), "");
}

TEST(TuningCache, PassesOverDamage) {
  const test::TempFolder folder;
  EXPECT_EQ(TuningCache(folder.write("engines.txt", "junk\n\nkey\teng1\nke")).find("key"), "eng1");
}

TEST(TuningCache, ComplainsOnceOfAFileItCannotWrite) {
  const test::TempFolder folder;
  TuningCache cache(folder.write("a file", "") / "engines.txt");
  EXPECT_THAT(test::error_of([&] { cache.remember("a", "eng1"); }), testing::HasSubstr("a file"));
  cache.remember("b", "eng2");
  EXPECT_EQ(cache.find("a") + cache.find("b"), "eng1eng2");
}

}  // namespace
}  // namespace dnv2::backend_cuda
