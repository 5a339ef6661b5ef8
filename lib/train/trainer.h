// The training loop: steps, and what happens between epochs. Every rank runs all of it alike; only
// the first also has a monitor and a saver, which are told what happened and decide nothing.
#pragma once

#include <deque>
#include <optional>

#include "checkpoint/checkpoint.h"
#include "loader/loader.h"
#include "runtime/learner.h"
#include "train/cache_memory.h"
#include "train/monitor.h"
#include "train/saver.h"
#include "train/train.h"
#include "train/training_data.h"
#include "train/validator.h"
#include "train/vote.h"

namespace dnv2::train {

// All of it must outlive the trainer.
struct Surroundings {
  const spec::Experiment& experiment;
  const Options& options;
  const TrainingData& data;
  const CacheMemory& cache;
  ResultsFolder& results;
  report::StatusLog& status;
  comm::Ranks& ranks;
  device::GradientReducer* reducer;
};

class Trainer {
 public:
  // The network already holds the weights of `start`.
  Trainer(const Surroundings& around, runtime::Network& network, checkpoint::Checkpoint start);

  void run();

 private:
  void start_writers(const Surroundings& around, const checkpoint::Setup& setup);
  void train_rest_of_epoch();
  void start_step();
  Vote vote(comm::Collective collective, bool finishes_step, const Halt& halt = {});
  void account_for(const runtime::StepReport& report);
  void end_epoch();
  evaluate::Evaluation validate(std::span<const spec::PerObjective> weights);
  void refresh_statistics();
  std::vector<report::Frame> latest_frames() const;
  void save(std::vector<std::filesystem::path> models = {});
  [[noreturn]] void save_and_end(const Halt& halt);
  bool has_samples_left() const {
    return std::cmp_less(progress_.epoch.samples, data_.training.size());
  }

  const spec::Experiment& experiment_;
  const Options& options_;
  const TrainingData& data_;
  ResultsFolder& results_;
  comm::Ranks& ranks_;
  runtime::Network& network_;
  checkpoint::Progress progress_;
  int images_per_step_;

  loader::LoaderOptions loader_options_;
  // Before the learner, whose destructor waits for the uploads from the loader's buffers.
  loader::Loader loader_;
  runtime::Learner learner_;
  std::optional<Validator> validator_;
  std::optional<Monitor> monitor_;
  std::optional<Saver> saver_;

  std::deque<StepPlace> in_flight_;
  const loader::Batch* latest_batch_ = nullptr;
  Stopwatch since_save_;
  bool is_save_due_ = false;
};

}  // namespace dnv2::train
