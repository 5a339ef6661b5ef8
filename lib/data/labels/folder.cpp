#include "data/labels/folder.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <iterator>
#include <map>
#include <set>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "base/paths.h"
#include "data/labels/file_names.h"
#include "data/labels/image_lists.h"
#include "data/labels/label_text.h"
#include "data/labels/part_pairs.h"
#include "data/labels/random_split.h"
#include "data/labels/scenes.h"
#include "data/labels/yolo.h"
#include "spec/experiment.h"

namespace dnv2::data {
namespace {

namespace fs = std::filesystem;
using Frames = std::vector<AnnotatedFrame>;

// Links are resolved, since a ".." after one cannot be removed from the text alone.
fs::path resolved_root(const spec::Folder& folder) {
  return without_dots(
      fs::weakly_canonical(fs::current_path() / resolve_path(folder.root_directory_path)));
}

class FolderReader {
 public:
  FolderReader(const spec::Folder& folder, const spec::Source& source,
               LabelDiagnostics& diagnostics)
      : folder_(folder),
        format_(label_format(folder.format)),
        source_(source),
        diagnostics_(diagnostics),
        root_(resolved_root(folder)),
        pairer_(root_, format_, diagnostics) {}

  Annotations read(const Progress& progress) && {
    find_listed_folders();
    pair_parts(folder_.train, "train", kTrainingFold);
    pair_parts(folder_.validation, "validation", kValidationFold);
    listed_pairs_.clear();
    leave_out_unused_labels();
    std::size_t done = 0;
    for (Part& part : parts_) {
      for (ImagePair& pair : std::exchange(part.pairs, {})) {
        diagnostics_.attempt({pair.image}, [&] { read_frame(part, pair); });
        progress(++done, image_count_);
      }
    }
    declare_classes();
    split_by_lists();
    if (folder_.val_split > 0 && diagnostics_.errors().empty()) {
      find_scenes(annotations_, root_, progress);
      hold_out_at_random(annotations_, folder_.val_split, folder_.random_seed);
    }
    return std::move(annotations_);
  }

 private:
  struct Part {
    int fold = 0;
    fs::path labels;
    Unlabelled unlabelled{};
    const ClassList* classes = nullptr;
    std::vector<ImagePair> pairs;
  };

  fs::path under_root(const std::string& path) const { return without_dots(root_ / path); }

  // Several parts may share one label file, each with its own folder of images.
  void find_listed_folders() {
    for (const auto* parts : {&folder_.train, &folder_.validation}) {
      for (const spec::FolderPart& part : *parts) {
        if (std::error_code ignored;
            !format_.has_file_per_image() && fs::exists(under_root(part.images), ignored))
          listed_folders_[under_root(part.labels)].insert(under_root(part.images));
      }
    }
  }

  PairsByFolder& listed_pairs(const fs::path& file) {
    const auto [pairs, is_new] = listed_pairs_.try_emplace(file);
    if (is_new) pairs->second = pairer_.pair_entries(listed_folders_[file], file, read_list(file));
    return pairs->second;
  }

  void pair_parts(const std::vector<spec::FolderPart>& parts, std::string_view field, int fold) {
    for (std::size_t i = 0; i < parts.size(); ++i) {
      const fs::path images = under_root(parts[i].images);
      const fs::path labels = parts[i].labels.empty() ? "" : under_root(parts[i].labels);
      Part part{fold, labels,
                parts[i].unlabelled_is_empty ? Unlabelled::kBackground : format_.unlabelled,
                &classes_of(parts[i])};
      diagnostics_.attempt(source_.locate(fmt::format("folder_config.{}[{}]", field, i)), [&] {
        for (const fs::path& path : {images, labels}) {
          if (std::error_code ignored; path.empty() || fs::exists(path, ignored)) continue;
          throw InputError("there is no {}; {}", path.string(), describe_folder(path));
        }
        part.pairs = format_.has_file_per_image() || labels.empty()
                         ? pairer_.pair_files(images, labels)
                         : listed_pairs(labels)[images];
      });
      for (const ImagePair& pair : part.pairs) {
        if (!pair.is_labelled()) continue;
        const auto [chosen, is_first] = chosen_labels_.emplace(pair.image, labels);
        if (fold == kValidationFold) chosen->second = labels;
      }
      image_count_ += part.pairs.size();
      parts_.push_back(std::move(part));
    }
  }

