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
#include "base/stop_signal.h"
#include "commands/init/classes.h"
#include "commands/init/earlier_model.h"
#include "commands/init/left_out.h"
#include "commands/init/spec_texts.h"
#include "data/labels/file_names.h"
#include "data/labels/folder.h"
#include "data/labels/scenes.h"
#include "data/layout/layout.h"
#include "data/records/convert.h"
#include "data/records/stable_split.h"
#include "model/pretrained/hub.h"
#include "report/progress_bar.h"
#include "spec/load.h"

namespace dnv2::init {
namespace {

namespace fs = std::filesystem;
using layout::is_within;
using SpecTexts = std::map<fs::path, std::string>;

// Returns a folder's absolute path. If the folder is itself a link, it stays one.
fs::path as_named(const fs::path& folder) {
  const fs::path path = fs::absolute(folder / "x").parent_path();
  return fs::is_symlink(path) ? fs::canonical(path.parent_path()) / path.filename()
                              : fs::canonical(path);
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

// Turns the paths of --images, --labels or --classes into paths from the data folder.
void resolve_allowed(std::vector<fs::path>& paths, std::string_view flag, const fs::path& data) {
  for (fs::path& path : paths) {
    const fs::path found = fs::exists(data / path) ? data / path : fs::current_path() / path;
    if (!fs::exists(found))
      throw InputError("{}: there is no {}; {}", flag, path.string(), describe_folder(data / path));
    // A link within the data is known by its own path.
    const fs::path plain = data::without_dots(found);
    path = (is_within(plain, data) ? plain : fs::canonical(found)).lexically_relative(data);
    if (flag != "--classes" && !is_within(path, "."))
      throw InputError("{}: {} is not under --data", flag, found.string());
  }
}

std::optional<image::PixelRange> measure_pixel_range(const data::Fold& training,
                                                     const fs::path& data) {
  std::vector<fs::path> images;
  images.reserve(training.frames.size());
  for (const data::AnnotatedFrame& frame : training.frames)
    images.push_back(data / image_name(frame));
  return image::measure_pixel_range(images);
}

// Downloads pretrained weights now, so that the spec never names any that training cannot have.
bool can_be_fetched(const std::string& weights) {
  try {
    pretrained::local_file(weights);
    return true;
  } catch (const Interrupted&) {
    throw;
  } catch (const Error& failure) {
    log::warning(
        "The pretrained weights cannot be had, so the spec trains from scratch, as with "
        "--from_scratch. With a network connection, run init again with --force. The cause: {}",
        failure.what());
    return false;
  }
}

Choices choose_for(const data::Annotations& annotations, const spec::Folder& folder,
                   const Wishes& wishes) {
  const data::Fold& training = annotations.folds[data::kTrainingFold];
  Choices choices = choose_settings(
      upright_frames(training), upright_frames(annotations.folds[data::kValidationFold]),
      spelt_classes(annotations), data::label_format(folder.format).numbers_classes, wishes);
  if (!wishes.start && !can_be_fetched(choices.plan.pretrained)) {
    choices.plan =
        plan_training({.from_scratch = true}, static_cast<int>(training.frames.size()),
                      choices.input, static_cast<int>(choices.classes.size()), choices.crops);
  }
  choices.category_ids = annotations.category_ids;
  choices.pixel_range = measure_pixel_range(training, folder.root_directory_path);
  // A model knows 16-bit values only as its own training mapped them.
  if (choices.pixel_range && wishes.start && wishes.start->trained) {
    choices.pixel_range = wishes.start->trained->augmentation.preprocessing.pixel_range;
  }
  return choices;
}

// Returns "run", unless that would hold the model that is fine-tuned.
fs::path choose_run_folder(const fs::path& output, const std::optional<EarlierModel>& earlier) {
  fs::path run = "run";
  if (!earlier || !is_within(earlier->start.file, ".")) return run;
  for (int number = 2; fs::exists(output / run); ++number) run = fmt::format("run-{}", number);
  return run;
}

std::string left_out_text(const Result& result) {
  std::string text = "# The images and label files that init did not use, from the data folder.\n";
  for (const auto& [reason, files] : result.left_out)
    text += fmt::format("\n# {}:\n{}\n", reason, fmt::join(files, "\n"));
  return text;
}

}  // namespace

Result initialise(const Request& request) {
  const fs::path data = layout::find_data(request.data);
  const fs::path output = fs::weakly_canonical(fs::absolute(request.output));
  const fs::path records = "records/data";
  for (const fs::path& written : {output, output / records, output / "run"}) {
    if (!is_within(written, data)) continue;
    throw InputError(
        "{} would lie within --data, which init never writes into; give -o a folder beside {}",
        written.string(), data.string());
  }
  layout::Allowed allowed = request.allowed;
  resolve_allowed(allowed.images, "--images", data);
  resolve_allowed(allowed.labels, "--labels", data);
  resolve_allowed(allowed.classes, "--classes", data);

  std::optional<EarlierModel> earlier;
  if (!request.earlier_model.empty()) earlier = read_earlier_model(request.earlier_model, output);
  Wishes wishes = request.wishes;
  if (earlier) wishes.start = &earlier->start;

  const layout::Inventory inventory = layout::take_inventory(data, allowed, request.format);
  Result result{output, choose_layout(inventory, request.format),
                choose_run_folder(output, earlier)};
  // The specs hold paths from their own folder, so the project can move with its data.
  spec::Folder written = result.folder;
  written.root_directory_path = as_named(request.data).lexically_relative(output);
  const std::string convert_text = convert_spec_text(written);
  const spec::Convert conversion =
      spec::load_recorded_convert(convert_text, output / "convert.txt");
  const data::LabelStamp stamp = data::stamp_labels(conversion);

  report::ProgressBar bar;
  Stopwatch stopwatch;
  const auto progress = [&, last = std::size_t{0}](std::size_t done, std::size_t total) mutable {
    if (std::exchange(last, done) > done) stopwatch.lap();  // the second pass has begun
    bar.update_images({done, total, stopwatch.elapsed()});
  };
  data::LabelDiagnostics diagnostics;
  data::Annotations annotations =
      data::read_folder(result.folder, {.file = data}, diagnostics, progress);
  diagnostics.report();
  const data::RecordSet record_set(output / records);
  if (earlier) data::keep_earlier_folds(annotations, conversion, earlier->split);
  data::keep_earlier_folds(annotations, conversion,
                           data::read_earlier_conversion(record_set, conversion));

  refuse_lookalike_classes(annotations);
  warn_about_misspelt_classes(annotations);
  result.training_images = annotations.folds[data::kTrainingFold].frames.size();
  result.validation_images = annotations.folds[data::kValidationFold].frames.size();
  result.choices = choose_for(annotations, result.folder, wishes);
  result.left_out = find_left_out(inventory, result.folder, annotations);

  SpecTexts specs = {
      {output / "convert.txt", convert_text},
      {output / "train.txt", train_spec_text(result.choices, request.wishes.recipe, records,
                                             written.root_directory_path)},
      {output / "inference.txt", inference_spec_text(result.choices, request.wishes.recipe,
                                                     result.run / "weights/model.hdf5")}};
  if (!request.replaces_specs) refuse_changed_specs(specs);
  create_folder((output / records).parent_path());
  const FileLock lock = record_set.lock();
  // Check again under the lock, in case another init ran first.
  if (!request.replaces_specs) refuse_changed_specs(specs);
  data::write_records(annotations, stamp, diagnostics, conversion,
                      {.output_prefix = output / records, .is_quiet = true});
  if (!result.left_out.empty() || fs::exists(output / "left_out.txt"))
    specs[output / "left_out.txt"] = left_out_text(result);
  write_specs(specs, output);
  if (result.folder.val_split == 0) {
    data::find_scenes(annotations, data, progress);
    result.leaks = data::find_leaks(annotations);
  }
  return result;
}

}  // namespace dnv2::init
