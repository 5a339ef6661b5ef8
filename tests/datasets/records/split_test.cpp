#include "data/records/split.h"

#include <gmock/gmock.h>

#include "base/log.h"
#include "data/records/example.h"
#include "datasets/dataset_fixtures.h"
#include "support/errors.h"
#include "support/test_files.h"
#include "tensorflow/example.pb.h"

namespace dnv2::data {
namespace {

using test::mentions;
using testing::ElementsAre;

std::vector<std::string> stems_of(const std::vector<Frame>& frames) {
  std::vector<std::string> stems;
  stems.reserve(frames.size());
  for (const Frame& frame : frames) stems.push_back(std::filesystem::path(frame.image_path).stem());
  return stems;
}

TEST(TaoRecords, Load) {
  const test::DataBasePath base(test::data_path("vectors/convert"));
  const log::Capture log;
  const spec::Experiment experiment{.dataset = {.sources = {{"random/kitti*", "kitti"}},
                                                .validation_fold = 0,
                                                .image_extension = "png",
                                                .class_mapping = {{"car", 0}, {"van", 1}}},
                                    .classes = {{"car"}, {"van"}}};

  const std::vector<Frame> frames = load_split(experiment, Split::kValidation);
  ASSERT_THAT(stems_of(frames), ElementsAre("000000", "000001", "000002"));
  EXPECT_EQ(frames[2].image_path, test::data_path("vectors/convert/kitti/image_2/000002.png"));
  EXPECT_EQ(frames[2].size, (Size{50, 30}));
  EXPECT_THAT(frames[0].boxes, ElementsAre(LabelledBox{1, {7.15F, 9.95F, 17.92F, 21.93F}}));
  EXPECT_THAT(frames[1].boxes, ElementsAre());
  EXPECT_THAT(frames[2].boxes, ElementsAre(LabelledBox{0, {3.5F, 4.25F, 30.75F, 20}}));

  EXPECT_EQ(load_split(experiment, Split::kTraining).size(), 8);
  EXPECT_THAT(log.text(),
              mentions("Found 3 samples in validation set", "Found 8 samples in training set"));
}

class LoadSplit : public testing::Test {
 protected:
  static std::string payload(const std::string& id, const std::string& name = "crate") {
    return encode_example({id, {32, 16}, {{name, {4, 3, 12, 9}}}});
  }
  void add(const std::string& shard, const std::string& id, const std::string& name = "crate") {
    folder.write("set[1]/" + shard, wrap_record(payload(id, name)));
    folder.write("set[1]/images/" + id + ".jpg", "");
  }
  std::vector<std::string> stems(Split split = Split::kTraining) {
    return stems_of(load_split(experiment, split));
  }
  std::string error(Split split = Split::kTraining) {
    return test::error_of<InputError>([&] { load_split(experiment, split); });
  }

