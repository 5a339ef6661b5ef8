#include "data/labels/folder.h"

#include <gmock/gmock.h>

#include "base/log.h"
#include "datasets/dataset_fixtures.h"
#include "support/encoded_images.h"
#include "support/errors.h"
#include "support/test_files.h"

namespace dnv2::data {
namespace {

using namespace std::string_literals;
using test::mentions;
using testing::ElementsAre;
using testing::Not;

// The object that each format's labels describe: a crate from (4, 3) to (12, 9) in a 32x16 image.
constexpr const char* kCrate = "crate 4 3 12 9;";
constexpr const char* kYoloCrate = "0 0.25 0.375 0.25 0.375";

std::string voc_object(std::string_view name = "crate", std::string_view left = "4",
                       std::string_view more = "") {
  return fmt::format(
      "<object><name>{}</name>{}<bndbox><xmin>{}</xmin><ymin>3</ymin><xmax>12</xmax>"
      "<ymax>9</ymax></bndbox></object>\n",
      name, more, left);
}

std::string voc_file(std::string_view objects, Size size = {32, 16}) {
  return fmt::format(
      "<annotation><size><width>{}</width><height>{}</height></size>\n{}</annotation>", size.width,
      size.height, objects);
}

std::string coco_file(std::string_view image, int boxes = 1) {
  using Json = nlohmann::json;
  const Json box = {{"id", 1}, {"image_id", 1}, {"category_id", 5}, {"bbox", {4, 3, 8, 6}}};
  return Json{{"images", {{{"id", 1}, {"file_name", image}, {"width", 32}, {"height", 16}}}},
              {"categories", {{{"id", 5}, {"name", "crate"}}}},
              {"annotations", Json::array_t(boxes, box)}}
      .dump();
}

std::string as_utf16(std::string_view ascii) {
  std::string text = "\xff\xfe";
  for (const char letter : ascii) text += {letter, '\0'};
  return text;
}

std::string repeated(std::string_view text, int count) {
  std::string whole;
  for (int i = 0; i < count; ++i) whole += text;
  return whole;
}

std::vector<std::string> ids_of(const std::vector<AnnotatedFrame>& frames) {
  std::vector<std::string> ids;
  ids.reserve(frames.size());
  for (const AnnotatedFrame& frame : frames) ids.push_back(frame.id + "." + frame.extension);
  return ids;
}

class ReadFolder : public testing::Test {
 protected:
  ReadFolder() {
    folder.write("images/a.png", png);
    folder.write("classes.txt", "crate\n");
  }

  Annotations read() {
    LabelDiagnostics diagnostics;
    Annotations annotations = read_folder(config, {}, diagnostics);
    diagnostics.report();
    return annotations;
  }
  std::vector<AnnotatedFrame> frames() { return read().folds[kTrainingFold].frames; }
  std::string error() {
    return test::error_of<InputError>([&] { read(); });
  }

  // Reads `labels` in the given format, and returns their boxes, or the error, as text.
  std::string outcome(const std::string& format, std::string_view labels) {
    config.format = format;
    config.train[0].labels = format == "coco" ? "a.json" : "labels";
    folder.write(format == "coco"  ? "a.json"
                 : format == "voc" ? "labels/a.xml"
                                   : "labels/a.txt",
                 labels);
    try {
      const std::vector<AnnotatedFrame> found = frames();
      std::string text;
      for (const Object& object : found.at(0).objects) {
        const auto [x1, y1, x2, y2] = object.box;
        text += fmt::format("{} {} {} {} {};", object.name, x1, y1, x2, y2);
      }
      return text;
    } catch (const InputError& failure) {
      return failure.what();
    }
  }
  std::string kitti(std::string_view labels) { return outcome("kitti", labels); }
  std::string coco(std::string_view labels) { return outcome("coco", labels); }
  std::string voc(std::string_view labels) { return outcome("voc", labels); }
  std::string yolo(std::string_view labels) { return outcome("yolo", labels); }
  std::string yolo_with(const std::string& file, std::string_view text,
                        std::string_view labels = kYoloCrate) {
    config.class_names_file = folder.write(file, text);
    return yolo(labels);
  }

