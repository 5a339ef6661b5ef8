#include "data/labels/kitti.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <filesystem>
#include <map>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "base/error.h"
#include "base/log.h"
#include "base/paths.h"
#include "data/labels/json_file.h"
#include "data/labels/kitti_labels.h"
#include "data/labels/python_shuffle.h"
#include "image/image.h"

namespace dnv2::data {
namespace {

namespace fs = std::filesystem;

// File names without their extension.
using Stems = std::vector<std::string>;

class KittiReader {
 public:
  KittiReader(const spec::Kitti& kitti, const spec::Source& source, LabelDiagnostics& diagnostics)
      : kitti_(kitti),
        source_(source),
        diagnostics_(diagnostics),
        root_(fs::current_path() / resolve_path(kitti.root_directory_path)),
        images_(root_ / kitti.image_dir_name),
        labels_(root_ / kitti.label_dir_name) {}

  Annotations read() {
    require_folder(images_, "kitti_config.image_dir_name");
    require_folder(labels_, "kitti_config.label_dir_name");
    diagnostics_.report();
    list_images();

    const bool by_sequence = kitti_.partition_mode == spec::PartitionMode::kSequence;
    Annotations annotations{.declared_fold_count = kitti_.num_partitions};
    for (const Stems& stems : by_sequence ? partition_by_sequence() : partition_by_name()) {
      if (stems.empty()) continue;
      Fold& fold = annotations.folds.emplace_back(Fold{.shard_count = kitti_.num_shards});
      for (const std::string& stem : stems) fold.frames.push_back(read_frame(stem));
    }
    return annotations;
  }

 private:
  void require_folder(const fs::path& folder, std::string_view field) {
    std::error_code ignored;
    if (fs::is_directory(folder, ignored)) return;
    diagnostics_.error(
        source_.locate(field),
        fmt::format("there is no folder {}; {}", folder.string(), describe_folder(folder)));
  }

  // Lists the images with image_extension and, unlike TAO, any others that have a label file.
  void list_images() {
    const std::string& wanted = kitti_.image_extension;
    std::vector<fs::path> others;
    for (const std::string& name : list_folder(images_)) {
      if (name.starts_with("._")) continue;  // skips macOS's metadata files
      if (name.ends_with(wanted)) {
        extension_of_.emplace(name.substr(0, name.size() - wanted.size()), wanted);
      } else if (image::has_any_image_extension(name)) {
        others.emplace_back(name);
      }
    }
    if (extension_of_.empty()) {
      throw InputError(source_.locate("kitti_config.image_extension"),
                       "0 files match image_extension \"{}\"; {}", wanted,
                       describe_folder(images_));
    }
    for (const fs::path& name : others) {
      const bool has_labels = fs::exists(label_path(name.stem()));
      if (has_labels && extension_of_.emplace(name.stem(), name.extension()).second) continue;
      diagnostics_.warn_once({images_ / name},
                             "left out, since image_extension is \"{}\" and it has no label "
                             "file of its own",
                             wanted);
    }
  }

  fs::path label_path(const std::string& stem) const { return labels_ / (stem + ".txt"); }

  // Implements partition_mode "random". As in TAO, the first names in sorted order become the
  // validation fold, and only the order within each fold is random.
  std::vector<Stems> partition_by_name() {
    Stems stems;
    for (const auto& [stem, extension] : extension_of_) stems.push_back(stem);
    // TAO sorts whole names, so "a-1.png" comes before "a.png".
    std::ranges::sort(stems, {},
                      [&](const std::string& stem) { return stem + kitti_.image_extension; });
    const auto boundary =
        stems.begin() + static_cast<std::ptrdiff_t>(kitti_.val_split / 100.0 * stems.size());
    Stems validation(stems.begin(), boundary);
    Stems training(boundary, stems.end());
    for (Stems* fold : {&validation, &training, &validation, &training}) shuffle_(*fold);

    log::info("Num images in\nTrain: {}\tVal: {}", training.size(), validation.size());
    if (validation.empty()) {
      log::info("Skipped validation data...");
      log::warning(
          "val_split leaves no frame for validation, so fold 0 is the training set: train with "
          "validation_data_source, not with validation_fold");
    } else {
      log::info(
          "Validation data in partition 0. Hence, while choosing the validationset during "
          "training choose validation_fold 0.");
    }
    return {validation, training};
  }

  std::vector<std::pair<std::string, Stems>> read_sequences() const {
    const fs::path path = root_ / kitti_.sequence_to_frames_file;
    const auto file = read_json_file<nlohmann::ordered_json>(path);
    const auto is_name = [](const auto& entry) { return entry.is_string(); };
    const auto is_list = [&](const auto& entry) {
      return entry.is_array() && std::ranges::all_of(entry, is_name);
    };
    const auto is_empty = [](const auto& list) { return list.empty(); };
    if (!file.is_object() || !std::ranges::all_of(file, is_list) ||
        std::ranges::all_of(file, is_empty)) {
      throw InputError(R"({}: expected sequences of frames, as in {{"drive": ["0001", "0002"]}})",
                       path.string());
    }
    std::vector<std::pair<std::string, Stems>> sequences;
    for (const auto& [name, stems] : file.items()) sequences.emplace_back(name, stems.get<Stems>());
    return sequences;
  }

  // Assigns whole sequences to folds round-robin, longest first, from the last fold to the first.
  std::vector<Stems> partition_by_sequence() {
    auto sequences = read_sequences();
    std::vector<Stems> folds(std::clamp<std::size_t>(kitti_.num_partitions, 1, sequences.size()));
    if (kitti_.num_partitions > 1) {
      std::ranges::sort(sequences, {}, [](const auto& sequence) {
        return std::tuple(-std::ssize(sequence.second), std::string_view(sequence.first));
      });
    }
    for (std::size_t i = 0; i < sequences.size(); ++i) {
      Stems& fold = folds[folds.size() - 1 - i % folds.size()];
      fold.insert(fold.end(), sequences[i].second.begin(), sequences[i].second.end());
    }
    for (Stems& fold : folds) shuffle_(fold);
    return folds;
  }

  AnnotatedFrame read_frame(const std::string& stem) {
    const std::string& extension =
        extension_of_.emplace(stem, kitti_.image_extension).first->second;
    const fs::path image = images_ / (stem + extension);
    std::optional<image::ImageInfo> info;
    diagnostics_.attempt({image}, [&] { info = image::read_image_info(image); });
    if (info && info->is_turned()) {
      diagnostics_.warn_once(
          {image},
          "viewers turn this image by its EXIF orientation, but kitti_config reads its "
          "boxes in the pixels as stored, as TAO does; if they were drawn on the turned "
          "picture, use folder_config");
    }
    return {.id = fs::path(kitti_.image_dir_name) / stem,
            .size = info ? info->size : Size{},
            .objects = read_kitti_frame(image, info ? std::optional(info->size) : std::nullopt,
                                        label_path(stem), diagnostics_),
            .extension = extension == kitti_.image_extension ? "" : extension.substr(1),
            .orientation = info ? info->orientation : 1};
  }

  const spec::Kitti& kitti_;
  const spec::Source& source_;
  LabelDiagnostics& diagnostics_;
  fs::path root_;
  fs::path images_;
  fs::path labels_;
  std::map<std::string, std::string> extension_of_;  // each stem's image extension, with the dot
  PythonShuffle shuffle_;
};

}  // namespace

Annotations read_kitti(const spec::Kitti& kitti, const spec::Source& source,
                       LabelDiagnostics& diagnostics) {
  return KittiReader(kitti, source, diagnostics).read();
}

}  // namespace dnv2::data