  // Returns the list of a part's classes, reading each file once.
  const ClassList& classes_of(const spec::FolderPart& part) {
    const std::string& file =
        part.class_names_file.empty() ? folder_.class_names_file : part.class_names_file;
    const auto [list, is_new] = class_lists_.try_emplace(file);
    if (!is_new || !format_.has_file_per_image()) return list->second;
    if (file.empty()) {
      if (format_.numbers_classes && !part.labels.empty())
        diagnostics_.warn_once(
            {root_},
            "no data.yaml or classes.txt names the classes, so they are class_0, class_1, ...");
      return list->second;
    }
    list->second = read_yolo_description(root_ / file);
    auto& [path, names] = declared_.emplace_back(root_ / file, std::vector<std::string>());
    for (const auto& [number, name] : list->second.names) names.push_back(name);
    return list->second;
  }

  Frames read_list(const fs::path& file) {
    LabelList list;
    const std::size_t earlier_errors = diagnostics_.errors().size();
    diagnostics_.attempt({file}, [&] { list = format_.read_all(file, diagnostics_); });
    if (list.frames.empty() && diagnostics_.errors().size() == earlier_errors) {
      diagnostics_.error({file},
                         fmt::format("it lists no labelled image in the {} format", format_.name));
    }
    declared_.emplace_back(file, std::move(list.classes));
    annotations_.category_ids.merge(list.category_ids);
    return std::move(list.frames);
  }

  void leave_out(const std::string& file, const std::string& reason) {
    diagnostics_.repeated_warning(reason, {{file}, "left out, since " + reason});
    annotations_.left_out.emplace(fs::path(file).lexically_relative(root_), reason);
  }

  void leave_out_unused_labels() {
    for (const std::string& file : pairer_.unused_label_files()) {
      leave_out(file, "no image has its name");
      if (!std::ranges::all_of(loose_name(file), absl::ascii_isascii)) unused_foreign_name_ = file;
    }
  }

  // Returns whether a label file of another format, beside the image or its labels, has objects.
  static bool has_other_labels(const Part& part, const fs::path& image) {
    return std::ranges::any_of(label_formats(), [&](const LabelFormat& format) {
      const std::string name = image.stem().string() + std::string(format.extension);
      return try_label_file(format, image.parent_path() / name) ||
             (!part.labels.empty() && try_label_file(format, part.labels / name));
    });
  }

  void read_frame(const Part& part, ImagePair& pair) {
    // A file such as all.json also lists the images that val.json holds out.
    if (pair.is_labelled() && chosen_labels_.at(pair.image) != part.labels) {
      return diagnostics_.warn_once({pair.image},
                                    "it has labels in several places; those in {} count",
                                    chosen_labels_.at(pair.image));
    }
    if (!pair.is_labelled()) {
      // Several parts may share a folder of images, each with labels for some of them.
      if (!chosen_labels_.emplace(pair.image, "").second) return;
      refuse_respelt_name(pair.image);
      if (part.unlabelled == Unlabelled::kLeftOut)
        return leave_out(pair.image, "it has no label file");
      if (part.unlabelled == Unlabelled::kBackground && has_other_labels(part, pair.image))
        return leave_out(pair.image, "its labels are in another format");
      if (part.unlabelled == Unlabelled::kError) {
        throw InputError(
            "there is no label file {}; an empty one marks an image without objects, as does "
            "unlabelled_is_empty in folder_config",
            (part.labels / fs::path(pair.image).stem()).string() + std::string(format_.extension));
      }
      if (!part.labels.empty())
        diagnostics_.warn_once({pair.image},
                               "it has no label file, so it counts as an image without objects");
    }
    const image::ImageInfo info = image::read_image_info(pair.image);
    AnnotatedFrame labels = std::move(pair.entry).value_or(AnnotatedFrame());
    if (!pair.label_file.empty()) {
      diagnostics_.attempt({pair.label_file}, [&] {
        labels = format_.read({pair.image, pair.label_file, info, *part.classes}, diagnostics_);
      });
    }
    move_onto_stored_pixels(labels, pair.image, info);

    const fs::path name = fs::path(pair.image).lexically_relative(root_);
    if (!seen_.insert(name).second) {
      diagnostics_.warn_once({pair.image},
                             "it is in the dataset twice; if it both trains and validates, the AP "
                             "will flatter the model");
    }
    for (const Object& object : labels.objects) used_spellings_.insert(object.spelling);
    annotations_.folds[part.fold].frames.push_back(
        {.id = name.parent_path() / name.stem(),
         .size = info.size,
         .objects = std::move(labels.objects),
         .extension = name.extension().string().substr(1),
         .orientation = info.orientation});
  }

