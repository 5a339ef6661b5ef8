#include "data/records/fresh_records.h"

#include <fnmatch.h>

#include <map>
#include <regex>
#include <variant>

#include "base/error.h"
#include "base/ledger.h"
#include "base/log.h"
#include "base/paths.h"
#include "data/records/convert.h"
#include "data/records/manifest.h"
#include "spec/load.h"

namespace dnv2::data {
namespace {

namespace fs = std::filesystem;

std::set<RecordSet> record_sets_of(const spec::DataSource& source) {
  std::set<RecordSet> sets;
  for (const fs::path& path : expand_pattern(source.tfrecords_path)) {
    sets.insert(RecordSet::of_shard(path));
  }
  return sets;
}

[[noreturn]] void refuse_partial_set(const spec::DataSource& source, const fs::path& shard,
                                     std::string_view fault) {
  throw InputError(source.tfrecords_location,
                   "{} is {}, so the records are not whole; run dataset_convert again",
                   shard.string(), fault);
}

// Throws if a fold lacks one of the shards that its "-shard-S-of-N" file names imply.
void require_whole_folds(const spec::DataSource& source, const RecordSet& records) {
  static const std::regex numbered(R"((.*-shard-)\d{5}(-of-(\d{5})))");
  const std::string pattern = fs::path(source.tfrecords_path).filename();
  const std::set<std::string> found = records.find_shards();
  std::set<std::string> folds_seen;
  for (const std::string& suffix : found) {
    std::smatch parts;
    if (!std::regex_match(suffix, parts, numbered) ||
        fnmatch(pattern.c_str(), records.file(suffix).filename().c_str(), 0) != 0 ||
        !folds_seen.insert(parts.str(1) + parts.str(2)).second) {
      continue;
    }
    for (int shard = 0; shard < std::stoi(parts[3]); ++shard) {
      const std::string sibling = fmt::format("{}{:05}{}", parts.str(1), shard, parts.str(2));
      const fs::path path = records.file(sibling);
      // A shard that tfrecords_path does not match is allowed to be missing.
      if (!found.contains(sibling) && fnmatch(pattern.c_str(), path.filename().c_str(), 0) == 0) {
        refuse_partial_set(source, path, "missing");
      }
    }
  }
}

// Checks the shards against the manifest. Returns false if another program replaced one, and throws
// if one is missing or is left from an earlier conversion.
bool matches_shards(const Manifest& manifest, const spec::DataSource& source,
                    const RecordSet& records) {
  const std::string pattern = fs::path(source.tfrecords_path).filename();
  const Ledger ledger(records.prefix().parent_path(), "dataset_convert", "");
  bool matches = true;
  for (const auto& [suffix, digest] : manifest.shards) {
    const fs::path shard = records.file(suffix);
    if (!fs::exists(shard)) {
      if (fnmatch(pattern.c_str(), shard.filename().c_str(), 0) != 0) continue;
      refuse_partial_set(source, shard, "missing");
    }
    if (digest_of_file(shard) == digest) continue;
    if (ledger.may_replace(shard)) refuse_partial_set(source, shard, "from an earlier conversion");
    matches = false;
  }
  return matches;
}

// Returns the folders where a conversion's labels may be now, the likeliest first: the original
// root and image_directory_path. If the records were copied, their dataset likely moved too.
std::vector<fs::path> possible_roots(const Manifest& manifest, const spec::Convert& spec,
                                     const spec::DataSource& source, const RecordSet& records) {
  const bool were_copied = manifest.folder != records.absolute_folder();
  std::vector roots = {manifest.root};
  if (were_copied && !spec.source.folder.empty()) {
    // A project with paths_relative_to_spec moves with its data, so the old root is another copy's.
    const fs::path route = manifest.root.lexically_relative(manifest.folder);
    const fs::path moved = (records.absolute_folder() / route).lexically_normal();
    if (std::error_code absent; fs::is_directory(moved, absent)) roots = {moved};
  }
  const fs::path beside_images = fs::current_path() / resolve_path(source.image_directory_path);
  // Label files that inference wrote must not be taken for the dataset's.
  if (Ledger(beside_images, "inference", "").is_blank()) {
    roots.insert(were_copied ? roots.begin() : roots.end(), beside_images);
  }
  return roots;
}

// Returns the conversion spec from the manifest, with its root set to where the labels are now.
std::optional<spec::Convert> find_labels(const Manifest& manifest, const spec::DataSource& source,
                                         const RecordSet& records) {
  spec::Convert spec = spec::load_recorded_convert(manifest.spec_text, records.manifest_file());
  for (const fs::path& root : possible_roots(manifest, spec, source, records)) {
    std::visit([&](auto& labels) { labels.root_directory_path = root; }, spec.labels);
    if (has_labels(spec)) return spec;
  }
  return std::nullopt;
}

void convert_again(const spec::Convert& spec, const Manifest& manifest, const RecordSet& records) {
  const log::Muting muting(false);  // log on every rank, since any may be the one that converts
  log::info("The labels under {} have changed, so {} is converted again", root_of(spec).string(),
            records.prefix().string());
  const ConvertOptions options{records.prefix(), manifest.validation_fold, /*is_quiet=*/true};
  const LabelStamp stamp = stamp_labels(spec);
  LabelDiagnostics diagnostics;
  Annotations annotations = read_for_conversion(spec, options, diagnostics);
  try {
    write_records(annotations, stamp, diagnostics, spec, options);
  } catch (const Error& failure) {
    throw InputError("the labels have changed, and their records cannot be renewed: {}",
                     failure.what());
  }
}

// Reconverts the records if their labels have changed. Returns the manifest, if one matches them.
std::optional<Manifest> refresh(const spec::DataSource& source, const RecordSet& records) {
  if (!fs::exists(records.manifest_file())) return std::nullopt;
  const FileLock lock = records.lock();
  std::optional<Manifest> manifest = records.read_manifest();
  if (!manifest || !matches_shards(*manifest, source, records)) return std::nullopt;
  const std::optional<spec::Convert> spec = find_labels(*manifest, source, records);
  if (spec && labels_differ(*spec, manifest->labels)) convert_again(*spec, *manifest, records);
  return manifest;
}

}  // namespace

std::vector<SourceFile> find_fresh_records(const spec::DataSource& source) {
  std::map<RecordSet, std::optional<std::set<std::string>>> optional_classes;
  for (const RecordSet& records : record_sets_of(source)) {
    if (std::optional<Manifest> manifest = refresh(source, records)) {
      optional_classes[records] = std::move(manifest->optional_classes);
    }
    require_whole_folds(source, records);
  }
  std::vector<SourceFile> files;
  for (const fs::path& path : expand_pattern(source.tfrecords_path)) {
    files.push_back({path, optional_classes[RecordSet::of_shard(path)]});
  }
  return files;
}

void mark_trained(const spec::Dataset& dataset) {
  for (const spec::DataSource& source : dataset.sources) {
    for (const RecordSet& records : record_sets_of(source)) records.mark_trained(true);
  }
}

}  // namespace dnv2::data
