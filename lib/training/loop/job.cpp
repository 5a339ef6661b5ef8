#include "training/loop/job.h"

#include <limits>

#include "base/file_lock.h"
#include "base/log.h"
#include "distributed/comm/agreement.h"
#include "report/next_step.h"
#include "report/text.h"
#include "spec/relocation.h"
#include "training/checkpoint/format.h"
#include "training/loop/fingerprints.h"
#include "training/loop/resume.h"
#include "training/loop/trainer.h"
#include "training/preflight/data_checks.h"
#include "training/preflight/memory_check.h"
#include "training/setup/schedule.h"
#include "training/setup/step_settings.h"

namespace dnv2::training {
namespace {

using comm::Collective;

constexpr std::string_view kStarted = "Starting DetectNet_v2 Training job";
constexpr std::string_view kSucceeded = "DetectNet_v2 training job complete.";

class Job {
 public:
  Job(Options options, const Providers& providers, comm::Ranks& ranks)
      : options_(std::move(options)),
        providers_(providers),
        ranks_(ranks),
        results_(ranks.is_first() ? options_.results_folder : "", options_.model_name),
        status_(results_.path(), report::StatusLog::Mode::kAppend) {}

  // Runs the job. Writes nothing until there is work to do or a failure to record.
  void run() {
    record_failures(/*has_started=*/false);
    experiment_ = providers_.load_spec();
    options_ = with_precision_of(experiment_, options_);
    comm::require_same_on_all_ranks(ranks_, Collective::kCompareInputs,
                                    inputs_to_compare(experiment_, options_));
    // The spec's text is stored in the results folder, in a copy and in checkpoints and models.
    experiment_.source = spec::relocated(experiment_.source, options_.results_folder);
    std::optional<Resumed> resumed = newest_checkpoint();
    if (resumed) {
      fit_network(*resumed, experiment_);
      if (is_finished(experiment_, resumed->checkpoint.progress)) return confirm_finished(*resumed);
    }

    status_.started(kStarted);
    record_failures(/*has_started=*/true);
    train_from(std::move(resumed));
    status_.running("Training op complete.");
    status_.succeeded(kSucceeded);
  }

 private:
  // Installs a handler that writes failures to status.json. The watchdog's thread may call the
  // handler at any time, so it captures only copies.
  void record_failures(bool has_started) {
    ranks_.watchdog().set_failure_handler(
        [has_started, folder = results_.path(), lock = results_.lock()](const Failure& failure) {
          report::StatusLog status(folder, report::StatusLog::Mode::kAppend);
          if (!has_started) status.started(kStarted);
          status.failed(failure.message);
        });
  }

  // Loads the newest checkpoint on rank 0 and broadcasts it, so hosts need no shared folder.
  std::optional<Resumed> newest_checkpoint() {
    std::optional<checkpoint::File> file = results_.newest_checkpoint();
    const std::string name = file ? file->path.string() : "the checkpoint";
    const std::string bytes =
        ranks_.broadcast(Collective::kShareCheckpoint, file ? std::move(file->bytes) : "");
    if (bytes.empty()) return std::nullopt;
    return Resumed{name, checkpoint::decode(bytes, name)};
  }

  void confirm_finished(const Resumed& resumed) {
    if (!ranks_.is_first()) return;
    Diagnostics diagnostics;
    const TrainingData data = load_training_data(experiment_, diagnostics);
    diagnostics.report();
    results_.require_final_model(resumed.checkpoint.learning.model());
    confirm_result(resumed, experiment_, inputs_of(experiment_, data));
    if (!std::filesystem::exists(results_.final_model())) {
      model_io::Metadata metadata = metadata_of(experiment_, data);
      metadata.thresholds = resumed.checkpoint.progress.thresholds;
      results_.save_model(results_.final_model(), resumed.checkpoint.learning.model(), metadata);
    }
    // A crash, or a later mistyped command, may have left status.json ending in another status.
    if (report::last_status(results_.path()) != "SUCCESS") status_.succeeded(kSucceeded);
    log::info("The trained model is {}", results_.final_model().string());
    suggest_next_step();
  }

  TrainingData checked_data() const {
    Diagnostics diagnostics;
    TrainingData data = load_training_data(experiment_, diagnostics);
    if (ranks_.is_first()) diagnostics.attempt([&] { check_frames(experiment_, data); });
    diagnostics.report();
    return data;
  }

