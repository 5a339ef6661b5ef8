// The files of a training run, under TAO's names.
#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>

#include "base/ledger.h"
#include "model/graph/graph.h"
#include "model/io/model_file.h"
#include "training/checkpoint/folder.h"

namespace dnv2::training {

class ResultsFolder {
 public:
  // An empty path is for a rank that writes nothing. Throws InputError if another run has the
  // folder.
  ResultsFolder(std::filesystem::path path, std::string model_name);

  // While a copy of it lives, no other run can have the folder.
  const std::shared_ptr<FolderLock>& lock() const { return lock_; }

  const std::filesystem::path& path() const { return path_; }
  // Where the user has a file of the usual name, these two get a number.
  std::filesystem::path spec() const { return ledger_.free_name(path_ / "experiment_spec.txt"); }
  std::filesystem::path report() const { return ledger_.free_name(path_ / "report.html"); }
  std::filesystem::path events() const { return path_ / "events"; }
  std::filesystem::path history() const { return path_ / "report.jsonl"; }
  std::filesystem::path checkpoints() const { return path_ / "checkpoints"; }
  std::filesystem::path epoch_model(int epoch) const;
  std::filesystem::path best_model() const { return path_ / "weights" / (name_ + "_best.hdf5"); }
  std::filesystem::path final_model() const { return path_ / "weights" / (name_ + ".hdf5"); }

  // As checkpoint::find_newest(). It is an InputError too if there is none, but there are models
  // that a fresh start would overwrite.
  std::optional<checkpoint::File> newest_checkpoint() const;

  // For a run that has a checkpoint here, but no ledger: it was copied without it, or is older.
  // A model is taken only if another file has its content, or after a copy is made.
  void adopt_files(const std::string& spec_text, int epochs_done);

  // Throws InputError if a model that is still to be written would replace one that is not the
  // run's.
  void require_models(int first_epoch, int last_epoch) const;
  // Throws InputError if the final model is there, but does not have these weights.
  void require_final_model(const graph::Graph& weights) const;

  void write_spec(std::string_view text);
  void write_report(std::string_view page) { ledger_.write(report(), page); }
  void save_model(const std::filesystem::path& path, const graph::Graph& graph,
                  const model_io::Metadata& metadata);
  // Copies the best model to a name of its own, before a score that cannot be compared replaces it.
  void keep_best_model(int epochs_done);

  // A run's first models are written before its first checkpoint. This mark says that they are only
  // that, and not what is left of a run whose checkpoints were deleted.
  void mark_unsaved(bool unsaved) const;

 private:
  bool equals_an_epochs_model(const std::filesystem::path& model) const;

  std::filesystem::path path_;
  std::string name_;
  std::shared_ptr<FolderLock> lock_;
  Ledger ledger_;
};

}  // namespace dnv2::training
