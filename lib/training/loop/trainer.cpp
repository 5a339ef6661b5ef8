#include "training/loop/trainer.h"

#include "base/files.h"
#include "base/log.h"
#include "base/stop_signal.h"
#include "data/records/fresh_records.h"
#include "detect/boxes/clustering.h"
#include "detect/targets/image_targets.h"
#include "detect/targets/task_cost.h"
#include "training/loop/divergence.h"
#include "training/loop/fingerprints.h"
#include "training/loop/norm_statistics.h"
#include "training/setup/schedule.h"
#include "training/setup/step_settings.h"

namespace dnv2::training {
namespace {

using comm::Collective;

// One rank's part of a validation. The scores are incomplete if there is a halt.
struct RankScores {
  Halt halt;
  evaluation::Scores scores;

  static auto fields(auto& self) { return std::tie(self.halt, self.scores); }
};

}  // namespace

Trainer::Trainer(const TrainerContext& context, runtime::Network& network,
                 checkpoint::Checkpoint start)
    : experiment_(context.experiment),
      options_(context.options),
      data_(context.data),
      results_(context.results),
      ranks_(context.ranks),
      network_(network),
      progress_(std::move(start.progress)),
      images_per_step_(experiment_.training.images_per_rank_and_step() * ranks_.size()),
      loader_options_{
          .batch_size = experiment_.training.images_per_rank_and_step(),
          .grid = network.graph().grid(),
          .threads = options_.loader_threads,
          .rank = ranks_.placement().rank,
          .rank_count = ranks_.size(),
          .start = {progress_.epochs, static_cast<std::size_t>(progress_.epoch.samples)},
          .cache = context.cache.training()},
      loader_(experiment_, data_.training, network.backend(), loader_options_),
      learner_(network, loader_.shape().of_pass(experiment_.training.accumulate_steps),
               step_settings(experiment_, options_.use_amp),
               {context.reducer, ranks_.size(), ranks_.placement().rank}) {
  if (progress_.steps > 0) learner_.optimizer().restore(start.learning);
  if (!data_.validation.empty()) {
    evaluator_.emplace(experiment_, data_.validation, network, options_.loader_threads,
                       ranks_.placement().rank, ranks_.size(), context.cache.validation());
  }
  comm::require_same_on_all_ranks(ranks_, Collective::kComparePlans,
                                  plan_to_compare(data_, network, learner_));
  if (ranks_.is_first()) start_writers(context, start.setup);
}

void Trainer::start_writers(const TrainerContext& context, const checkpoint::Setup& setup) {
  results_.write_spec(experiment_.source.text);
  data::mark_trained(experiment_.dataset);
  create_folder(results_.final_model().parent_path());
  report::rewind_status(results_.path(), progress_.epochs);
  if (progress_.steps == 0) {
    results_.mark_unsaved(true);
    results_.save_model(results_.epoch_model(0), network_.graph(), metadata_of(experiment_, data_));
  }

  const RunShape shape{
      .first_step = progress_.steps + 1,
      .epochs_done = progress_.epochs,
      .steps_per_epoch = loader_.steps(),
      .images_per_step = images_per_step_,
      .scales_loss = options_.use_amp || experiment_.training.cost_scaling.enabled};
  monitor_.emplace(experiment_, shape, results_, context.status);
  saver_.emplace(metadata_of(experiment_, data_), results_, setup, learner_);
}

void Trainer::run() {
  ranks_.set_step(progress_.steps);
  while (!is_finished(experiment_, progress_)) {
    train_rest_of_epoch();
    end_epoch();
  }
  if (saver_) saver_->wait();
  const comm::NamedValue weights = weights_to_compare(learner_);
  log::debug("Rank {} ends with {}: {}", ranks_.placement().rank, weights.name, weights.value);
  comm::require_same_on_all_ranks(ranks_, Collective::kCompareWeights, {weights});
}

// Runs the epoch's remaining steps. Each is queued before the previous one is read and voted on, so
// that the device never idles.
void Trainer::train_rest_of_epoch() {
  learner_.objective().set_class_weights(
      detect::class_weights(experiment_, progress_.objective_weights));
  if (monitor_) monitor_->epoch_started();
  // If the run resumed after the epoch's last step, save at the epoch's end, so that a later resume
  // does not report the epoch yet again.
  is_save_due_ = !has_samples_left();
  while (has_samples_left()) {
    start_step();
    // Check the next batch now, so that the ranks can agree to save if an image is unreadable.
    const bool has_next =
        has_samples_left() || progress_.epochs + 1 < experiment_.training.num_epochs;
    const Halt halt = Halt::from([&] {
      if (has_next) loader_.check_next();
    });
    const Vote result = vote(Collective::kVote, /*finishes_step=*/in_flight_.size() > 1, halt);
    if (result.halt || result.save || !has_samples_left()) {
      vote(Collective::kDrain, /*finishes_step=*/true);
    }
    if (result.halt) save_and_end(result.halt);
    // After an epoch's last step, leave the save to end_epoch().
    if (result.save && has_samples_left()) save();
    is_save_due_ = result.save;
    if (saver_) saver_->check();
    FolderLock::check();
  }
}

void Trainer::start_step() {
  const double epoch_length = static_cast<double>(loader_.steps()) * images_per_step_;
  const float rate = learning_rate(experiment_.training, progress_.early_stopping,
                                   progress_.epochs + progress_.epoch.samples / epoch_length);
  progress_.epoch.samples += images_per_step_;
  ranks_.set_step(++progress_.steps);
  in_flight_.push_back({progress_.steps, progress_.epochs + 1,
                        std::min(progress_.epoch.samples / epoch_length, 1.0)});

  latest_batch_ = &loader_.next();
  learner_.start_step(latest_batch_->images, latest_batch_->labels, rate);
}

Vote Trainer::vote(Collective collective, bool finishes_step, const Halt& halt) {
  std::optional<runtime::StepReport> report;
  if (finishes_step) report = learner_.finish_step();
  const Seconds period = options_.checkpoint_every;
  const Vote request{halt, period > Seconds{} && since_save_.elapsed() >= period};
  const Vote result = hold_vote(ranks_, collective, request, report);
  if (report) account_for(*report);
  return result;
}

void Trainer::account_for(const runtime::StepReport& report) {
  checkpoint::EpochTotals& totals = progress_.epoch;
  if (report.state.applied) {
    ++totals.applied_steps;
    totals.loss += report.total_cost();
    for (std::size_t c = 0; c < totals.costs.size(); ++c) {
      totals.costs[c].cov += report.costs[c].cov;
      totals.costs[c].bbox += report.costs[c].bbox;
    }
  }
  if (monitor_) monitor_->step_finished(in_flight_.front(), report, progress_);
  in_flight_.pop_front();
  check_for_divergence(experiment_, network_.precision(), report);
}

// Validates, reports and saves. `progress_` changes only after validation, so a run that is stopped
// during validation repeats all of this when it resumes.
void Trainer::end_epoch() {
  const int epoch = progress_.epochs + 1;
  if (monitor_) monitor_->epoch_finished(progress_);
  auto weights =
      reweigh_objectives(experiment_, progress_.objective_weights, progress_.epoch.costs);
  const bool visualizes = monitor_ && visualizes_after(experiment_.training, epoch);
  const std::vector<report::Frame> frames =
      visualizes ? latest_frames() : std::vector<report::Frame>();
  const bool keeps_model = epoch % experiment_.training.checkpoint_interval == 0 ||
                           epoch >= experiment_.training.num_epochs;
  const bool validates = evaluator_ && validates_after(experiment_, epoch);
  std::optional<evaluation::Evaluation> evaluation;
  if (keeps_model || validates) {
    const Halt halt = learner_.with_averaged_weights([&] {
      const Halt measuring = measure_norm_statistics(experiment_, data_.training, loader_options_,
                                                     progress_.epochs, network_, learner_, ranks_);
      return measuring || !validates ? measuring : validate(weights, evaluation);
    });
    if (halt) save_and_end(halt);
  }

  progress_.epochs = epoch;
  progress_.epoch = empty_totals(experiment_);
  progress_.objective_weights = std::move(weights);
  progress_.thresholds.clear();
  std::vector<std::filesystem::path> models;
  if (evaluation) {
    progress_.thresholds = detect::best_thresholds(experiment_, evaluation->metrics);
    if (monitor_) monitor_->validated(*evaluation, progress_);
    follow_early_stopping(experiment_.training, epoch, evaluation->cost.value_or(0),
                          progress_.early_stopping);
    if (evaluation->metrics.mean_average_precision > progress_.best_map) {
      progress_.best_map = evaluation->metrics.mean_average_precision;
      models.push_back(results_.best_model());
    }
  }
  if (visualizes) monitor_->visualize(progress_.steps, network_.snapshot(), frames);

  progress_.is_final = is_finished(experiment_, progress_);
  if (monitor_) monitor_->epoch_counted(evaluation, progress_);
  if (progress_.is_final || keeps_model) models.push_back(results_.epoch_model(epoch));
  if (progress_.is_final) models.push_back(results_.final_model());
  if (!models.empty() || is_save_due_) save(std::move(models));
}

// Validates, with the frames divided among the ranks. The scores are merged in frame order, so
// every rank gets the result that a single rank would.
Halt Trainer::validate(std::span<const PerObjective> weights,
                       std::optional<evaluation::Evaluation>& result) {
  RankScores own;
  own.halt = Halt::from([&] {
    own.scores =
        evaluator_->score(detect::class_weights(experiment_, weights),
                          [](std::size_t /*frames_done*/) { return requested_stop() == 0; });
  });

  evaluation::Scores scores;
  for (RankScores& part : ranks_.gather(Collective::kMergeScores, own)) {
    if (part.halt) return part.halt;
    scores.append(std::move(part.scores));
  }
  result = evaluation::summarize(experiment_, data_.validation, std::move(scores));
  return {};
}

// Returns the latest batch as the network saw it, or nothing if no step has run since a resume.
std::vector<report::Frame> Trainer::latest_frames() const {
  std::vector<report::Frame> frames;
  if (!latest_batch_) return frames;
  std::vector<std::vector<float>> inputs = learner_.forward().read_inputs();
  const std::vector<device::Predictions> predictions = learner_.forward().read_predictions();
  inputs.resize(std::min<std::size_t>(inputs.size(), experiment_.training.visualizer.num_images));
  for (std::size_t image = 0; image < inputs.size(); ++image) {
    const detect::ImageTargets targets(latest_batch_->labels_of(image));
    frames.push_back({.pixels = std::move(inputs[image]),
                      .targets = targets.given(experiment_, predictions[image]),
                      .predictions = predictions[image],
                      .detections = detect::find_detections(detect::postprocessing_for(experiment_),
                                                            predictions[image])});
  }
  return frames;
}

void Trainer::save(std::vector<std::filesystem::path> models) {
  if (saver_) saver_->save(progress_, std::move(models));
  since_save_.lap();
}

void Trainer::save_and_end(const Halt& halt) {
  save();
  if (saver_) saver_->wait();
  log::info("Stopped after step {}. The same command continues from there, with -r {}",
            progress_.steps, options_.results_folder.string());
  if (halt.failure.empty()) throw Interrupted("Training", halt.signal);
  // Wait for rank 0 to finish saving, since throwing sooner would abort the save.
  ranks_.broadcast(Collective::kAwaitSave, {});
  if (halt.is_mistake) throw InputError("{}", halt.failure);
  throw Error("{}", halt.failure);
}

}  // namespace dnv2::training
