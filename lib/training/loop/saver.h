// Writes checkpoints and models in the background.
#pragma once

#include <filesystem>
#include <future>
#include <vector>

#include "compute/runtime/snapshot.h"
#include "training/checkpoint/checkpoint.h"
#include "training/loop/results_folder.h"

namespace dnv2::training {

class Saver {
 public:
  // The references must outlive the saver.
  Saver(model_io::Metadata metadata, ResultsFolder& results, checkpoint::Setup setup,
        const runtime::Learner& learner);

  // Waits for the save before this one, copies the learner's state, and returns. The models are
  // written first, so a checkpoint on disk means that they are there too. No step may be under way.
  void save(const checkpoint::Progress& progress, std::vector<std::filesystem::path> models);

  // Both throw what went wrong with the latest save. Only wait() blocks.
  void check();
  void wait();

 private:
  void write(const checkpoint::Checkpoint& checkpoint,
             const std::vector<std::filesystem::path>& models) const;

  model_io::Metadata metadata_;
  ResultsFolder& results_;
  checkpoint::Setup setup_;
  runtime::Snapshot snapshot_;
  std::future<void> writing_;  // last, since destroying it waits
};

}  // namespace dnv2::training
