#include "data/records/convert.h"

#include <gmock/gmock.h>

#include "base/log.h"
#include "base/paths.h"
#include "data/records/example.h"
#include "data/records/sample_modifier.h"
#include "datasets/dataset_fixtures.h"
#include "support/encoded_images.h"
#include "support/errors.h"
#include "support/test_files.h"

namespace dnv2::data {
namespace {

using test::mentions;
using testing::ElementsAre;
using testing::Not;

std::string label_line(std::string_view name = "crate", std::string_view box = "4 3 12 9") {
  return fmt::format("{} 0 0 0 {} 0 0 0 0 0 0 0\n", name, box);
}

class ConvertKitti : public testing::Test {
 protected:
  void add(const std::string& stem, std::string_view labels = label_line()) {
    folder.write("images/" + stem + ".png", png);
    folder.write("labels/" + stem + ".txt", labels);
  }
  void run() { convert({.labels = kitti}, options); }
  std::string error() {
    return test::error_of<InputError>([&] { run(); });
  }
  std::vector<std::string> output() { return list_files(folder.path() / "records"); }

  // Converts a dataset of one frame with these labels, and returns its shard.
  std::string records_for(std::string_view labels) {
    add("a", labels);
    run();
    return read_file(folder.path() / "records/t-fold-000-of-002");
  }

