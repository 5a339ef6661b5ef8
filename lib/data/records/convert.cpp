#include "data/records/convert.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <limits>
#include <ranges>
#include <set>
#include <span>
#include <vector>

#include "base/error.h"
#include "base/files.h"
#include "base/ledger.h"
#include "base/log.h"
#include "base/text.h"
#include "data/labels/coco.h"
#include "data/labels/folder.h"
#include "data/labels/kitti.h"
#include "data/records/example.h"
#include "data/records/sample_modifier.h"
#include "data/records/stable_split.h"
#include "data/records/tfrecord.h"

namespace dnv2::data {
namespace {

namespace fs = std::filesystem;

constexpr const char* kWarningSuffix = "_warning.json";

// Counts names, and remembers the order in which they first came.
class Tally {
 public:
  void add(const std::string& name, std::size_t count = 1) {
    if (!counts_.contains(name)) names_.push_back(name);
    counts_[name] += count;
  }
  const std::vector<std::string>& names() const { return names_; }
  std::size_t count(const std::string& name) const { return counts_.at(name); }
  const ObjectCounts& counts() const { return counts_; }

 private:
  std::vector<std::string> names_;
  ObjectCounts counts_;
};

// Logs the objects per class. Scripts parse these lines, so names keep TAO's Python b'' quoting.
void log_object_counts(const Tally& classes) {
  std::string lines;
  for (const std::string& name : classes.names()) {
    lines += fmt::format("b'{}': {}\n", name, classes.count(name));
  }
  log::info("\nWrote the following numbers of objects:\n{}", lines);
}

void log_spellings(const Annotations& annotations, bool as_bytes) {
  Tally spellings;
  for (const Fold& fold : annotations.folds) {
    for (const AnnotatedFrame& frame : fold.frames) {
      for (const Object& object : frame.objects) spellings.add(object.name);
    }
  }
  std::string lines;
  for (const std::string& name : spellings.names()) {
    lines += as_bytes ? fmt::format("\nb'{}': b'{}'", name, ascii_lower(name))
                      : fmt::format("\n{}: {}", name, ascii_lower(name));
  }
  log::info("Class map. \nLabel in GT: Label in tfrecords file {}", lines);
}

void warn_about_lopsided_split(const Fold& validation, const Fold& training) {
  std::map<std::string, std::set<const Fold*>> folds_of_class;
  for (const Fold* fold : {&validation, &training}) {
    for (const AnnotatedFrame& frame : fold->frames) {
      for (const Object& object : frame.objects) {
        folds_of_class[ascii_lower(object.name)].insert(fold);
      }
    }
  }
  for (const auto& [name, folds] : folds_of_class) {
    if (folds.size() == 2) continue;
    log::warning(
        "The {} fold has no \"{}\". The first {} images by name validate; rename the files, or "
        "use partition_mode \"sequence\", to mix them",
        folds.contains(&training) ? "validation" : "training", name, validation.frames.size());
  }
}

// Stages the output files of one prefix. No old file is replaced until all new ones are on disk.
class OutputFiles {
 public:
  OutputFiles(const RecordSet& records, const std::optional<Manifest>& earlier)
      : records_(records),
        ledger_(records.prefix().parent_path(), "dataset_convert", "give -o another prefix") {
    for (const std::string& suffix : records.find_shards()) {
      const fs::path shard = records.file(suffix);
      if (ledger_.ownership_of(shard) != Ledger::Ownership::kForeign) continue;
      // An old shard may be replaced if its manifest vouches for it or, with no manifest (as from
      // TAO), if it is empty or a TFRecord file.
      const bool is_replaceable = earlier ? earlier->shards.contains(suffix) &&
                                                earlier->shards.at(suffix) == digest_of_file(shard)
                                          : fs::is_empty(shard) || starts_with_record(shard);
      if (!is_replaceable) continue;
      ledger_.adopt(shard);
      ledger_.adopt(records.file(kWarningSuffix));
    }
  }

  // Writes `content` to a temporary file until commit(), and returns its digest.
  std::uint64_t stage(const std::string& suffix, std::string_view content) {
    staged_.emplace_back(records_.file(suffix), content);
    suffixes_.insert(suffix);
    return digest_of_content(content);
  }

