#include "training/loop/results_folder.h"

#include <algorithm>
#include <cstdlib>

#include "base/error.h"
#include "base/files.h"
#include "base/log.h"

namespace dnv2::training {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kUnsavedMark = ".no-checkpoint-yet";

// Returns the model of the latest epoch after epoch 0, or an empty path if there is none.
fs::path latest_epoch_model(const fs::path& folder) {
  // Compare lengths first, so that epoch-10 sorts after epoch-9.
  const auto epoch_order = [](const fs::path& path) {
    return std::pair(path.native().size(), path);
  };
  fs::path latest;
  for (fs::path file : fs::directory_iterator(folder)) {
    const std::string stem = file.stem();
    const bool is_model = file.extension() == ".hdf5" || file.extension() == ".ckzip";
    if (!is_model || !stem.starts_with("model.epoch-") || stem == "model.epoch-0") continue;
    file.replace_extension(".hdf5");
    if (epoch_order(file) > epoch_order(latest)) latest = file;
  }
  return latest;
}

[[noreturn]] void refuse_to_overwrite(const fs::path& model) {
  const bool is_taos = fs::exists(fs::path(model).replace_extension(".ckzip"));
  throw InputError(
      "{} is from {}, and starting again would overwrite that run's models. Use a new results "
      "folder. To carry on from these weights there, add --set "
      "model_config.pretrained_model_file={} --set model_config.load_graph=true",
      model.string(),
      is_taos ? "TAO, whose .ckzip checkpoints cannot be resumed"
              : "a run whose checkpoints are gone",
      model.string());
}

}  // namespace

ResultsFolder::ResultsFolder(fs::path path, std::string model_name)
    : path_(std::move(path)),
      name_(std::move(model_name)),
      lock_(path_.empty() ? nullptr : std::make_shared<FolderLock>(path_)),
      ledger_(path_, "train", "give -r another folder") {}

fs::path ResultsFolder::epoch_model(int epoch) const {
  return path_ / fmt::format("model.epoch-{}.hdf5", epoch);
}

std::optional<checkpoint::File> ResultsFolder::newest_checkpoint() const {
  if (path_.empty()) return std::nullopt;
  std::optional<checkpoint::File> file = checkpoint::find_newest(checkpoints());
  if (file || fs::exists(path_ / kUnsavedMark)) return file;
  if (const fs::path model = latest_epoch_model(path_); !model.empty()) refuse_to_overwrite(model);
  for (const fs::path& model : {final_model(), best_model()}) {
    if (fs::exists(model)) refuse_to_overwrite(model);
  }
  return std::nullopt;
}

void ResultsFolder::mark_unsaved(bool unsaved) const {
  if (unsaved) {
    write_file(path_ / kUnsavedMark, "");
  } else {
    fs::remove(path_ / kUnsavedMark);
  }
}

void ResultsFolder::adopt_files(const std::string& spec_text, int epochs_done) {
  if (path_.empty() || !ledger_.is_blank()) return;
  const fs::path spec = path_ / "experiment_spec.txt";
  if (fs::is_regular_file(spec) && read_file(spec) == spec_text) ledger_.adopt(spec);
  const fs::path page = path_ / "report.html";
  if (fs::is_regular_file(page) && read_file(page).starts_with("<!doctype html>"))
    ledger_.adopt(page);
  if (equals_an_epochs_model(final_model())) ledger_.adopt(final_model());
  if (!equals_an_epochs_model(best_model())) keep_best_model(epochs_done);
  ledger_.adopt(best_model());
}

bool ResultsFolder::equals_an_epochs_model(const fs::path& model) const {
  if (!fs::is_regular_file(model)) return false;
  const std::uint64_t digest = digest_of_file(model);
  return std::ranges::any_of(fs::directory_iterator(path_), [&](const fs::directory_entry& file) {
    return file.path().filename().string().starts_with("model.epoch-") && file.is_regular_file() &&
           digest_of_file(file) == digest;
  });
}

void ResultsFolder::require_models(int first_epoch, int last_epoch) const {
  if (path_.empty()) return;
  ledger_.require(final_model());
  ledger_.require(best_model());
  for (const fs::path& file : fs::directory_iterator(path_)) {
    const std::string stem = file.stem();
    const auto epoch = static_cast<int>(std::strtol(&stem[stem.rfind('-') + 1], nullptr, 10));
    const bool is_to_come = epoch >= first_epoch && epoch <= last_epoch;
    if (is_to_come && file.filename() == epoch_model(epoch).filename()) ledger_.require(file);
  }
}

void ResultsFolder::require_final_model(const graph::Graph& weights) const {
  if (ledger_.may_replace(final_model())) return;
  if (model_io::read_weights(final_model()) == model_io::weights_of(weights)) return;
  throw InputError(
      "{} is not the model that this run wrote. Move it away, and the same command writes that "
      "again",
      final_model().string());
}

void ResultsFolder::write_spec(std::string_view text) {
  const fs::path file = spec();
  if (file.filename() != "experiment_spec.txt") {
    log::info("experiment_spec.txt is not this run's, so the spec in effect is {}", file.string());
  }
  ledger_.write(file, text);
}

void ResultsFolder::save_model(const fs::path& path, const graph::Graph& graph,
                               const model_io::Metadata& metadata) {
  ledger_.write(path, model_io::encode_model(graph, metadata));
}

void ResultsFolder::keep_best_model(int epochs_done) {
  if (path_.empty() || !fs::exists(best_model())) return;
  const fs::path copy =
      path_ / "weights" / fmt::format("{}_best.to-epoch-{}.hdf5", name_, epochs_done);
  if (!fs::exists(copy)) ledger_.write(copy, read_file(best_model()));
  log::info("The best model so far is kept as {}", copy.string());
}

}  // namespace dnv2::training