  checkpoint::Checkpoint starting_point(std::optional<Resumed> resumed, const TrainingData& data,
                                        const device::Backend& backend) {
    const auto setup = [&] {
      return setup_of(experiment_, options_, data, ranks_.size(), backend);
    };
    if (!resumed) {
      checkpoint::Checkpoint start = fresh_start(experiment_);
      start.setup = setup();  // hashes the pretrained file, so only after it has loaded
      return start;
    }
    refuse_trained_validation(*resumed, data);
    const bool had_best = resumed->checkpoint.progress.best_map.has_value();
    checkpoint::Checkpoint start = adapt_checkpoint(std::move(*resumed), experiment_, setup());
    if (had_best && !start.progress.best_map) results_.keep_best_model(start.progress.epochs);
    return start;
  }

  void train_from(std::optional<Resumed> resumed) {
    status_.running("Training gridbox model.");
    if (resumed) {
      results_.adopt_files(resumed->checkpoint.setup.spec_text,
                           resumed->checkpoint.progress.epochs);
    }
    results_.require_models(resumed ? resumed->checkpoint.progress.epochs + 1 : 0,
                            experiment_.training.num_epochs);
    const TrainingData data = checked_data();
    const std::unique_ptr<device::Backend> backend = providers_.open_backend();

    status_.running("Building DetectNet V2 model");
    checkpoint::Checkpoint start = starting_point(std::move(resumed), data, *backend);
    const graph::Graph& graph = start.learning.weights;
    if (ranks_.is_first()) check_targets(experiment_, data, graph.grid(), graph.stride());
    const device::DataType precision = choose_precision(*backend, options_.use_amp);
    report::print_network(graph);
    log::info("Training in {} on {}{}", device::name_of(precision), backend->description(),
              ranks_.size() > 1 ? fmt::format(", as one of {} ranks", ranks_.size()) : "");
    // The next collective keeps any rank from allocating until all have measured the free memory.
    const std::size_t spare_bytes =
        check_memory({experiment_, data, graph, *backend, precision, options_.loader_threads,
                      ranks_.placement().local_size, ranks_.size()});

    const auto reducer = providers_.connect_reducer(ranks_, *backend);
    const CacheMemory cache(data, experiment_.augmentation.preprocessing,
                            cache_budget(options_.cache_gigabytes, spare_bytes), ranks_);
    runtime::Network network(*backend, std::move(start.learning.weights), precision);
    Trainer trainer({experiment_, options_, data, cache, results_, status_, ranks_, reducer.get()},
                    network, std::move(start));
    status_.running("Running training loop.");
    if (!log::is_brief()) log::info("Running training loop.");
    // Catch failures here: destroying the trainer would wait for steps that need the other ranks.
    ranks_.guard([&] { trainer.run(); });

    status_.running("Training loop completed.");
    status_.running("Saving trained model.");
    status_.model_saved(network.graph(), results_.final_model());
    log::info("Saved the trained model as {}", results_.final_model().string());
    suggest_next_step();
  }

  // Suggests running `evaluate` or `export`, with the saved spec, since that has --set applied.
  void suggest_next_step() const {
    if (experiment_.dataset.has_validation()) {
      report::suggest_next("measure it",
                           {"evaluate", "-e", results_.spec(), "-m", results_.final_model()});
    } else {
      report::suggest_next("deploy it",
                           {"export", "-m", results_.final_model(), "--gen_ds_config"});
    }
  }

  Options options_;
  const Providers& providers_;
  comm::Ranks& ranks_;
  ResultsFolder results_;
  report::StatusLog status_;
  spec::Experiment experiment_;
};

}  // namespace

void train(const Options& options, const Providers& providers, comm::Ranks& ranks) {
  Job(options, providers, ranks).run();
}

void record_death(const std::filesystem::path& results_folder) {
  if (results_folder.empty() || report::last_status(results_folder).empty()) return;
  const FileLock lock = FolderLock::take(results_folder);
  const std::string last = report::last_status(results_folder);
  if (lock.state() == FileLock::State::kBusy || !lock.is_in_place()) return;
  if (last != "STARTED" && last != "RUNNING") return;
  report::rewind_status(results_folder, std::numeric_limits<int>::max());
  report::StatusLog(results_folder, report::StatusLog::Mode::kAppend)
      .failed("A process of the job was killed, or crashed. The same command continues the run");
}

}  // namespace dnv2::training
