#include <algorithm>
#include <ranges>

#include "base/error.h"
#include "base/ledger.h"
#include "base/paths.h"
#include "commands/compare/compare.h"
#include "model/graph/compute.h"
#include "model/io/model_file.h"
#include "spec/settings.h"

namespace dnv2::compare {
namespace {

namespace fs = std::filesystem;

// train numbers its copy of the spec if a file of the user's has the usual name.
fs::path spec_in_effect(const fs::path& folder) {
  const fs::path usual = folder / "experiment_spec.txt";
  const fs::path own = Ledger(folder, "train", "").free_name(usual);
  return fs::exists(own) ? own : usual;
}

}  // namespace

report::EpochRecord Run::last() const {
  for (const report::EpochRecord& record : std::views::reverse(history)) {
    if (record.mean_average_precision) return record;
  }
  return {};
}

report::EpochRecord Run::best() const {
  return std::ranges::max(history, {}, &report::EpochRecord::mean_average_precision);
}

Run read_run(const fs::path& folder) {
  Run run{(folder / "").parent_path(), report::read_history(folder / report::kHistoryFile)};
  if (run.history.empty()) {
    throw InputError(Location{folder},
                     "no epoch is recorded in its {}; give the folder that was train's -r; {}",
                     report::kHistoryFile, describe_folder(folder));
  }
  run.settings = spec::read_settings(spec_in_effect(folder));
  if (const fs::path model = folder / "model.epoch-0.hdf5"; fs::exists(model)) {
    run.gigaflops = 2e-9 * multiply_adds(model_io::read_model(model).graph);
  }
  return run;
}

}  // namespace dnv2::compare