  test::TempFolder folder;
  log::Capture log;
  std::string png = test::encode_rgb(".png", {32, 16}, test::random_rgb({32, 16}));
  spec::Kitti kitti{.root_directory_path = folder.path(),
                    .image_dir_name = "images",
                    .label_dir_name = "labels",
                    .val_split = 100};
  ConvertOptions options{.output_prefix = folder.path() / "records/t"};
};

TEST_F(ConvertKitti, FilesAsUsersSaveThemGiveTheSameRecords) {
  const std::string clean = records_for(label_line());
  EXPECT_EQ(records_for("\xef\xbb\xbf" + label_line()), clean);
  EXPECT_EQ(records_for("\r\nCrate\t0 0  0 +4 3.0 1.2e1 9 0 0 0 0 0 0 0 \r\n\r\n"), clean);
  EXPECT_NE(records_for(""), clean);
  EXPECT_THAT(log.text(), Not(mentions("WARNING")));
}

TEST_F(ConvertKitti, IgnoresAScoreColumnWithOneWarning) {
  const std::string scored = "crate 0 0 0 4 3 12 9 0 0 0 0 0 0 0 0.9\n";
  EXPECT_EQ(records_for(scored + scored), records_for(label_line() + label_line()));
  EXPECT_THAT(log.text(), mentions("a.txt:1: the 16th field", "(and 1 more like it)"));
}

TEST_F(ConvertKitti, KeepsClassNamesThatAreNotAscii) {
  EXPECT_THAT(records_for(label_line("Käfer")), mentions("käfer"));
}

TEST_F(ConvertKitti, WarnsOfOddBoxesAndImagesLeftOut) {
  folder.write("images/b.JPG", png);
  const std::string outside = label_line("crate", "900 500 1100 700");
  EXPECT_EQ(records_for(outside + label_line("crate", "12 3 4 9")), records_for(outside));
  EXPECT_THAT(log.text(), mentions("a.txt:1: the box 900 500 1100 700 lies outside the 32x16 image",
                                   "a.txt:2: the box 12 3 4 9 is skipped", "b.JPG: left out"));
}

TEST_F(ConvertKitti, RecordsTheExtensionOfALabelledImageThatHasAnother) {
  add("a");
  folder.write("images/._a.png", "from macOS");
  folder.write("images/b.JPG", png);
  folder.write("labels/b.txt", label_line());
  run();
  std::map<std::string, std::string> extensions;
  for (const std::string& payload :
       test::read_payloads(folder.path() / "records/t-fold-000-of-002")) {
    const AnnotatedFrame frame = decode_example(payload);
    extensions[frame.id] = frame.extension;
  }
  EXPECT_THAT(extensions,
              ElementsAre(testing::Pair("images/a", ""), testing::Pair("images/b", "JPG")));
  EXPECT_THAT(log.text(), Not(mentions("WARNING")));
}

TEST_F(ConvertKitti, ReportsEveryMistakeAndTouchesNothing) {
  folder.write("records/t-fold-000-of-009", "earlier");
  add("a", "\ncrate 4 3 12 9\n" + label_line("traffic light") + label_line("crate", "4,5 3 12 9") +
               label_line("crate", "nan 3 12 9"));
  add("b", "crate\n");
  folder.write("images/b.png", png.substr(0, 100));
  folder.write("images/c.png", png);
  folder.write("images/d.png", png);

  EXPECT_THAT(error(), mentions("7 mistakes", "a.txt:2: 5 fields found, 15 expected",
                                "a.txt:4: field 5 is \"4,5\"", "a.txt:5: the box nan",
                                "b.png: the image is cut short", "b.txt:1",
                                "c.png: there is no label file", "d.png: there is no label file"));
  EXPECT_THAT(output(), ElementsAre("t-fold-000-of-009"));
}

TEST_F(ConvertKitti, LimitsTheBoxesOfAFrame) {
  std::string labels;
  for (int i = 0; i < 10'000; ++i) labels += label_line();
  EXPECT_THAT(records_for(labels), mentions("crate"));
  add("a", labels + label_line());
  EXPECT_THAT(error(), mentions("a.txt:10001: more boxes than the limit"));
}

TEST_F(ConvertKitti, SaysWhatIsThereWhenNothingMatches) {
  add("a");
  kitti.image_extension = ".jpg";
  EXPECT_THAT(error(), mentions("0 files match image_extension \".jpg\"", "holds a.png"));
  kitti.label_dir_name = "label_2";
  EXPECT_THAT(error(), mentions("there is no folder", "label_2", "holds images, labels"));
}

TEST_F(ConvertKitti, WarnsWhenSortedNamesHideAClass) {
  for (const char* stem : {"a", "b", "c"}) add(stem);
  add("drum_1", label_line("drum"));
  kitti.val_split = 25;
  run();
  EXPECT_THAT(log.text(), mentions("validation fold has no \"drum\""));
  EXPECT_THAT(log.text(), Not(mentions("has no \"crate\"")));
}

TEST_F(ConvertKitti, RemovesOnlyItsOwnStaleFiles) {
  add("a", label_line("crate", "1 1 1 1"));
  kitti.num_shards = 2;
  run();
  for (const char* name : {"t", "t.txt", "t2-fold-000-of-002"}) {
    folder.write(std::string("records/") + name, "another's");
  }
  add("a");
  kitti.num_shards = 1;
  run();
  EXPECT_THAT(output(), ElementsAre("t", "t-fold-000-of-002-shard-00000-of-00001", "t.txt",
                                    "t2-fold-000-of-002"));
}

TEST_F(ConvertKitti, ResolvesPathsAgainstTheWorkingDirectory) {
  add("a");
  kitti.root_directory_path = ".";
  options.output_prefix = "t";
  const std::filesystem::path original = std::filesystem::current_path();
  std::filesystem::current_path(folder.path());
  EXPECT_NO_THROW(run());
  std::filesystem::current_path(original);
  EXPECT_THAT(list_files(folder.path()), ElementsAre("t-fold-000-of-002"));
}

TEST_F(ConvertKitti, RefusesAFoldThatDoesNotExist) {
  add("a");
  options.validation_fold = 1;
  EXPECT_THAT(error(), mentions("--validation_fold is 1"));
}

TEST_F(ConvertKitti, ExplainsBadSequences) {
  add("a");
  kitti.partition_mode = spec::PartitionMode::kSequence;
  kitti.sequence_to_frames_file = "s.json";
  folder.write("s.json", "{\n\"drive\": [\"a\",]}");
  EXPECT_THAT(error(), mentions("s.json: not valid JSON", "line 2"));
  folder.write("s.json", R"({"drive": [1, 2]})");
  EXPECT_THAT(error(), mentions("s.json: expected sequences of frames"));
  folder.write("s.json", R"({"drive": ["a", "gone"]})");
  EXPECT_THAT(error(), mentions("gone.png: cannot read"));
}

class ConvertCoco : public testing::Test {
 protected:
  void run() {
    folder.write("a.json", file.dump());
    convert({.labels = spec::Coco{folder.path(), {{"images", "a.json"}}}}, {folder.path() / "t"});
  }

  test::TempFolder folder;
  log::Capture log;
  nlohmann::json file = nlohmann::json::parse(R"({
    "categories": [{"id": 1, "name": "crate"}],
    "images": [{"id": "first", "file_name": "a.jpg", "width": 32, "height": 16}],
    "annotations": [{"id": 7, "image_id": "first", "category_id": 1, "bbox": [4, 3, 8, 6]}]})");
};

TEST_F(ConvertCoco, RecordsExtensionsOnlyIfTheyDiffer) {
  const auto last_extension = [&] {
    run();
    return decode_example(test::read_payloads(folder.path() / "t-fold-000-of-001").back())
        .extension;
  };
  EXPECT_EQ(last_extension(), "");
  file["images"].push_back({{"id", 2}, {"file_name", "b.png"}, {"width", 9}, {"height", 9}});
  EXPECT_EQ(last_extension(), "png");
}

TEST_F(ConvertCoco, WarnsOfCrowds) {
  file["annotations"].push_back(file["annotations"][0]);
  file["annotations"][0]["iscrowd"] = 1;
  run();
  EXPECT_THAT(log.text(), mentions("a.json: a crowd region", "b'crate': 2"));
}

TEST_F(ConvertCoco, ReportsEveryMistake) {
  nlohmann::json& annotations = file["annotations"];
  annotations = {annotations[0], annotations[0], annotations[0]};
  annotations[0].erase("bbox");
  annotations[1]["category_id"] = 2;
  annotations[2]["bbox"] = {1, 2};
  file["images"].push_back({{"id", 2}, {"file_name", "b.jpg"}, {"width", 0}, {"height", 9}});
  EXPECT_THAT(test::error_of<InputError>([&] { run(); }),
              mentions("annotations[0]: key 'bbox' not found", "annotations[1]: category_id 2",
                       "annotations[2]: bbox must be", "\"b.jpg\" has no width and height"));
  EXPECT_THAT(list_folder(folder.path()), ElementsAre("a.json"));
}

TEST_F(ConvertCoco, RefusesAnotherKindOfJson) {
  file = {1, 2};
  EXPECT_THAT(test::error_of([&] { run(); }), mentions("a.json: ", "COCO annotation file"));
}

TEST(SampleModifier, RepeatsAFrameOnlyAboveTheImbalance) {
  const spec::SampleModifier modifier{
      .source_to_target_class_mapping = {{"car", "car"}, {"cyclist", "person"}},
      .dominant_target_classes = {"car"},
      .minimum_target_class_imbalance = {{"person", 0.5F}},
      .num_duplicates = 2};
  EXPECT_EQ(copies_of({.objects = {{"Car"}, {"car"}, {"cyclist"}}}, modifier), 1);
  EXPECT_EQ(copies_of({.objects = {{"Car"}, {"cyclist"}}}, modifier), 3);
}

}  // namespace
}  // namespace dnv2::data
