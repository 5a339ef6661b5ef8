#include "spec/changes.h"
#include "spec/recorded.h"
#include "spec/spec_fixture.h"

namespace dnv2::spec {
namespace {

using PixelRangeField = SpecTest;

constexpr const char* kThermal = "extensions.pixel_range={min: 7400 max: 7900}";

TEST_F(PixelRangeField, MustBeAnIntervalOf16BitValues) {
  const auto mistake = [&](const std::string& fields) {
    return only_mistake(kExperimentText, {"extensions.pixel_range={" + fields + "}"});
  };
  EXPECT_THAT(mistake("min: 9 max: 9"), HasSubstr("9 must be below max"));
  EXPECT_THAT(mistake("min: 9"), HasSubstr("max: must be set"));
  EXPECT_THAT(mistake("max: 65536"), HasSubstr("at most 65535"));
}

TEST_F(PixelRangeField, TheModelsOutranksTheSpecsButNotSet) {
  const auto range_for = [&](const std::string& recorded, const std::string& text,
                             const Overrides& overrides = {}) {
    return load_experiment(save(text), overrides, Purpose::kEvaluate, {recorded, {640, 368}})
        .augmentation.preprocessing.pixel_range;
  };
  const std::string plain = load().source.text;
  const std::string thermal = load({kThermal}).source.text;
  EXPECT_EQ(range_for(thermal, plain), (PixelRange{7400, 7900}));
  EXPECT_EQ(range_for(plain, thermal), std::nullopt);
  EXPECT_EQ(range_for("", thermal), (PixelRange{7400, 7900}));
  EXPECT_EQ(range_for(thermal, plain, {"extensions.pixel_range.max=8000"}),
            (PixelRange{7400, 8000}));
}

TEST_F(PixelRangeField, AChangeAltersTheModelAndItsScores) {
  const Changes changes = compare_specs(load().source.text, load({kThermal}).source.text);
  EXPECT_TRUE(changes.alters_map && changes.alters_cost && !changes.model_lines.empty());
}

TEST_F(PixelRangeField, ADamagedRecordIsRefused) {
  EXPECT_THROW(recorded_pixel_range("extensions { pixel_range { min: 5 max: 5 } }"), InputError);
}

}  // namespace
}  // namespace dnv2::spec
