// Writes status.json, a job's machine-readable progress, in TAO's format: one JSON object per line.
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

// Appends one line to status.json for each event of a job. Not thread-safe.
class StatusLog {
 public:
  enum class Mode {
    kAppend,
    kOverwrite,  // clears the log if all of it is from this kind of job, and otherwise appends
  };

  // Creates the folder and the file. Throws if that fails, or if the file is not a status log.
  // Later write failures are logged once, and do not end the job. An empty path disables writing.
  StatusLog(const std::filesystem::path& results_folder, Mode mode);

  // Returns the file's path, which is empty if writing is disabled.
  std::filesystem::path path() const { return file_ ? file_->path() : ""; }

  void started(std::string_view message);
  void running(std::string_view message);
  void succeeded(std::string_view message);
  void failed(std::string_view message);

  void epoch_finished(const EpochSummary& summary);
  // These three write "Model constructed.", "Model saved." and "Export complete.", with the model's
  // parameter count and file size.
  void model_constructed(const graph::Graph& graph, const std::filesystem::path& file);
  void model_saved(const graph::Graph& graph, const std::filesystem::path& file);
  void model_exported(const graph::Graph& graph, const std::filesystem::path& file);
  // Writes `message`, with the fraction of parameters left after pruning and the model's size.
  void model_pruned(std::string_view message, double ratio, const graph::Graph& graph,
                    const std::filesystem::path& file);
  // Writes "Evaluation metrics generated.", with the metrics.
  void evaluated(const detect::Metrics& metrics, std::optional<double> cost);
  // Writes "Cumulative object statistics", with the number of objects of each class.
  void dataset_converted(const std::map<std::string, std::int64_t>& objects);

 private:
  // The members of a JSON object, each already formatted as `"key": value`.
  using Members = std::vector<std::string>;

  void write(std::string_view status, std::string_view message, Members data = {});

  std::optional<AppendOnlyFile> file_;
  Mode mode_;
  // TAO's "categorical", "graphical" and "kpi" objects. Once set, each repeats on every later line.
  std::string categorical_;
  std::string graphical_;
  std::string kpi_;
};

// Returns the status on the last line of status.json, such as "RUNNING", or "" if there is none.
std::string last_status(const std::filesystem::path& results_folder);

// Returns the message on that line, or "" if it has none.
std::string last_message(const std::filesystem::path& results_folder);

// Removes from status.json the epochs after `epochs_done` and their validations, which a resumed
// run will write again, and a last line that a crash has cut short.
void rewind_status(const std::filesystem::path& results_folder, int epochs_done);

}  // namespace dnv2::report
