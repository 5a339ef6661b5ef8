#include "report/status_log.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <limits>
#include <sstream>
#include <string>
#include <vector>

#include "base/files.h"
#include "base/log.h"
#include "examples.h"
#include "support/errors.h"
#include "support/test_files.h"

namespace dnv2::report {
namespace {

using testing::ElementsAre;
using testing::EndsWith;
using testing::HasSubstr;

class StatusFile : public testing::Test {
 protected:
  // Returns the file's lines, with each well-formed date and time replaced by NOW.
  std::vector<std::string> lines() const {
    std::istringstream text(read_file(results / "status.json"));
    std::vector<std::string> found;
    for (std::string line; std::getline(text, line);) {
      const std::size_t start = line.find("\"date\"");
      const std::size_t length = line.find(", \"status\"") - start;
      EXPECT_THAT(line.substr(start, length),
                  testing::MatchesRegex(R"("date": "([1-9][0-9]?/){2}[0-9]{4}", )"
                                        R"("time": "([1-5]?[0-9]:){2}[1-5]?[0-9]")"));
      found.push_back(line.replace(start, length, "NOW"));
    }
    return found;
  }

  const test::TempFolder folder;
  const std::filesystem::path results = folder.path() / "results";
  StatusLog status{results, StatusLog::Mode::kAppend};
};

TEST_F(StatusFile, TrainingHasTaosKeysAndTheyStick) {
  status.started("Go");
  status.epoch_finished({2, 3, 0.2013559F, 0.00049999997F, Seconds(1.947606), Seconds(61)});
  status.evaluated(test::example_metrics(), 0.000123456);
  status.model_saved(test::example_graph(), folder.write("m", std::string(kMebibyte / 2, 'x')));
  status.succeeded("Done");

  const std::string running = R"(NOW, "status": "RUNNING", "verbosity": "INFO", )";
  const std::string graphical =
      R"("graphical": {"loss": 0.2013559, "learning_rate": "0.00049999997"})";
  const std::string sticky =
      R"("categorical": {"average_precision": {"car": 79.6329, "pedestrian": 50.0, "bus": 0.0}}, )" +
      graphical;
  const std::string size = R"(, "kpi": {"size": 0.5, "param_count": 0.013568}})";
  EXPECT_THAT(
      lines(),
      ElementsAre(
          R"({NOW, "status": "STARTED", "verbosity": "INFO", "message": "Go"})",
          R"({"epoch": 2, "max_epoch": 3, "time_per_epoch": "0:00:01.947606", )"
          R"("eta": "0:01:01.000000", )" +
              running + graphical + "}",
          "{" + running + R"("message": "Evaluation metrics generated.", )" + sticky +
              R"(, "kpi": {"validation cost": 0.00012346, "mean average precision": 43.211}})",
          "{" + running + R"("message": "Model saved.", )" + sticky + size,
          R"({NOW, "status": "SUCCESS", "verbosity": "INFO", "message": "Done", )" + sticky +
              size));
}

TEST_F(StatusFile, EvaluationAndConversion) {
  status.model_constructed(test::example_graph(), folder.write("m", std::string(kMebibyte, 'x')));
  status.dataset_converted({{"car", 4}, {"van", 1}});
  status.evaluated(test::example_metrics(), {});
  EXPECT_THAT(lines(),
              ElementsAre(R"({"size": 1.0, "param_count": 0.013568, NOW, "status": "RUNNING", )"
                          R"("verbosity": "INFO", "message": "Model constructed."})",
                          EndsWith(R"("categorical": {"num_objects": {"car": 4, "van": 1}}})"),
                          EndsWith(R"("kpi": {"mean average precision": 43.211}})")));
}

TEST_F(StatusFile, OverwritesOnlyTheLinesOfTheSameKindOfJob) {
  status.started("evaluate");
  status.running("first");
  StatusLog(results, StatusLog::Mode::kOverwrite).started("evaluate");
  EXPECT_THAT(lines(), ElementsAre(HasSubstr("evaluate")));
  StatusLog(results, StatusLog::Mode::kOverwrite).started("infer");
  EXPECT_THAT(lines(), ElementsAre(HasSubstr("evaluate"), HasSubstr("infer")));
}

TEST_F(StatusFile, IsValidJsonWhateverItIsGiven) {
  status.epoch_finished({.loss = std::numeric_limits<float>::quiet_NaN()});
  status.evaluated({{{"caf\xe9", 0}}}, std::numeric_limits<double>::infinity());
  StatusLog(folder.path(), StatusLog::Mode::kAppend).failed("a \"b\"\n\xff é");

  EXPECT_EQ(test::read_json(folder.path() / "status.json")["message"], "a \"b\"\n\ufffd é");
  std::string last = lines().back();
  const auto line = nlohmann::json::parse(last.replace(last.find("NOW, "), 5, ""));
  EXPECT_TRUE(line["graphical"]["loss"].is_null());
  EXPECT_TRUE(line["kpi"]["validation cost"].is_null());
  EXPECT_TRUE(line["categorical"]["average_precision"].contains("caf\ufffd"));
}

TEST_F(StatusFile, WritesNothingWithoutAFolder) {
  StatusLog({}, StatusLog::Mode::kOverwrite).started("Go");
  EXPECT_FALSE(std::filesystem::exists("status.json"));
}

TEST_F(StatusFile, FailsAtTheStartButOnlyWarnsLater) {
  const std::filesystem::path file = folder.write("file", "");
  EXPECT_THAT(test::error_of([&] { const StatusLog unusable(file, StatusLog::Mode::kAppend); }),
              HasSubstr("cannot create the folder"));

  std::filesystem::remove_all(results);
  const log::Capture capture;
  status.running("lost");
  const std::string warning = capture.text();
  EXPECT_THAT(warning, HasSubstr("status.json: cannot write"));
  status.running("lost too");
  EXPECT_EQ(capture.text(), warning);
}

}  // namespace
}  // namespace dnv2::report
