// Checks that specs written for TAO load unchanged.
#include <gmock/gmock.h>

#include <filesystem>
#include <map>
#include <string>

#include "base/log.h"
#include "spec/load.h"
#include "support/test_files.h"

namespace dnv2::spec {
namespace {

namespace fs = std::filesystem;

TEST(Corpus, EveryPublishedSpecPassesAsItsKind) {
  const fs::path corpus = test::shared_path("corpus/specs");
  if (!fs::exists(corpus)) GTEST_SKIP() << corpus << " is absent";
  const std::map<std::string, SpecKind> folders = {{"train", SpecKind::kExperiment},
                                                   {"convert", SpecKind::kConvert},
                                                   {"inference", SpecKind::kInference}};
  const log::Capture warnings;
  int count = 0;
  for (const auto& [folder, kind] : folders) {
    for (const fs::path& path : fs::directory_iterator(corpus / folder)) {
      EXPECT_NO_THROW(EXPECT_EQ(check_spec(path), kind) << path);
      ++count;
    }
  }
  EXPECT_EQ(count, 51);
}

TEST(Corpus, BccdSpecsLoadWithoutAWarning) {
  const fs::path specs = test::shared_path("datasets/bccd/specs");
  if (!fs::exists(specs)) GTEST_SKIP() << specs << " is absent";
  const log::Capture log;
  EXPECT_EQ(load_experiment(specs / "train.txt").classes.size(), 3);
  EXPECT_EQ(check_spec(specs / "convert_train.txt"), SpecKind::kConvert);
  EXPECT_EQ(check_spec(specs / "convert_test.txt"), SpecKind::kConvert);
  EXPECT_EQ(log.text(), "");
}

TEST(Corpus, VectorAndShippedSpecsLoadWithoutAWarning) {
  const log::Capture log;
  for (const char* name : {"coco", "modifier", "no_validation", "random", "sequence"}) {
    EXPECT_EQ(check_spec(test::data_path("vectors/convert") / name / "spec.txt"),
              SpecKind::kConvert);
  }
  EXPECT_EQ(check_spec(test::source_path("specs/kitti_convert.txt")), SpecKind::kConvert);
  EXPECT_EQ(load_inference(test::source_path("specs/kitti_inference.txt")).classes.size(), 3);
  EXPECT_EQ(load_experiment(test::source_path("specs/kitti_resnet18.txt")).source.text,
            load_builtin_experiment().source.text);
  EXPECT_EQ(log.text(), "");
}

}  // namespace
}  // namespace dnv2::spec
