// The training loop: the steps, and the work between epochs. All ranks run the same code. Rank 0
// also has a monitor and a saver, which only record what happened and make no decisions.
#pragma once

#include <deque>
#include <optional>

#include "compute/runtime/learner.h"
#include "data/loader/loader.h"
#include "evaluation/evaluator.h"
#include "training/checkpoint/checkpoint.h"
#include "training/loop/monitor.h"
#include "training/loop/saver.h"
#include "training/loop/vote.h"
#include "training/setup/cache_memory.h"
#include "training/setup/options.h"
#include "training/setup/training_data.h"

namespace dnv2::training {

// The objects that a Trainer uses, all of which must outlive it.
struct TrainerContext {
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
  // `network` must already hold the weights of `start`.
  Trainer(const TrainerContext& context, runtime::Network& network, checkpoint::Checkpoint start);

  void run();

 private:
  void start_writers(const TrainerContext& context, const checkpoint::Setup& setup);
  void train_rest_of_epoch();
  void start_step();
  Vote vote(comm::Collective collective, bool finishes_step, const Halt& halt = {});
  void account_for(const runtime::StepReport& report);
  void end_epoch();
  Halt validate(std::span<const PerObjective> weights,
                std::optional<evaluation::Evaluation>& result);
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
  // Declared before the learner, whose destructor waits for uploads from the loader's buffers.
  loader::Loader loader_;
  runtime::Learner learner_;
  std::optional<evaluation::Evaluator> evaluator_;  // absent if there is no validation set
  std::optional<Monitor> monitor_;
  std::optional<Saver> saver_;

  std::deque<StepPlace> in_flight_;
  const loader::Batch* latest_batch_ = nullptr;
  Stopwatch since_save_;
  bool is_save_due_ = false;
};

}  // namespace dnv2::training