  // Puts the staged files in place, the manifest first, so that readers can detect an interruption.
  void commit(const Manifest& manifest) {
    std::vector<StagedFile> files;
    if (!ledger_.may_replace(records_.manifest_file())) ledger_.adopt(records_.manifest_file());
    files.emplace_back(records_.manifest_file(), encode_manifest(manifest));
    for (StagedFile& file : staged_) files.push_back(std::move(file));

    // Left in place, an earlier run's shards would be trained on along with the new ones.
    std::set<std::string> stale = records_.find_shards();
    if (ledger_.ownership_of(records_.file(kWarningSuffix)) == Ledger::Ownership::kOwn) {
      stale.insert(kWarningSuffix);
    }
    std::vector<fs::path> obsolete;
    for (const std::string& suffix : stale) {
      if (!suffixes_.contains(suffix)) obsolete.push_back(records_.file(suffix));
    }
    ledger_.commit(files, obsolete);
    for (const fs::path& path : obsolete) {
      log::info("Removed {}, left by an earlier conversion", path.string());
    }
  }

 private:
  const RecordSet& records_;
  Ledger ledger_;
  std::vector<StagedFile> staged_;
  std::set<std::string> suffixes_;
};

class ShardWriter {
 public:
  ShardWriter(const Annotations& annotations, const spec::Convert& spec,
              const ConvertOptions& options, OutputFiles& files, Manifest& manifest)
      : annotations_(annotations),
        spec_(spec),
        options_(options),
        files_(files),
        manifest_(manifest) {}

  ObjectCounts write() {
    Tally total;
    for (int fold = 0; fold < std::ssize(annotations_.folds); ++fold) {
      const Tally classes = write_fold(fold);
      log_object_counts(classes);
      for (const std::string& name : classes.names()) total.add(name, classes.count(name));
    }
    log::info("Cumulative object statistics");
    log_object_counts(total);
    return total.counts();
  }

 private:
  // Writes one fold. Frames are divided before the sample modifier acts, so shard sizes may differ.
  Tally write_fold(int index) {
    const Fold& fold = annotations_.folds[index];
    const bool is_modified = spec_.sample_modifier && options_.validation_fold != index;
    std::size_t remaining =
        is_modified ? training_fold_cap() : std::numeric_limits<std::size_t>::max();
    const int shard_count = std::max(fold.shard_count, 1);
    const std::size_t per_shard = fold.frames.size() / shard_count;

    Tally classes;
    for (int shard = 0; shard < shard_count; ++shard) {
      log::info("Writing partition {}, shard {}", index, shard);
      const std::size_t length = shard + 1 < shard_count ? per_shard : std::dynamic_extent;
      std::string content;
      for (const AnnotatedFrame& frame :
           std::span(fold.frames).subspan(shard * per_shard, length)) {
        const std::size_t copies =
            std::min(remaining, is_modified ? copies_of(frame, *spec_.sample_modifier) : 1);
        if (copies == 0) continue;
        remaining -= copies;
        const std::string record = wrap_record(encode_example(frame));
        for (std::size_t copy = 0; copy < copies; ++copy) content += record;
        for (const Object& object : frame.objects) classes.add(ascii_lower(object.name), copies);
      }
      const std::string suffix = suffix_of(index, shard);
      manifest_.shards[suffix] = files_.stage(suffix, content);
    }
    return classes;
  }

  std::size_t training_fold_cap() const {
    const std::size_t total = spec_.sample_modifier->max_training_samples;
    if (total == 0) return std::numeric_limits<std::size_t>::max();
    const std::size_t folds = annotations_.folds.size() - (options_.validation_fold ? 1 : 0);
    return std::max<std::size_t>(total / folds, 1);
  }

  std::string suffix_of(int fold, int shard) const {
    const int fold_count = annotations_.declared_fold_count;
    const int shard_count = annotations_.folds[fold].shard_count;
    std::string suffix;
    if (fold_count > 0) suffix += fmt::format("-fold-{:03}-of-{:03}", fold, fold_count);
    if (shard_count > 0) suffix += fmt::format("-shard-{:05}-of-{:05}", shard, shard_count);
    return suffix;
  }