  // Systems encode accented letters in different ways, so two names may look alike and not match.
  void refuse_respelt_name(const fs::path& image) const {
    if (unused_foreign_name_.empty() ||
        std::ranges::all_of(image.filename().string(), absl::ascii_isascii))
      return;
    throw InputError(
        "it has no label file, and {} has no image. If one name is the other in another encoding, "
        "rename it; otherwise remove that file",
        unused_foreign_name_);
  }

  // Maps boxes to the image's stored orientation. Labelling programs apply the EXIF orientation, so
  // boxes are assumed to be on the upright image, unless the size in the labels rules that out.
  void move_onto_stored_pixels(AnnotatedFrame& labels, const fs::path& image,
                               const image::ImageInfo& info) {
    const Size upright = info.upright_size();
    if (labels.size != upright && labels.size.area() > 0) {
      if (labels.size == info.size) return;
      diagnostics_.warn_once(
          {image},
          "it is {}x{}, but its labels say {}x{}; was the image resized without its labels?",
          upright.width, upright.height, labels.size.width, labels.size.height);
    }
    for (Object& object : labels.objects) object.box = info.to_stored(object.box);
  }

  // Lists the declared classes that are in use. Where classes are numbered, an unused one stays if
  // a later one is in use, so that the numbers hold.
  void declare_classes() {
    if (format_.numbers_classes && declared_.empty()) declare_nameless_classes();
    std::set<std::string> listed;
    for (auto& [file, names] : declared_) {
      const auto is_unused = [&](const std::string& name) {
        return !used_spellings_.contains(name);
      };
      if (!format_.numbers_classes) std::erase_if(names, is_unused);
      while (!names.empty() && is_unused(names.back())) names.pop_back();
      std::map<std::string, std::string> spelling_of;
      for (const std::string& name : names) {
        const std::string& first =
            spelling_of.emplace(spec::name_in_records(name), name).first->second;
        if (first != name && !is_unused(first) && !is_unused(name)) {
          diagnostics_.error({file},
                             fmt::format("the classes {:?} and {:?} differ only in letter case or "
                                         "spaces, which specs and records ignore; rename one",
                                         first, name));
        }
        if (listed.insert(spec::name_in_records(name)).second) annotations_.classes.push_back(name);
      }
    }
  }

  // Declares class_0, class_1 and so on, for labels whose numbers have no names.
  void declare_nameless_classes() {
    constexpr int kMostNumbered = 1000;  // any higher numbers are only sorted by name
    auto& [file, names] = declared_.emplace_back();
    for (int number = 0; number < kMostNumbered; ++number)
      names.push_back(fmt::format("class_{}", number));
  }

  void split_by_lists() {
    const auto take = [&](Frames& frames, const std::vector<std::string>& lists) {
      return take_listed(frames, root_, lists, diagnostics_);
    };
    Frames& training = annotations_.folds[kTrainingFold].frames;
    std::ranges::move(take(training, folder_.validation_lists),
                      std::back_inserter(annotations_.folds[kValidationFold].frames));
    for (const AnnotatedFrame& frame : take(training, folder_.test_lists))
      annotations_.left_out.emplace(image_name(frame), "the test set, which is kept for you");
    if (folder_.train_lists.empty()) return;
    Frames listed = take(training, folder_.train_lists);
    for (const AnnotatedFrame& frame : std::exchange(training, std::move(listed))) {
      annotations_.left_out.emplace(image_name(frame), "neither set's list names it");
    }
  }

  const spec::Folder& folder_;
  const LabelFormat& format_;
  const spec::Source& source_;
  LabelDiagnostics& diagnostics_;
  fs::path root_;
  PartPairer pairer_;
  std::vector<Part> parts_;
  std::map<fs::path, std::set<fs::path>>
      listed_folders_;                              // by the label file that lists their images
  std::map<fs::path, PairsByFolder> listed_pairs_;  // by the same
  // Where each image takes its labels from: the validation set, or else the first part that has
  // any.
  std::unordered_map<std::string, std::string> chosen_labels_;
  std::size_t image_count_ = 0;
  std::unordered_set<std::string> seen_;  // images that have been read
  std::string unused_foreign_name_;       // a label file without an image, whose name is not ASCII
  std::map<std::string, ClassList> class_lists_;                         // by the file's path
  std::vector<std::pair<fs::path, std::vector<std::string>>> declared_;  // each file's classes
  std::set<std::string> used_spellings_;
  Annotations annotations_{.folds = std::vector<Fold>(2), .declared_fold_count = 2};
};

}  // namespace

Annotations read_folder(const spec::Folder& folder, const spec::Source& source,
                        LabelDiagnostics& diagnostics, const Progress& progress) {
  return FolderReader(folder, source, diagnostics).read(progress);
}

}  // namespace dnv2::data
