#include "data/layout/layout.h"

#include <gmock/gmock.h>

#include "base/log.h"
#include "commands/init/spec_texts.h"
#include "datasets/dataset_fixtures.h"
#include "support/errors.h"
#include "support/test_files.h"

namespace dnv2::init {
namespace {

using layout::choose_layout;
using layout::take_inventory;
using test::mentions;
using testing::ElementsAre;
using testing::IsEmpty;
using Part = spec::FolderPart;

constexpr std::string_view kKittiLine = "Car 0 0 0 4 3 12 9 0 0 0 0 0 0 0\n";
constexpr std::string_view kVocFile =
    "<annotation><object><name>a</name><bndbox><xmin>1</xmin><ymin>1</ymin>"
    "<xmax>9</xmax><ymax>9</ymax></bndbox></object></annotation>";
constexpr std::string_view kYoloLine = "0 0.5 0.5 0.2 0.2\n";

class Layout : public testing::Test {
 protected:
  // Writes numbered files. All splits get the same file names, so only folder names can pair them.
  void fill(const std::string& path, const std::string& extension, std::string_view content = "",
            int count = 3) {
    for (int i = 0; i < count; ++i)
      folder.write(fmt::format("{}/{}{}", path, i, extension), content);
  }
  void add_coco(const std::string& path, const std::string& image = "0.jpg") {
    folder.write(path, nlohmann::json{{"images", {{{"file_name", image}}}},
                                      {"annotations", nlohmann::json::array()},
                                      {"categories", nlohmann::json::array()}}
                           .dump());
  }
  spec::Folder recognise(const std::string& format = "") {
    return choose_layout(take_inventory(folder.path(), {}, format), format);
  }