  const Annotations& annotations_;
  const spec::Convert& spec_;
  const ConvertOptions& options_;
  OutputFiles& files_;
  Manifest& manifest_;
};

std::string format_skipped_boxes(const LabelDiagnostics::SkippedBoxes& boxes) {
  return nlohmann::json(boxes).dump(2, ' ', false, nlohmann::json::error_handler_t::replace) + '\n';
}

Annotations read_labels(const spec::Convert& spec, LabelDiagnostics& diagnostics) {
  const auto announce = [](std::string_view format) {
    log::info("Instantiating a {} converter", format);
  };
  if (const auto* kitti = std::get_if<spec::Kitti>(&spec.labels)) {
    announce("kitti");
    return read_kitti(*kitti, spec.source, diagnostics);
  }
  if (const auto* coco = std::get_if<spec::Coco>(&spec.labels)) {
    announce("coco");
    return read_coco(*coco, diagnostics);
  }
  const auto& folder = std::get<spec::Folder>(spec.labels);
  announce(folder.format);
  return read_folder(folder, spec.source, diagnostics);
}

}  // namespace

Annotations read_for_conversion(const spec::Convert& spec, const ConvertOptions& options,
                                LabelDiagnostics& diagnostics) {
  Annotations annotations = read_labels(spec, diagnostics);
  diagnostics.report();

  const std::vector<Fold>& folds = annotations.folds;
  if (const auto fold = options.validation_fold; fold && (*fold < 0 || *fold >= ssize(folds))) {
    throw InputError("--validation_fold is {}, but the folds are 0 to {}", *fold, folds.size() - 1);
  }
  const auto* kitti = std::get_if<spec::Kitti>(&spec.labels);
  if (kitti && kitti->partition_mode == spec::PartitionMode::kRandom && folds.size() == 2) {
    warn_about_lopsided_split(folds[0], folds[1]);
  }
  return annotations;
}

ObjectCounts convert(const spec::Convert& spec, const ConvertOptions& options) {
  const LabelStamp stamp = stamp_labels(spec);
  LabelDiagnostics diagnostics;
  Annotations annotations = read_for_conversion(spec, options, diagnostics);
  create_folder(options.output_prefix.parent_path());
  const FileLock lock = RecordSet(options.output_prefix).lock();
  return write_records(annotations, stamp, diagnostics, spec, options);
}

ObjectCounts write_records(Annotations& annotations, const LabelStamp& stamp,
                           const LabelDiagnostics& diagnostics, const spec::Convert& spec,
                           const ConvertOptions& options) {
  const RecordSet records(options.output_prefix);
  const EarlierConversion earlier = read_earlier_conversion(records, spec);
  Manifest manifest{.spec_text = spec.source.text,
                    .validation_fold = options.validation_fold,
                    .root = root_of(spec),
                    .folder = records.absolute_folder(),
                    .labels = stamp,
                    .split = keep_earlier_folds(annotations, spec, earlier)};

  const log::Muting muting(options.is_quiet);
  OutputFiles files(records, records.read_manifest());
  ObjectCounts counts = ShardWriter(annotations, spec, options, files, manifest).write();
  if (!std::holds_alternative<spec::Folder>(spec.labels)) {
    const auto names = std::views::keys(counts);
    manifest.optional_classes =
        earlier.optional_classes.value_or(std::set(names.begin(), names.end()));
  }
  log_spellings(annotations, /*as_bytes=*/std::holds_alternative<spec::Kitti>(spec.labels));
  const LabelDiagnostics::SkippedBoxes& skipped = diagnostics.skipped_boxes();
  if (!skipped.empty()) files.stage(kWarningSuffix, format_skipped_boxes(skipped));
  files.commit(manifest);
  records.mark_trained(earlier.has_trained);
  log::info("Tfrecords generation complete.");
  if (!skipped.empty()) {
    log::info("Writing the log_warning.json");
    log::info("There were errors in the labels. Details are logged at {}",
              records.file(kWarningSuffix).string());
  }
  return counts;
}

}  // namespace dnv2::data