  test::TempFolder folder;
  log::Capture log;
  std::string png = test::encode_rgb(".png", {32, 16}, test::random_rgb({32, 16}));
  spec::Folder config{.root_directory_path = folder.path(),
                      .class_names_file = "classes.txt",
                      .train = {{"images", "labels"}}};
};

TEST_F(ReadFolder, KittiAsEditorsAndSpreadsheetsSaveIt) {
  const std::string line = "crate 0 0 0 4 3 12 9 0 0 0 0 0 0 0";
  EXPECT_EQ(kitti(line + "\r" + line + "\r"), repeated(kCrate, 2));
  EXPECT_EQ(kitti(repeated("\ufeff" + line + "\r\n", 2)), repeated(kCrate, 2));
  EXPECT_EQ(kitti("\"crate\"" + line.substr(5)), kCrate);
  EXPECT_THAT(kitti(as_utf16(line)), mentions("a.txt: ", "UTF-16"));
  EXPECT_THAT(kitti("caf\xe9" + line.substr(5)), mentions("a.txt:1: ", "not UTF-8"));
  EXPECT_THAT(kitti("crate,0,0,0,4,3,12,9,0,0,0,0,0,0,0"), mentions("a.txt:1: ", "no commas"));
  EXPECT_THAT(kitti("crate;0;0;0;4,5;3;12;9;0;0;0;0;0;0;0"), mentions("not semicolons"));
  EXPECT_THAT(kitti("crate 0,0" + line.substr(7) + " 1"), mentions("field 2", "decimal points"));
  EXPECT_THAT(kitti("crate\u00a0" + line.substr(6)), mentions("non-breaking space"));
}

TEST_F(ReadFolder, VocAsProgramsWriteIt) {
  const std::string hand = "<part><name>hand</name><bndbox><xmin>1</xmin></bndbox></part>";
  EXPECT_EQ(voc("\ufeff" + voc_file(voc_object("\r\n  crate ", " 4.0\r\n", hand))), kCrate);
  EXPECT_EQ(voc(as_utf16(voc_file(voc_object(), {0, 0}))), kCrate);
  EXPECT_EQ(voc("<?xml version='1.0' encoding='ISO-8859-1'?>" + voc_file(voc_object("caf\xe9"))),
            "café 4 3 12 9;");
  EXPECT_EQ(voc(voc_file(voc_object("&lt;a b&gt;"))), "<ab> 4 3 12 9;");
  EXPECT_EQ(voc("<annotation/>"), "");
  EXPECT_EQ(log.text(), "");

  EXPECT_EQ(voc(voc_file(voc_object("crate", "4", "<difficult>1</difficult>"), {64, 32})), kCrate);
  EXPECT_THAT(log.text(), mentions("it is 32x16, but its labels say 64x32"));
}

TEST_F(ReadFolder, VocMistakesWithTheirLines) {
  EXPECT_THAT(
      voc(voc_file(voc_object("crate", "4,5") + voc_object("") + voc_object("caf\xe9") +
                   "<object><name>a</name></object>")),
      mentions("a.xml:2: <xmin> is \"4,5\"", "decimal point", "a.xml:3: the class has no name",
               "a.xml:4: ", "not UTF-8", "a.xml:5: the <object> has no <bndbox>"));
  EXPECT_THAT(voc("<annotation>\n<object>\n</annotation>"), mentions("a.xml:3: not valid XML"));
  EXPECT_THAT(voc("<annotations/>"), mentions("a.xml: ", "is it a Pascal VOC file?"));
  EXPECT_THAT(voc(voc_file("<objects>" + voc_object() + "</objects>")), mentions("directly under"));
}

TEST_F(ReadFolder, YoloBoxesPolygonsAndKeypoints) {
  EXPECT_EQ(yolo("\ufeff0.0\t0.250001 0.375 .25 3.75e-1 \r\n\r\n"), kCrate);
  EXPECT_EQ(yolo("0 0.125 0.1875 0.375 0.25 0.25 0.5625"), kCrate);
  EXPECT_EQ(log.text(), "");
  EXPECT_EQ(yolo(kYoloCrate + " 0.9"s), kCrate);
  EXPECT_THAT(log.text(), mentions("a.txt:1: the 6th field"));
  EXPECT_EQ(yolo_with("d.yaml", "kpt_shape: [1, 2]\nnames: [crate]", kYoloCrate + " 0.9 0.9"s),
            kCrate);
}

TEST_F(ReadFolder, YoloMistakesWithTheirLines) {
  EXPECT_THAT(yolo("0 8 6 8 6\n1 .5 .5 .1 .1\n0 0,5 .5 .1 .1\n0,.5,.5,.1,.1\n-1 .5 .5 .1 .1\n0 nan "
                   ".5 .1 .1"),
              mentions("6 mistakes", "a.txt:1: field 2 is 8, but YOLO's coordinates are fractions",
                       "a.txt:2: class 1 has no name", "a.txt:3: field 2 is \"0,5\"",
                       "a.txt:4: 1 fields found", "a.txt:5: the class is -1"));
  EXPECT_THAT(yolo(as_utf16(kYoloCrate)), mentions("a.txt: ", "UTF-16"));
}

TEST_F(ReadFolder, YoloClassNames) {
  EXPECT_EQ(yolo_with("d.yaml", "\ufeffnc: 2\r\nnames: ['crate', drum]\r\n"), kCrate);
  EXPECT_EQ(yolo_with("d.yml", as_utf16("names:\n  1: drum\n  0: crate\n")), kCrate);
  EXPECT_EQ(yolo_with("d.yaml", "names: [no]"), "no 4 3 12 9;");
  EXPECT_EQ(yolo_with("obj.names", "\ufeffcrate\r\ndrum\r\n\r\n"), kCrate);
  EXPECT_THAT(yolo_with("d.yaml", "nc: 3\nnames: [a]"), mentions("d.yaml:1: nc is 3"));
  EXPECT_THAT(yolo_with("d.yaml", "names:\n  0: a\n  0: b"), mentions("d.yaml:3: another class"));
  EXPECT_THAT(yolo_with("d.yaml", "names: [‘a’]"), mentions("d.yaml:1: typographic"));
  EXPECT_THAT(yolo_with("d.yaml", "names: a, b"), mentions("expected a list of classes"));
  EXPECT_THAT(yolo_with("d.yaml", "\npath: \"C:\\data\""), mentions("d.yaml:2: ", "escape"));
  config.class_names_file = "";
  EXPECT_EQ(yolo(kYoloCrate), "class_0 4 3 12 9;");
}

TEST_F(ReadFolder, CocoAsProgramsWriteIt) {
  EXPECT_EQ(coco("\ufeff" + coco_file("a.png")), kCrate);
  EXPECT_EQ(coco(coco_file(R"(C:\my set\a.png)")), kCrate);
  EXPECT_THAT(coco(coco_file("b.png")), mentions("a.json: it lists \"b.png\""));
  EXPECT_THAT(coco(as_utf16(coco_file("a.png"))), mentions("a.json: ", "UTF-16"));
  EXPECT_THAT(coco(repeated("[", 99)), mentions("a.json: its JSON is nested past the limit"));
}

TEST_F(ReadFolder, LimitsTheBoxesOfAFrameInEveryFormat) {
  const auto expect_limit = [](const auto& outcome_for) {
    EXPECT_EQ(outcome_for(10'000), repeated(kCrate, 10'000));
    EXPECT_THAT(outcome_for(10'001), mentions("more boxes than the limit of 10000"));
  };
  expect_limit([&](int count) { return coco(coco_file("a.png", count)); });
  expect_limit([&](int count) { return voc(voc_file(repeated(voc_object(), count))); });
  expect_limit([&](int count) { return yolo(repeated(kYoloCrate + "\n"s, count)); });
}

TEST_F(ReadFolder, TurnsBoxesAsOpenCvTurnsThePicture) {
  for (char orientation = 1; orientation <= 8; ++orientation) {
    cv::Mat stored = cv::Mat::zeros(32, 64, CV_8UC1);
    stored(cv::Rect(8, 0, 16, 8)) = 255;
    const std::string exif =
        "Exif\0\0II*\0\x08\0\0\0\x01\0\x12\x01\x03\0\x01\0\0\0"s + orientation + "\0\0\0\0\0\0\0"s;
    const std::string photo = "\xff\xd8\xff\xe1\0"s + static_cast<char>(exif.size() + 2) + exif +
                              test::encode(".jpg", stored).substr(2);
    const cv::Mat shown = cv::imread(folder.write("images/a.png", photo), cv::IMREAD_GRAYSCALE);
    std::vector<cv::Point> white;
    cv::findNonZero(shown > 128, white);
    const cv::Point first = white.front();
    const cv::Point last = white.back() + cv::Point(1, 1);
    EXPECT_EQ(yolo(fmt::format("0 {} {} {} {}", (first.x + last.x) / 2.0 / shown.cols,
                               (first.y + last.y) / 2.0 / shown.rows,
                               1.0 * (last.x - first.x) / shown.cols,
                               1.0 * (last.y - first.y) / shown.rows)),
              "crate 8 0 24 8;")
        << int{orientation};
  }
  EXPECT_EQ(voc(voc_file(voc_object(), {32, 64})), "crate 55 4 61 12;");
  EXPECT_EQ(voc(voc_file(voc_object(), {64, 32})), kCrate);
  EXPECT_EQ(kitti("crate 0 0 0 4 3 12 9 0 0 0 0 0 0 0"), "crate 55 4 61 12;");
  // This box lies outside the image as EXIF rotates it, so it is taken to refer to the unrotated
  // one.
  EXPECT_EQ(kitti("crate 0 0 0 40 3 60 9 0 0 0 0 0 0 0"), "crate 40 3 60 9;");
}

TEST_F(ReadFolder, PairsImagesWithLabelsAmongStrayFiles) {
  for (const char* name : {"images/._a.png", "images/.DS_Store", "images/Thumbs.db", "images/a.tif",
                           "labels/._a.txt", "labels/classes.txt", "images/old.png/x"}) {
    folder.write(name, "\0junk"s);
  }
  folder.write("images/é 1.2.JPG", png);
  folder.write("labels/é 1.2.TXT", kYoloCrate);
  EXPECT_EQ(yolo(kYoloCrate), kCrate);
  EXPECT_THAT(ids_of(frames()), ElementsAre("images/a.png", "images/é 1.2.JPG"));
  EXPECT_EQ(log.text(), "");

  folder.write("images/b.png", png);
  folder.write("labels/c.txt", kYoloCrate);
  EXPECT_EQ(frames().size(), 3);
  EXPECT_THAT(log.text(), mentions("b.png: it has no label file", "c.txt: left out"));
  voc(voc_file(""));
  EXPECT_THAT(ids_of(frames()), ElementsAre("images/a.png"));
  EXPECT_THAT(kitti(""), mentions("b.png: there is no label file"));

  folder.write("images/a.jpg", png);
  folder.write("images/c.heic", "ftyp");
  EXPECT_THAT(yolo(""), mentions("a.png: a.jpg has the same label file", "c.heic: not a PNG"));
}

TEST_F(ReadFolder, SplitsByListsFromAnyMachine) {
  for (const std::string name : {"day/a", "day/b", "day/c", "night/a"}) {
    folder.write(name + ".png", png);
    folder.write(name + ".txt", "");
  }
  config.train = {{"day", "day"}, {"night", "night"}};
  config.validation_lists = {folder.write("val.txt", "D:\\set\\night\\a.jpg\r\ngone\r\n")};
  config.train_lists = {folder.write("train.txt", "./day/a.png\nc\n")};
  const Annotations annotations = read();
  EXPECT_THAT(ids_of(annotations.folds[kValidationFold].frames), ElementsAre("night/a.png"));
  EXPECT_THAT(ids_of(annotations.folds[kTrainingFold].frames),
              ElementsAre("day/a.png", "day/c.png"));
  EXPECT_THAT(log.text(), mentions("val.txt:2: \"gone\" is skipped"));

  folder.write("val.txt", "a");
  EXPECT_THAT(error(), mentions("val.txt:1: \"a\" could be day/a.png or night/a.png"));
  config = {.root_directory_path = folder.path(),
            .train = {{"day", "day"}},
            .validation = {{"day", "day"}, {"dusk", "day"}}};
  EXPECT_THAT(error(), mentions("there is no", "dusk"));
  EXPECT_THAT(log.text(), mentions("in the dataset twice"));
}

}  // namespace
}  // namespace dnv2::data
