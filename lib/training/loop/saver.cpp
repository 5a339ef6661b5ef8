#include "training/loop/saver.h"

#include <malloc.h>

#include "base/log.h"
#include "base/stopwatch.h"

namespace dnv2::training {

Saver::Saver(model_io::Metadata metadata, ResultsFolder& results, checkpoint::Setup setup,
             const runtime::Learner& learner)
    : metadata_(std::move(metadata)),
      results_(results),
      setup_(std::move(setup)),
      snapshot_(learner) {}

void Saver::save(const checkpoint::Progress& progress, std::vector<std::filesystem::path> models) {
  if (!log::is_brief()) log::info("Saving checkpoints for step-{}.", progress.steps);
  const Stopwatch held;
  wait();
  snapshot_.take();
  writing_ = std::async(std::launch::async, [this, progress, models = std::move(models)] {
    write({setup_, progress, snapshot_.unpack()}, models);
    // A save makes several copies of the weights. Return their freed memory to the system.
    malloc_trim(0);
  });
  log::debug("The save held training for {:.3f} s", held.elapsed().count());
}

void Saver::write(const checkpoint::Checkpoint& checkpoint,
                  const std::vector<std::filesystem::path>& models) const {
  model_io::Metadata metadata = metadata_;
  metadata.thresholds = checkpoint.progress.thresholds;
  for (const std::filesystem::path& path : models) {
    results_.save_model(path, checkpoint.learning.model(), metadata);
  }
  log::debug("Wrote {}", checkpoint::save(results_.checkpoints(), checkpoint).string());
  results_.mark_unsaved(false);
}

void Saver::check() {
  if (writing_.valid() && writing_.wait_for(Seconds{}) == std::future_status::ready) wait();
}

void Saver::wait() {
  if (writing_.valid()) writing_.get();
}

}  // namespace dnv2::training
