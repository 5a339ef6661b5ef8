// The files of a training run, under TAO's names.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "checkpoint/folder.h"
#include "graph/graph.h"
#include "spec/experiment.h"

namespace dnv2::train {

// While it lives, no other run can have the folder. The lock is the kernel's, so a crash frees it.
class ResultsFolder {
 public:
  // An empty path is for a rank that writes nothing.
  ResultsFolder(std::filesystem::path path, std::string model_name);
  ~ResultsFolder();
  ResultsFolder(const ResultsFolder&) = delete;
  ResultsFolder& operator=(const ResultsFolder&) = delete;

  const std::filesystem::path& path() const { return path_; }
  std::filesystem::path spec() const { return path_ / "experiment_spec.txt"; }
  std::filesystem::path events() const { return path_ / "events"; }
  std::filesystem::path report() const { return path_ / "report.html"; }
  std::filesystem::path history() const { return path_ / "report.jsonl"; }
  std::filesystem::path checkpoints() const { return path_ / "checkpoints"; }
  std::filesystem::path epoch_model(int epoch) const;
  std::filesystem::path best_model() const { return path_ / "weights" / (name_ + "_best.hdf5"); }
  std::filesystem::path final_model() const { return path_ / "weights" / (name_ + ".hdf5"); }

  // As checkpoint::find_newest(). It is an InputError too if there is none, but there are models
  // that a fresh start would overwrite.
  std::optional<checkpoint::File> newest_checkpoint() const;

  // A run's first models are written before its first checkpoint. This mark says that they are only
  // that, and not what is left of a run whose checkpoints were deleted.
  void mark_unsaved(bool unsaved) const;

 private:
  std::filesystem::path path_;
  std::string name_;
  int lock_ = -1;
};

// Writes a model with the experiment's class names and spec.
void save_model(const std::filesystem::path& path, const graph::Graph& graph,
                const spec::Experiment& experiment);

}  // namespace dnv2::train