  test::TempFolder folder;
  // The brackets in this folder's name must not be read as a glob pattern.
  test::DataBasePath base{folder.path() / "set[1]"};
  log::Capture log;
  spec::Experiment experiment{.dataset = {.sources = {{"rec/*", "images"}},
                                          .image_extension = "jpg",
                                          .class_mapping = {{"crate", 0}}},
                              .classes = {{"crate"}}};
  spec::Dataset& dataset = experiment.dataset;
};

TEST_F(LoadSplit, ConcatenatesSourcesAndSortsTheirFiles) {
  add("rec/t-fold-001-of-002", "b");
  add("rec/t-fold-000-of-002", "a");
  add("more/t", "c");
  add("held/t", "d");
  dataset.sources.push_back({"more/t", "images/"});
  dataset.validation_source = {"held/?", "images"};
  EXPECT_THAT(stems(), ElementsAre("a", "b", "c"));
  EXPECT_THAT(stems(Split::kValidation), ElementsAre("d"));
}

TEST_F(LoadSplit, SkipsEmptyShardsQuietlyAndStraysWithAWarning) {
  folder.write("set[1]/rec/t-shard-00000-of-00002", "");
  add("rec/t-shard-00001-of-00002", "a");
  EXPECT_THAT(stems(), ElementsAre("a"));
  EXPECT_THAT(log.text(), testing::Not(mentions("WARNING")));

  folder.write("set[1]/rec/t_warning.json", R"({"104": [1, 4, 1, 11]})");
  folder.write("set[1]/rec/old/t", "");
  EXPECT_THAT(stems(), ElementsAre("a"));
  EXPECT_THAT(log.text(), mentions("t_warning.json: skipped", "old: skipped"));
}

TEST_F(LoadSplit, NeverSkipsADamagedShard) {
  add("rec/t-fold-000-of-002", "a");
  folder.write("set[1]/rec/t-fold-001-of-002", "version https://git-lfs");
  EXPECT_THAT(error(), mentions("t-fold-001-of-002: record 1 fails its checksum"));
}

TEST_F(LoadSplit, ReportsABadPatternAndAMovedDatasetTogether) {
  add("rec/train", "a");
  dataset.sources = {{"rec/tain*", "images", {"train.txt", 3}},
                     {"rec/*", "images/images", {}, {"train.txt", 8}}};
  EXPECT_THAT(error(), mentions("train.txt:3: no file matches", "rec/tain*", "rec holds train",
                                "train.txt:8: there is no image", "images/images/a.jpg",
                                "image_directory_path \"images/images\"", "frame id \"a\""));
}

TEST_F(LoadSplit, NeedsNoImagesForLabelsOnly) {
  folder.write("set[1]/rec/t", wrap_record(payload("a")));
  EXPECT_EQ(load_split(experiment, Split::kTraining, ImageUse::kLabelsOnly).size(), 1);
}

TEST_F(LoadSplit, ExplainsAnEmptySplit) {
  add("rec/t-fold-000-of-002", "a");
  EXPECT_THAT(error(Split::kValidation), mentions("there is no validation set"));
  dataset.validation_fold = 0;
  EXPECT_THAT(error(), mentions("validation_fold 0 leaves nothing to train on"));
  dataset.validation_fold = 2;
  EXPECT_THAT(error(Split::kValidation), mentions("validation_fold 2 selects nothing"));
  dataset.sources = {{"rec", "images"}};
  EXPECT_THAT(error(), mentions("matches no records"));
}

TEST_F(LoadSplit, ExplainsClassesThatDoNotMeet) {
  add("rec/a", "a", "crates");
  EXPECT_THAT(error(), mentions("no box is left", "[\"crate\"]", "[\"crates\"]"));

  add("rec/b", "b");
  experiment.classes.push_back({"drum"});
  EXPECT_THAT(stems(), ElementsAre("a", "b"));
  EXPECT_THAT(log.text(), mentions("\"crates\" in the training set (1 box", "is \"crate\" meant",
                                   "no box of the class \"drum\""));
}

// Imitates records from other converters by editing the features of one of ours.
class ForeignRecord : public LoadSplit {
 protected:
  ForeignRecord() { EXPECT_TRUE(example.ParseFromString(payload("a"))); }

  tensorflow::Feature& replace(const std::string& key) {
    for (auto& entry : *example.mutable_features()->mutable_feature()) {
      if (entry.key() == key) entry.set_key("unused");
    }
    tensorflow::NamedFeature& entry = *example.mutable_features()->add_feature();
    entry.set_key(key);
    return *entry.mutable_value();
  }
  void set_floats(const std::string& key, const std::vector<float>& values) {
    replace(key).mutable_float_list()->mutable_value()->Add(values.begin(), values.end());
  }
  std::vector<Frame> load() {
    folder.write("set[1]/rec/t", wrap_record(example.SerializeAsString()));
    return load_split(experiment, Split::kTraining, ImageUse::kLabelsOnly);
  }

  tensorflow::Example example;
};

TEST_F(ForeignRecord, GivesThePolygonsBoundsWhateverTheCaseOfTheClass) {
  auto& names = *replace("target/object_class").mutable_bytes_list();
  for (const char* name : {"Crate", "CRATE"}) names.add_value(name);
  auto& owners = *replace("target/coordinates/index").mutable_int64_list();
  for (const int owner : {0, 0, 0, 1, 1}) owners.add_value(owner);
  set_floats("target/coordinates/x", {5, 2, 9, 20, 30});
  set_floats("target/coordinates/y", {1, 8, 4, 15, 10});
  EXPECT_THAT(load()[0].boxes,
              ElementsAre(LabelledBox{0, {2, 1, 9, 8}}, LabelledBox{0, {20, 10, 30, 15}}));

  owners.set_value(4, 2);
  EXPECT_THAT(test::error_of([&] { load(); }), mentions("has 2 in", "but 2 objects"));
}

TEST_F(ForeignRecord, NamesTheShardAndTheFeatureAtFault) {
  const auto message = [&] { return test::error_of<InputError>([&] { load(); }); };
  set_floats("target/coordinates_y2", {NAN});
  EXPECT_THAT(message(), mentions("rec/t: record 1", "coordinates_y2", "not finite"));
  set_floats("target/coordinates_x1", {1, 2});
  EXPECT_THAT(message(), mentions("2 floats in \"target/coordinates_x1\""));
  replace("frame/width").mutable_int64_list()->add_value(1LL << 40);
  EXPECT_THAT(message(), mentions("128 megapixels"));
  replace("frame/id");
  EXPECT_THAT(message(), mentions("rec/t: record 1 has no usable feature \"frame/id\""));
}

}  // namespace
}  // namespace dnv2::data
