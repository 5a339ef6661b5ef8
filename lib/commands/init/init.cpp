#include "commands/init/init.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <iterator>
#include <map>
#include <string>
#include <system_error>
#include <vector>

#include "base/error.h"
#include "base/files.h"
#include "base/ledger.h"
#include "base/log.h"
#include "base/paths.h"
#include "commands/init/choices.h"
#include "commands/init/inventory.h"
#include "commands/init/layout.h"
#include "commands/init/spec_texts.h"
#include "data/labels/folder.h"
#include "data/records/convert.h"
#include "data/records/stable_split.h"
#include "report/next_step.h"
#include "spec/load.h"

namespace dnv2::init {
namespace {

namespace fs = std::filesystem;
using SpecTexts = std::map<fs::path, std::string>;

fs::path find_data(const fs::path& data) {
  if (std::error_code ignored; fs::is_directory(data, ignored)) return fs::canonical(data);
  throw InputError("--data: there is no folder {}; {}", data.string(), describe_folder(data));
}

void refuse_changed_specs(const SpecTexts& specs) {
  std::vector<std::string> changed;
  for (const auto& [path, text] : specs) {
    if (fs::exists(path) && read_file(path) != text) changed.push_back(path);
  }
  if (changed.empty()) return;
  throw InputError(
      "init would replace {}, which may have been edited. Give another -o, or --force to "
      "replace them; to renew only the records, run dataset_convert with convert.txt",
      fmt::join(changed, ", "));
}

// Writes the specs. One that the user edited is first renamed to *.old, even with --force.
void write_specs(const SpecTexts& specs, const fs::path& folder) {
  Ledger ledger(folder, "init", "give -o another folder");
  std::vector<StagedFile> files;
  for (const auto& [path, text] : specs) {
    files.emplace_back(path, text);
    if (ledger.may_replace(path) || read_file(path) == text) continue;
    fs::path kept = path;
    while (fs::exists(fs::symlink_status(kept))) kept += ".old";
    fs::rename(path, kept);
    log::info("Kept the earlier {} as {}", path.filename().string(), kept.string());
  }
  ledger.commit(files);
}

std::vector<data::AnnotatedFrame> upright_frames(const data::Fold& fold) {
  std::vector<data::AnnotatedFrame> frames;
  std::ranges::transform(fold.frames, std::back_inserter(frames), data::upright);
  return frames;
}

void log_summary(const spec::Folder& folder, const data::Annotations& annotations,
                 const Choices& choices) {
  const auto frames_in = [&](int fold) { return annotations.folds[fold].frames.size(); };
  log::info("Found {} labels: {} images to train on and {} to validate on, {}", folder.format,
            frames_in(data::kTrainingFold), frames_in(data::kValidationFold),
            folder.val_split > 0 ? "drawn at random" : "as the dataset has them");
  std::string table = "  training  validation  class";
  for (const ChosenClass& target : choices.classes) {
    table += fmt::format("\n{:10}{:12}  {}", target.training_boxes, target.validation_boxes,
                         target.name);
  }
  log::info("Boxes:\n{}", table);
  log::info("Chose ResNet-{} at {}x{}, in batches of {}, for {} epochs", choices.layers,
            choices.input.width, choices.input.height, choices.batch_size, choices.epochs);
}

}  // namespace

void initialise(const Request& request) {
  // The specs hold absolute paths, so they work from any folder.
  const fs::path data = find_data(request.data);
  const fs::path output = fs::weakly_canonical(fs::absolute(request.output));
  const fs::path records = output / "records" / "data";
  const fs::path results = output / "run";
  for (const fs::path& written : {output, records, results}) {
    if (!is_within(written, data)) continue;
    throw InputError(
        "{} would lie within --data, which init never writes into; give -o a folder beside {}",
        written.string(), data.string());
  }

  const spec::Folder folder = recognise_layout(data, request.format);
  const std::string convert_text = convert_spec_text(folder);
  const spec::Convert conversion =
      spec::load_recorded_convert(convert_text, output / "convert.txt");
  const data::LabelStamp stamp = data::stamp_labels(conversion);
  data::LabelDiagnostics diagnostics;
  data::Annotations annotations = data::read_folder(folder, {.file = data}, diagnostics);
  diagnostics.report();
  const data::RecordSet record_set(records);
  data::keep_earlier_folds(annotations, conversion,
                           data::read_earlier_conversion(record_set, conversion));
  const Choices choices = choose_settings(upright_frames(annotations.folds[data::kTrainingFold]),
                                          upright_frames(annotations.folds[data::kValidationFold]));

  const SpecTexts specs = {
      {output / "convert.txt", convert_text},
      {output / "train.txt", train_spec_text(choices, request.recipe, records, data)},
      {output / "inference.txt",
       inference_spec_text(choices, request.recipe, results / "weights" / "model.hdf5")}};
  if (!request.replaces_specs) refuse_changed_specs(specs);
  create_folder(records.parent_path());
  const FileLock lock = record_set.lock();
  // Check again under the lock, in case another init ran first.
  if (!request.replaces_specs) refuse_changed_specs(specs);
  data::write_records(annotations, stamp, diagnostics, conversion,
                      {.output_prefix = records, .is_quiet = true});
  write_specs(specs, output);

  log_summary(folder, annotations, choices);
  log::info("Wrote convert.txt, train.txt, inference.txt and records/ in {}", output.string());
  report::suggest_next("train", {"train", "-e", output / "train.txt", "-r", results});
}

}  // namespace dnv2::init
