// The files in a training run's results folder, which keep TAO's names.
#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>

#include "base/ledger.h"
#include "model/graph/graph.h"
#include "model/io/model_file.h"
#include "report/history.h"
#include "training/checkpoint/folder.h"

namespace dnv2::training {

class ResultsFolder {
 public:
  // Locks the folder, or throws InputError if another run holds it. Ranks that write nothing pass
  // an empty path.
  ResultsFolder(std::filesystem::path path, std::string model_name);

  // Returns the lock, which keeps other runs out of the folder as long as any copy of it exists.
  const std::shared_ptr<FolderLock>& lock() const { return lock_; }

  const std::filesystem::path& path() const { return path_; }
  // spec() and report() get a numbered name if a file of the user's already has the usual one.
  std::filesystem::path spec() const { return ledger_.free_name(path_ / "experiment_spec.txt"); }
  std::filesystem::path report() const { return ledger_.free_name(path_ / "report.html"); }
  std::filesystem::path events() const { return path_ / "events"; }
  std::filesystem::path history() const { return path_ / report::kHistoryFile; }
  std::filesystem::path checkpoints() const { return path_ / "checkpoints"; }
  std::filesystem::path epoch_model(int epoch) const;
  std::filesystem::path best_model() const { return path_ / "weights" / (name_ + "_best.hdf5"); }
  std::filesystem::path final_model() const { return path_ / "weights" / (name_ + ".hdf5"); }

  // Returns checkpoint::find_newest() for this folder. Also throws InputError if there is no
  // checkpoint, but there are models that a fresh start would overwrite.
  std::optional<checkpoint::File> newest_checkpoint() const;

  // Claims existing files for this run, if an old or copied folder has a checkpoint but no record
  // of who wrote what. A model is claimed only if it duplicates another file, or after a backup.
  void adopt_files(const std::string& spec_text, int epochs_done);

  // Throws InputError if a model that is still to be written would replace a file that this run did
  // not write.
  void require_models(int first_epoch, int last_epoch) const;
  // Throws InputError if the final model's path holds a foreign or edited file with other weights.
  void require_final_model(const graph::Graph& weights) const;

  void write_spec(std::string_view text);
  void write_report(std::string_view page) { ledger_.write(report(), page); }
  void write_suspects(std::string_view csv) {
    ledger_.write(ledger_.free_name(path_ / "suspects.csv"), csv);
  }
  void save_model(const std::filesystem::path& path, const graph::Graph& graph,
                  const model_io::Metadata& metadata);
  // Backs up the best model, before one whose score is not comparable replaces it.
  void keep_best_model(int epochs_done);

  // Creates or removes a marker file which says that no checkpoint has been written yet. Without
  // it, a run's first models would look like the remains of a run whose checkpoints were deleted.
  void mark_unsaved(bool unsaved) const;

 private:
  bool equals_an_epochs_model(const std::filesystem::path& model) const;

  std::filesystem::path path_;
  std::string name_;
  std::shared_ptr<FolderLock> lock_;
  Ledger ledger_;
};

}  // namespace dnv2::training
