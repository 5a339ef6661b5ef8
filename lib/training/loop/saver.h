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
  // `results` and `learner` must outlive the saver.
  Saver(model_io::Metadata metadata, ResultsFolder& results, checkpoint::Setup setup,
        const runtime::Learner& learner);

  // Waits for the previous save, copies the learner's state, and starts writing. Models are written
  // first, so a checkpoint on disk implies that they are too. No step may be in flight.
  void save(const checkpoint::Progress& progress, std::vector<std::filesystem::path> models);

  // check() and wait() both rethrow any error of the latest save. Only wait() blocks.
  void check();
  void wait();

 private:
  void write(const checkpoint::Checkpoint& checkpoint,
             const std::vector<std::filesystem::path>& models) const;

  model_io::Metadata metadata_;
  ResultsFolder& results_;
  checkpoint::Setup setup_;
  runtime::Snapshot snapshot_;
  std::future<void> writing_;  // declared last, since its destructor waits for the write
};

}  // namespace dnv2::training
