#include <gmock/gmock.h>

#include <random>
#include <string>

#include "base/files.h"
#include "spec_fixture.h"

namespace dnv2::spec {
namespace {

using Syntax = SpecTest;

TEST_F(Syntax, EveryFormOfTheTextFormatGivesTheSameSpec) {
  std::string text = edited(kExperimentText, R"(arch: "resnet")", "arch:\n 'res'\n \"net\"; # é");
  text = edited(text, "objective_set { bbox { scale: 35.0 offset: 0.5 } cov {} }",
                "objective_set: < bbox { scale: 35f, } > objective_set { cov {} bbox {offset:.5}}");
  text = edited(text, "type: L2", "type: 2");
  text = edited(text, "num_epochs: 40", "num_epochs: 0x28 enable_qat: f");
  EXPECT_EQ(load_experiment(save(text)).source.text, load().source.text);
  EXPECT_EQ(warnings(), "");
}

TEST_F(Syntax, AFileSavedOnWindowsGivesTheSameSpecAndLines) {
  std::string text = "\ufeff";
  for (const char letter : kExperimentText) {
    text += letter == '\n' ? "\t\r\n" : std::string(1, letter);
  }
  const Source source = load_experiment(save(text)).source;
  EXPECT_EQ(source.text, load().source.text);
  EXPECT_EQ(source.locate("training_config.num_epochs").line, 25);
}

TEST_F(Syntax, ACommentEndsWithItsLineWhateverEndsThat) {
  std::string text = "# caf\xe9, in Latin-1\n" + std::string(kExperimentText);
  std::ranges::replace(text, '\n', '\r');
  const Source source = load_experiment(save(text)).source;
  EXPECT_EQ(source.text, load().source.text);
  EXPECT_EQ(source.locate("training_config.num_epochs").line, 26);
}

TEST_F(Syntax, CommasSeparateFieldsAndElementsButAreNoDecimalMark) {
  const Experiment spec = load_experiment(
      save(edited(kExperimentText, "cov {} }",
                  "cov {} } num_layers: 10,pretrained_model_file: 'm' freeze_blocks: [0,1]")));
  EXPECT_THAT(spec.model.freeze_blocks, ElementsAre(0, 1));
  EXPECT_THAT(only_mistake(edited(kExperimentText, "0.67", "0,67")),
              AllOf(StartsWith("s.txt:43: bbox_rasterizer_config.deadzone_radius: "),
                    HasSubstr("found 0,67. Write numbers with a decimal point")));
}

TEST_F(Syntax, TheLastOfARepeatedValueKeyOrChoiceWinsWithAWarning) {
  const Experiment spec = load_experiment(save(std::string(kExperimentText) + R"(random_seed: 8
    dataset_config {
      target_class_mapping { key: "barrel" value: "tub" }
      target_class_mapping { key: "barrel" value: "drum" }
      validation_data_source { tfrecords_path: "val/*" image_directory_path: "val" }
    })"));
  EXPECT_EQ(spec.random_seed, 8);
  EXPECT_EQ(spec.dataset.class_mapping.at("barrel"), 0);
  EXPECT_FALSE(spec.dataset.validation_fold);
  EXPECT_THAT(warnings(), AllOf(HasSubstr("s.txt:56: random_seed: is set more than once"),
                                HasSubstr("[barrel]: is listed more than once"),
                                HasSubstr("replaces validation_fold")));
}

TEST_F(Syntax, EachSlipGetsOneMessageOnItsLine) {
  const struct {
    std::string_view from, to, message;
  } slips[] = {
      {R"("resnet")", "“resnet”", "s.txt:20:9: typographic quotes"},
      {R"(key: "barrel" value: "drum")", "key: ‘barrel’ value: ‘drum’", "s.txt:6:31: typographic"},
      {"  num_epochs", "\u00a0 num_epochs", "s.txt:25:1: a non-breaking space"},
      {R"("resnet")", R"("resnet)", "s.txt:20:9: the quotes are not closed"},
      {R"("resnet")", "\"r\xe9snet\"", "s.txt:20:9: this is in another encoding"},
      {"5e-4", "5e\u22124", "s.txt:27:"},
      {"0.67", "67%", "s.txt:43: bbox_rasterizer_config.deadzone_radius: expected a number; found"},
      {R"("data")", R"("C:\data")", "s.txt:3:64: a backslash in quotes"},
      {R"("rec/*")", "/rec/2024a*",
       "s.txt:3: dataset_config.data_sources[0].tfrecords_path: expected text in quotes; found "
       "/rec/2024a*"},
      {"num_epochs", "num_epoch",
       "s.txt:25: training_config: unknown field num_epoch; did you mean num_epochs?"},
      {"dataset_config", "datset_config", "s.txt:2: unknown field datset_config; did you mean"},
      {"target_classes", "target_clases", "s.txt:33: cost_function_config: unknown field"},
      {"validation_fold: 0", "checkpoint_interval: 1",
       "s.txt:7: dataset_config: unknown field checkpoint_interval; it belongs in training_config"},
      {"min_bbox_width: 2", "min_bbox_width:",
       "s.txt:14: augmentation_config.preprocessing.min_bbox_width: expected a number; found no"},
      {"num_epochs: 40", "num_epochs: 40.0", "s.txt:25: training_config.num_epochs: expected a w"},
      {"num_epochs: 40", "num_epochs: -1", "s.txt:25: training_config.num_epochs: expected a wh"},
      {"num_epochs: 40", "num_epochs: [4, 5]", "s.txt:25: training_config.num_epochs: takes one"},
      {"num_epochs: 40", "num_epochs {}", "s.txt:25: training_config.num_epochs: expected a wh"},
      {"num_epochs: 40", "num_epochs = 40", R"(s.txt:25:3: expected ":" or "{" after num_epochs)"},
      {"num_epochs: 40", "num_epochs: 40\n// short", "s.txt:26:1: expected a field name, found /"},
      {"cov {}", "cov: 1", "s.txt:21: model_config.objective_set.cov: expected a block"},
      {"type: L2", "type: l2", "s.txt:28: training_config.regularizer.type: expected one of NO_"},
      {"type: L2", "type: 3", "s.txt:28: training_config.regularizer.type: expected one of NO_R"},
      {"validation_fold: 0\n}", "\n",
       "s.txt:9: dataset_config: a } is missing before augmentation_config"},
      {"min_bbox_height: 3\n  }", "\n",
       "s.txt:17: augmentation_config.preprocessing: a } is missing before spatial_augmentation"},
      {"maximum_width: 40 } }\n}", "maximum_width: 40 } }", "s.txt:49: this block is never closed"},
      {"validation_fold: 0\n}", "validation_fold: 0\n}}", "s.txt:8:2: this } closes nothing"},
      {R"(key: "barrel" )", "", "s.txt:6: dataset_config.target_class_mapping[].key: must be set"},
  };
  for (const auto& [from, to, message] : slips) {
    EXPECT_THAT(only_mistake(edited(kExperimentText, from, to)), StartsWith(message));
  }
}

TEST_F(Syntax, OneRunListsMistakesOfEverySortInOrder) {
  std::string text = edited(kExperimentText, "height: 368", "height: 360");
  text = edited(text, "min_bbox_width: 2", "min_bbox_width:");
  text = edited(text, R"("resnet")", "“resnet”");
  text = edited(text, "num_epochs", "num_epoch");
  text = edited(text, R"(key: "drum")", R"(key: "drums")");
  EXPECT_THAT(mistakes(text, {"random_seed=x"}),
              testing::MatchesRegex("6 mistakes:\n--set random_seed: .*\n"
                                    "s.txt:12: .*use 352 or 368\ns.txt:14: .*\ns.txt:20:9: .*\n"
                                    "s.txt:25: .*\ns.txt:40: bbox_rasterizer_config.*\"drum\""));
}

TEST_F(Syntax, OtherFilesAreRefusedInOneLine) {
  EXPECT_THAT(only_mistake(""), StartsWith("s.txt: this is not a spec"));
  EXPECT_THAT(only_mistake("{\"images\": [],\n\"x\": 1}"), HasSubstr("not a spec"));
  EXPECT_THAT(only_mistake(std::string("\xff\xfek\0i\0", 6)), HasSubstr("UTF-16"));
}

TEST_F(Syntax, SizeAndDepthAreLimited) {
  std::string padded(kKittiText);
  padded.resize(4 * kMebibyte, '#');
  EXPECT_EQ(check_spec(save(padded)), SpecKind::kConvert);
  EXPECT_THAT(only_mistake(padded + '#'), HasSubstr("limit of 4 MiB"));

  std::string nested;
  for (int level = 0; level < 64; ++level) nested += "kitti_config {";
  EXPECT_THAT(mistakes(nested), Not(HasSubstr("limit")));
  EXPECT_THAT(only_mistake(nested + "a {"), HasSubstr("limit of 64 levels"));
}

TEST_F(Syntax, ASpecOfAnotherKindIsNamedAsSuch) {
  EXPECT_THAT(
      test::error_of<InputError>([&] { load_experiment(save(kKittiText)); }),
      HasSubstr("is a dataset_convert spec, for dataset_convert; this command needs an ex"));
  EXPECT_THAT(test::error_of<InputError>([&] { load_convert(save(kInferenceText)); }),
              HasSubstr("is an inference spec"));
  EXPECT_THAT(only_mistake(edited(kKittiText, "kitti", "kiti")), HasSubstr("mean kitti_config?"));
}

TEST_F(Syntax, ADamagedSpecIsRefusedOrLoadsAgainUnchanged) {
  constexpr std::string_view kNoise = "{}<>[]:,;\"'\\#-. \n09ex\xe2";
  std::mt19937 random(1);
  int loaded = 0;
  for (int trial = 0; trial < 300; ++trial) {
    std::string text(kExperimentText);
    text.replace(random() % text.size(), random() % 3, random() % 3,
                 kNoise[random() % kNoise.size()]);
    std::string resolved;
    try {
      resolved = load_experiment(save(text)).source.text;
    } catch (const InputError& error) {
      EXPECT_THAT(error.what(), HasSubstr("s.txt"));
      continue;
    }
    EXPECT_EQ(load_experiment(save(resolved)).source.text, resolved);
    ++loaded;
  }
  EXPECT_GT(loaded, 10);
  EXPECT_LT(loaded, 150);
}

}  // namespace
}  // namespace dnv2::spec
