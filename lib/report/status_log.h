// status.json: a job's progress for programs to follow, one JSON object a line, as TAO writes it.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "detect/metrics/metrics.h"
#include "model/graph/graph.h"
#include "report/append_only_file.h"
#include "report/text.h"

namespace dnv2::report {

struct EpochSummary {
  int epoch = 0;
  int max_epoch = 0;
  float loss = 0;
  float learning_rate = 0;
  Seconds time_taken{};
  Seconds time_left{};
};

// Each call writes one line. Not thread-safe.
class StatusLog {
 public:
  enum class Mode {
    kAppend,
    kOverwrite,  // if the file tells only of the same kind of job; otherwise as kAppend
  };

  // Creates the folder and the file, or throws, as it does if the file is not such a log. With an
  // empty path, nothing is ever written.
  // A later failure to write is logged, once, and does not end the job.
  StatusLog(const std::filesystem::path& results_folder, Mode mode);

  // Empty if nothing is written.
  std::filesystem::path path() const { return file_ ? file_->path() : ""; }

  void started(std::string_view message);
  void running(std::string_view message);
  void succeeded(std::string_view message);
  void failed(std::string_view message);

  void epoch_finished(const EpochSummary& summary);
  // "Model constructed." and "Model saved.", with the size of the model and of its file.
  void model_constructed(const graph::Graph& graph, const std::filesystem::path& file);
  void model_saved(const graph::Graph& graph, const std::filesystem::path& file);
  // "Export complete.", likewise.
  void model_exported(const graph::Graph& graph, const std::filesystem::path& file);
  // `message`, with the share of the parameters that is left and the size of the model.
  void model_pruned(std::string_view message, double ratio, const graph::Graph& graph,
                    const std::filesystem::path& file);
  // "Evaluation metrics generated."
  void evaluated(const detect::Metrics& metrics, std::optional<double> cost);
  // "Cumulative object statistics", with the objects of each class.
  void dataset_converted(const std::map<std::string, std::int64_t>& objects);

 private:
  // Each is `"key": value`.
  using Members = std::vector<std::string>;

  void write(std::string_view status, std::string_view message, Members data = {});

  std::optional<AppendOnlyFile> file_;
  Mode mode_;
  // JSON objects which, once set, repeat on every later line.
  std::string categorical_;
  std::string graphical_;
  std::string kpi_;
};

// That of the last line, such as "RUNNING" or "SUCCESS". Empty if there is none.
std::string last_status(const std::filesystem::path& results_folder);

// Removes from status.json the epochs after `epochs_done` and their validations, which a resumed
// run will write again, and a last line that a crash has cut short.
void rewind_status(const std::filesystem::path& results_folder, int epochs_done);

}  // namespace dnv2::report
