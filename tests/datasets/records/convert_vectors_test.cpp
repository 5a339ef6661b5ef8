// Compares dataset_convert's shards, skipped boxes and log with TAO's own.

#include <gmock/gmock.h>

#include <map>
#include <regex>
#include <sstream>

#include "base/log.h"
#include "base/paths.h"
#include "data/records/convert.h"
#include "datasets/dataset_fixtures.h"
#include "spec/load.h"
#include "support/test_files.h"
#include "tensorflow/example.pb.h"

namespace dnv2::data {
namespace {

namespace fs = std::filesystem;

// Returns each record's features by name, since TAO writes them in any order.
std::vector<std::map<std::string, std::string>> read_features(const fs::path& shard) {
  std::vector<std::map<std::string, std::string>> records;
  for (const std::string& payload : test::read_payloads(shard)) {
    tensorflow::Example example;
    EXPECT_TRUE(example.ParseFromString(payload));
    auto& features = records.emplace_back();
    for (const auto& entry : example.features().feature()) {
      features[entry.key()] = entry.value().SerializeAsString();
    }
  }
  return records;
}

std::vector<std::string> info_lines(const std::string& log) {
  const std::regex prefix(R"(^.*\[INFO\] \S+ \d+: )");
  std::vector<std::string> lines;
  std::istringstream stream(log);
  for (std::string line; std::getline(stream, line);) {
    if (line.find("[WARNING]") != std::string::npos) continue;
    lines.push_back(std::regex_replace(line, prefix, ""));
  }
  return lines;
}

class ConvertVectors : public testing::TestWithParam<std::string> {};

TEST_P(ConvertVectors, MatchTao) {
  const fs::path base = test::data_path("vectors/convert");
  const nlohmann::json want = test::read_json(base / GetParam() / "decoded.json");
  const std::vector<std::string> args = want["args"];
  const std::string stem = fs::path(args[3]).filename();
  const test::DataBasePath base_path(base);
  const test::TempFolder output;
  ConvertOptions options{.output_prefix = output.path() / stem};
  if (args.size() > 4) options.validation_fold = std::stoi(args[5]);

  const spec::Convert spec = spec::load_convert(base / args[1]);
  const log::Capture log;
  convert(spec, options);

  std::vector<std::string> names;
  for (const auto& [name, records] : want["shards"].items()) {
    names.push_back(name);
    const auto got = read_features(output.path() / name);
    EXPECT_EQ(got.size(), records.size()) << name;
    EXPECT_EQ(got, read_features(base / GetParam() / name)) << name;
  }
  names.push_back(stem + "_warning.json");
  EXPECT_EQ(list_files(output.path()), names);

  const fs::path warnings = output.path() / names.back();
  nlohmann::json skipped;
  for (const auto& [key, corners] : want["skipped"].items()) {
    skipped[stem == "kitti" ? (base / key).string() : key] = corners;
  }
  EXPECT_EQ(test::read_json(warnings), skipped);

  std::vector<std::string> lines = want["log"];
  // TAO's log misspells the name of the warnings file, so the expected line is corrected.
  lines.back() = "There were errors in the labels. Details are logged at " + warnings.string();
  EXPECT_EQ(info_lines(log.text()), lines);
}

INSTANTIATE_TEST_SUITE_P(Specs, ConvertVectors,
                         testing::Values("random", "no_validation", "sequence", "modifier", "coco"),
                         [](const auto& instance) { return instance.param; });

}  // namespace
}  // namespace dnv2::data
