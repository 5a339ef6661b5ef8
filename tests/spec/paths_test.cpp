#include "base/paths.h"

#include "spec/changes.h"
#include "spec/exported.h"
#include "spec/relocation.h"
#include "spec/spec_fixture.h"

namespace dnv2::spec {
namespace {

namespace fs = std::filesystem;

class RelativePaths : public testing::Test {
 protected:
  // Saves a spec with paths_relative_to_spec, in a folder whose name looks like a glob pattern.
  fs::path save(std::string_view text) const {
    return folder.write("set[1]/project/s.txt",
                        std::string(text) + "extensions { paths_relative_to_spec: true }");
  }
  Experiment load(const Overrides& overrides = {}) const {
    return load_experiment(save(edited(kExperimentText, "\"data\"", "\"../photos\"")), overrides);
  }

  test::TempFolder folder;
  fs::path top = fs::canonical(folder.path()) / "set[1]";
  log::Capture log;
};

TEST_F(RelativePaths, StartAtTheSpecsFolder) {
  const fs::path shard = fs::canonical(folder.write("set[1]/project/rec/a", ""));
  const Experiment experiment = load();
  EXPECT_THAT(expand_pattern(experiment.dataset.sources[0].tfrecords_path), ElementsAre(shard));
  EXPECT_EQ(experiment.dataset.sources[0].image_directory_path, top / "photos");
  EXPECT_EQ(experiment.model.pretrained_model_file, "");
  EXPECT_THAT(experiment.source.text, HasSubstr("\"../photos\""));

  EXPECT_EQ(std::get<Coco>(load_convert(save(kCocoText)).labels).root_directory_path,
            top / "project/coco");
  EXPECT_EQ(load_inference(save(kInferenceText)).model, top / "project/model.hdf5");
}

TEST_F(RelativePaths, ALinkedSpecStartsAtItsTargetsFolder) {
  fs::create_symlink(save(kInferenceText), top / "link.txt");
  EXPECT_EQ(load_inference(top / "link.txt").model, top / "project/model.hdf5");
}

TEST_F(RelativePaths, AbsolutePathsAndTheHubAreUntouched) {
  for (const std::string file : {"/models/a.hdf5", "hf://timm/resnet18"}) {
    const std::string text =
        edited(kExperimentText, "arch:", "pretrained_model_file: '" + file + "' arch:");
    EXPECT_EQ(load_experiment(save(text)).model.pretrained_model_file.string(), file);
  }
}

TEST_F(RelativePaths, ThoseOfFlagsStartAtTheWorkingDirectory) {
  const Experiment experiment = load({"model_config.pretrained_model_file=a.hdf5"});
  EXPECT_EQ(experiment.model.pretrained_model_file, fs::current_path() / "a.hdf5");
  const fs::path copy = folder.write("set[1]/project/copy.txt", experiment.source.text);
  EXPECT_EQ(load_experiment(copy).model.pretrained_model_file, fs::current_path() / "a.hdf5");
  EXPECT_EQ(load_inference(save(kInferenceText), {}, "b.hdf5").model, "b.hdf5");
}

TEST_F(RelativePaths, ARecordedConversionStartsAtItsFilesFolder) {
  const std::string text = load_convert(save(edited(kKittiText, "\"data\"", "\"..\""))).source.text;
  const Convert recorded = load_recorded_convert(text, top / "absent/convert.txt");
  EXPECT_EQ(std::get<Kitti>(recorded.labels).root_directory_path, top);
  EXPECT_EQ(recorded.source.text, text);
}

TEST_F(RelativePaths, CopiesElsewhereNameTheSameFiles) {
  const Experiment original = load();
  const auto expect_same_files = [&](const Experiment& copy) {
    EXPECT_EQ(copy.dataset.sources[0].tfrecords_path, original.dataset.sources[0].tfrecords_path);
    EXPECT_EQ(copy.dataset.sources[0].image_directory_path, top / "photos");
  };
  const std::string text = relocated(original.source, top / "../run/").text;
  const Experiment copy = load_experiment(folder.write("run/s.txt", text));
  expect_same_files(copy);
  EXPECT_EQ(relocated(copy.source, top / "../run").text, text);

  const fs::path model = top / "../run/weights/model.hdf5";
  const Size size{640, 368};
  expect_same_files(load_recorded_experiment({text, size}, model, {}));
  const fs::path pruned = top / "a/b/pruned.hdf5";
  expect_same_files(
      load_recorded_experiment({recorded_for_copy(text, model, pruned), size}, pruned, {}));
  EXPECT_THAT(without_paths(text), Not(HasSubstr("paths_relative_to_spec")));
}

TEST(RelativePathsField, DoesNotBearOnTheModel) {
  EXPECT_TRUE(compare_specs("", "extensions { paths_relative_to_spec: true }").model_lines.empty());
}

}  // namespace
}  // namespace dnv2::spec