  test::TempFolder folder;
  log::Capture log;
};

TEST_F(Layout, KittiAsItIsDownloaded) {
  for (const char* images : {"training/image_2", "training/image_3", "testing/image_2"})
    fill(images, ".png");
  fill("training/calib", ".txt", "P0: 7 0 6 0 0 7 1 0 0 0 1 0\n");
  fill("training/label_2", ".txt", kKittiLine);
  const spec::Folder found = recognise();
  EXPECT_EQ(found.format, "kitti");
  EXPECT_THAT(found.train, ElementsAre(Part{"training/image_2", "training/label_2"}));
  EXPECT_EQ(found.val_split, 20);
}

TEST_F(Layout, ATestSetValidatesOnlyIfNothingElseDoes) {
  const auto add = [&](const std::string& split) {
    fill(split + "/images", ".jpg");
    fill(split + "/labels", ".txt", kKittiLine);
  };
  add("test");
  EXPECT_THAT(recognise().train, ElementsAre(Part{"test/images", "test/labels"}));
  add("train");
  EXPECT_THAT(recognise().validation, ElementsAre(Part{"test/images", "test/labels"}));
  add("Valid");
  const spec::Folder found = recognise();
  EXPECT_THAT(found.train, ElementsAre(Part{"train/images", "train/labels"}));
  EXPECT_THAT(found.validation, ElementsAre(Part{"Valid/images", "Valid/labels"}));
  EXPECT_EQ(found.val_split, 0);
}

TEST_F(Layout, CocoAsItIsDownloaded) {
  for (const std::string split : {"train2017", "val2017"}) {
    fill(split, ".jpg");
    for (const char* kind : {"instances", "captions", "person_keypoints"}) {
      add_coco(fmt::format("annotations/{}_{}.json", kind, split));
    }
  }
  const spec::Folder found = recognise();
  EXPECT_THAT(found.train, ElementsAre(Part{"train2017", "annotations/instances_train2017.json"}));
  EXPECT_THAT(found.validation, ElementsAre(Part{"val2017", "annotations/instances_val2017.json"}));
}

TEST_F(Layout, CocoBesideItsImages) {
  for (const std::string split : {"train", "valid"}) {
    fill(split, ".jpg");
    add_coco(split + "/_annotations.coco.json");
  }
  folder.write("notes.json", "{}");
  EXPECT_THAT(recognise().validation, ElementsAre(Part{"valid", "valid/_annotations.coco.json"}));
}

TEST_F(Layout, ADamagedCocoFileIsAnErrorAndOtherDamagedJsonIsNot) {
  fill("images", ".jpg");
  add_coco("train.json");
  for (const char* unrelated : {"", R"({"info": "x", "loss": NaN})", R"([{"a": 1},)"}) {
    folder.write("log.json", unrelated);
    EXPECT_EQ(recognise().format, "coco");
  }

  // These VOC files label more images than the COCO file does, and must not hide its damage.
  fill("images", ".xml", kVocFile);
  using namespace std::string_literals;
  for (const std::string& damaged : {R"({"x": NaN, "images": [{"file_name": "1.jpg"}]})"s,
                                     "\"\0f\0i\0l\0e\0_\0n\0a\0m\0e\0\"\0"s}) {
    folder.write("val.json", damaged);
    EXPECT_THAT(test::error_of<InputError>([&] { recognise(); }), testing::HasSubstr("val.json: "));
    EXPECT_EQ(recognise("voc").format, "voc");
  }
}

TEST_F(Layout, CocoWithFoldersInItsNamesAndCutIntoSets) {
  fill("pictures/batch_1", ".jpg");
  add_coco("all.json", R"(C:\Users\me\batch_1\0.jpg)");
  EXPECT_THAT(recognise().train, ElementsAre(Part{"pictures/batch_1", "all.json"}));
  add_coco("train.json", "batch_1/0.jpg");
  add_coco("val.json", "batch_1/2.jpg");
  EXPECT_THAT(recognise().train, ElementsAre(Part{"pictures/batch_1", "train.json"}));
}

TEST_F(Layout, CocoMadeFromVocDoesNotTrainOnItsValidationSet) {
  fill("JPEGImages", ".jpg");
  add_coco("voc07_train.json", "0.jpg");
  add_coco("voc07_val.json", "1.jpg");
  add_coco("voc07_trainval.json", "1.jpg");
  const spec::Folder found = recognise();
  EXPECT_THAT(found.train, ElementsAre(Part{"JPEGImages", "voc07_train.json"}));
  EXPECT_THAT(found.validation, ElementsAre(Part{"JPEGImages", "voc07_val.json"}));
}

TEST_F(Layout, VocWithImageSets) {
  fill("VOC2007/JPEGImages", ".jpg");
  fill("VOC2007/SegmentationClass", ".png", "", 2);
  fill("VOC2007/Annotations", ".xml", kVocFile);
  for (const char* list :
       {"Main/train", "Main/trainval", "Main/test", "Main/cat_val", "Layout/val"}) {
    folder.write(fmt::format("VOC2007/ImageSets/{}.txt", list), "0\n");
  }
  const std::string lists = "VOC2007/ImageSets/Main/";
  EXPECT_THAT(recognise().train, ElementsAre(Part{"VOC2007/JPEGImages", "VOC2007/Annotations"}));
  EXPECT_THAT(recognise().train_lists, ElementsAre(lists + "trainval.txt"));
  EXPECT_THAT(recognise().validation_lists, ElementsAre(lists + "test.txt"));
  folder.write(lists + "val.txt", "1\n");
  EXPECT_THAT(recognise().train_lists, ElementsAre(lists + "train.txt"));
  EXPECT_THAT(recognise().validation_lists, ElementsAre(lists + "val.txt"));
}

TEST_F(Layout, TheLabelsOfAnImageCalledTestAreNoList) {
  for (const std::string stem : {"bus", "test", "train"}) {
    folder.write("images/" + stem + ".jpg", "");
    folder.write("labels/" + stem + ".txt", kYoloLine);
  }
  const spec::Folder found = recognise();
  EXPECT_THAT(found.train_lists, IsEmpty());
  EXPECT_THAT(found.validation_lists, IsEmpty());
  EXPECT_EQ(found.val_split, 20);
}

TEST_F(Layout, LabelsBesideTheImagesAmongClutter) {
  fill(".", ".jpg");
  fill(".", ".xml", kVocFile);
  fill("__MACOSX", ".jpg");
  fill(".ipynb_checkpoints", ".xml", kVocFile);
  std::filesystem::create_directory_symlink(".", folder.path() / "loop");
  EXPECT_THAT(recognise().train, ElementsAre(Part{".", "."}));
  EXPECT_EQ(log.text(), "");
}

TEST_F(Layout, ANoteAmongTheLabelsDoesNotDecideTheirFormat) {
  folder.write("cat.jpg", "");
  folder.write("cat.txt", kKittiLine);
  folder.write("README.txt", "120 pictures were taken in May\n");
  EXPECT_EQ(recognise().format, "kitti");
}

TEST_F(Layout, YoloAsItsYamlSays) {
  for (const std::string set : {"day", "night", "spare"}) {
    fill("images/" + set, ".jpg");
    fill("labels/" + set, ".txt", set == "night" ? "" : kYoloLine);
  }
  folder.write("args.yaml", "name: run\n");
  folder.write("set.yaml", "train: /content/set/images/day/\nval: [../images/night]\nnames: [a]");
  const spec::Folder found = recognise();
  EXPECT_EQ(found.class_names_file, "set.yaml");
  EXPECT_THAT(found.train, ElementsAre(Part{"images/day", "labels/day"}));
  EXPECT_THAT(found.validation, ElementsAre(Part{"images/night", "labels/night"}));

  folder.write("set.yaml", "train: images/day\nval: images/day\nnames: [a]");
  EXPECT_THAT(recognise().validation, IsEmpty());
  EXPECT_EQ(recognise().val_split, 20);

  folder.write("set.yaml", "train: a.txt\nval: b.txt\nnames: [a]");
  for (const char* list : {"a.txt", "b.txt"}) folder.write(list, "./images/day/0.jpg");
  EXPECT_THAT(convert_spec_text(recognise()),
              mentions("train_list: \"a.txt\"", "validation_list: \"b.txt\"", "images/spare"));
}

TEST_F(Layout, YoloWithAListOfClasses) {
  for (const std::string split : {"train", "val"}) {
    fill("images/" + split, ".jpg");
    // Each label is a YOLO polygon with 15 fields, as many as a KITTI line has.
    fill("labels/" + split, ".txt", "0 0 0 0.1 0 0.2 0 0.3 0 0.4 0 0.5 0 1 1\n");
  }
  folder.write("labels/train/classes.txt", "a\n");
  const spec::Folder found = recognise();
  EXPECT_EQ(found.format, "yolo");
  EXPECT_EQ(found.class_names_file, "labels/train/classes.txt");
  EXPECT_THAT(found.validation, ElementsAre(Part{"images/val", "labels/val"}));
}

TEST_F(Layout, TheFormatThatLabelsMostImagesUnlessAnotherIsAskedFor) {
  fill("images", ".jpg");
  fill("kitti", ".txt", kKittiLine, 2);
  fill("voc", ".xml", kVocFile);
  EXPECT_EQ(recognise().format, "voc");
  EXPECT_THAT(recognise("kitti").train, ElementsAre(Part{"images", "kitti"}));
  EXPECT_THAT(test::error_of([&] { recognise("yolo"); }), mentions("are voc"));
}

TEST_F(Layout, ASpecCalledTrainTxtIsNoList) {
  fill("images", ".jpg");
  fill("labels", ".txt", kKittiLine);
  folder.write("specs/train.txt", "dataset_config {\n}\n");
  EXPECT_THAT(recognise().train_lists, IsEmpty());
}

TEST_F(Layout, TwoFoldersOfLabelsSplitOneOfImages) {
  fill("images", ".jpg");
  fill("labels/train", ".txt", kYoloLine, 2);
  folder.write("labels/val/2.txt", kYoloLine);
  EXPECT_THAT(recognise().train, ElementsAre(Part{"images", "labels/train"}));
  EXPECT_THAT(recognise().validation, ElementsAre(Part{"images", "labels/val"}));
}

TEST_F(Layout, ATestFolderDoesNotTrainBesideAValidationList) {
  for (const std::string split : {"train", "test"}) {
    fill("images/" + split, ".jpg");
    fill("labels/" + split, ".txt", kYoloLine);
  }
  folder.write("data.yaml", "train: images/train\nval: held.txt\nnames: [a]");
  folder.write("held.txt", "images/train/0.jpg");
  EXPECT_THAT(recognise().train, ElementsAre(Part{"images/train", "labels/train"}));
}

TEST_F(Layout, SaysWhichHalfIsMissing) {
  fill("labels", ".txt", kKittiLine);
  EXPECT_THAT(test::error_of([&] { recognise(); }), mentions("no images under", "holds labels"));
  folder.write("images/cat.jpg", "");
  EXPECT_THAT(test::error_of([&] { recognise(); }), mentions("no labels", "cat.jpg needs"));
}

}  // namespace
}  // namespace dnv2::init
