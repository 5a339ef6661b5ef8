#include "data/labels/folder.h"

#include <algorithm>
#include <filesystem>
#include <iterator>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "base/error.h"
#include "base/paths.h"
#include "data/labels/formats.h"
#include "data/labels/holdout.h"
#include "data/labels/yolo.h"
#include "image/image.h"

namespace dnv2::data {
namespace {

namespace fs = std::filesystem;
using Frames = std::vector<AnnotatedFrame>;

void append_frames(Frames& frames, Frames more) {
  std::ranges::move(more, std::back_inserter(frames));
}

class FolderReader {
 public:
  FolderReader(const spec::Folder& folder, const spec::Source& source,
               LabelDiagnostics& diagnostics)
      : folder_(folder),
        format_(label_format(folder.format)),
        source_(source),
        diagnostics_(diagnostics),
        root_(fs::current_path() / resolve_path(folder.root_directory_path)) {}

  Annotations read() && {
    if (format_.numbers_classes) read_class_names();
    Frames training = read_parts(folder_.train, "train");
    Frames validation = read_parts(folder_.validation, "validation");
    warn_about_labels_without_images();
    append_frames(validation,
                  take_listed(training, under_root(folder_.validation_lists), diagnostics_));
    if (!folder_.train_lists.empty()) {
      training = take_listed(training, under_root(folder_.train_lists), diagnostics_);
    }
    append_frames(validation, take_at_random(training, folder_.val_split, folder_.random_seed));

    Annotations annotations{.folds = std::vector<Fold>(2), .declared_fold_count = 2};
    annotations.folds[kValidationFold].frames = std::move(validation);
    annotations.folds[kTrainingFold].frames = std::move(training);
    return annotations;
  }

 private:
  fs::path under_root(const std::string& path) const { return path == "." ? root_ : root_ / path; }

  std::vector<fs::path> under_root(const std::vector<std::string>& names) const {
    std::vector<fs::path> paths;
    paths.reserve(names.size());
    for (const std::string& name : names) paths.push_back(root_ / name);
    return paths;
  }

  void read_class_names() {
    if (!folder_.class_names_file.empty()) {
      classes_ = read_yolo_description(root_ / folder_.class_names_file);
      return;
    }
    diagnostics_.warn_once(
        {root_},
        "no data.yaml or classes.txt names the classes, so they are class_0, class_1, ...");
  }

  Frames read_parts(const std::vector<spec::FolderPart>& parts, std::string_view field) {
    Frames frames;
    for (std::size_t i = 0; i < parts.size(); ++i) {
      const fs::path images = under_root(parts[i].images);
      const fs::path labels = under_root(parts[i].labels);
      diagnostics_.attempt(source_.locate(fmt::format("folder_config.{}[{}]", field, i)), [&] {
        for (const fs::path& path : {images, labels}) {
          if (std::error_code ignored; fs::exists(path, ignored)) continue;
          throw InputError("there is no {}; {}", path.string(), describe_folder(path));
        }
        append_frames(frames, format_.has_file_per_image() ? read_paired_part(images, labels)
                                                           : read_listed_part(images, labels));
      });
    }
    return frames;
  }

  Frames read_listed_part(const fs::path& images, const fs::path& file) {
    Frames frames;
    for (AnnotatedFrame& frame : format_.read_all(file, diagnostics_)) {
      if (frame.size.area() == 0) continue;  // a bad image entry, already reported
      const std::string name = fmt::format("{}.{}", frame.id, frame.extension);
      const std::vector<std::string> endings = path_endings(name);
      const auto found = std::ranges::find_if(endings, [&](const std::string& ending) {
        std::error_code ignored;
        return fs::is_regular_file(images / ending, ignored);
      });
      if (found == endings.end()) {
        diagnostics_.error({file},
                           fmt::format("it lists {:?}, which is not in {}", name, images.string()));
        continue;
      }
      const fs::path image = images / *found;
      diagnostics_.attempt({image}, [&] {
        const image::ImageInfo info = image::read_image_info(image);
        move_onto_stored_pixels(frame, image, info);
        frames.push_back(make_frame(std::move(frame.objects), image, info));
      });
    }
    return frames;
  }

  Frames read_paired_part(const fs::path& images, const fs::path& labels) {
    const std::string extension(format_.extension);
    std::map<std::string, fs::path> label_of_stem;
    for (const fs::path name : list_files(labels)) {
      if (lower_extension(name) != extension) continue;
      label_of_stem.emplace(name.stem(), labels / name);
      // Text files in an image folder may be lists or notes, so they need no matching image.
      if (labels != images && name != "classes.txt") has_image_.emplace(labels / name, false);
    }
    if (label_of_stem.empty()) {
      throw InputError("there is no {} file for its images; {}", extension,
                       describe_folder(labels));
    }
    Frames frames;
    for (const auto& [stem, image] : list_images(images)) {
      const fs::path& label =
          label_of_stem.emplace(stem, labels / (stem + extension)).first->second;
      has_image_[label] = true;
      diagnostics_.attempt({image}, [&] {
        if (auto frame = read_frame(image, label)) frames.push_back(std::move(*frame));
      });
    }
    return frames;
  }

  // Lists a folder's images by stem. Where stems clash, a decodable format beats any other.
  std::map<std::string, fs::path> list_images(const fs::path& folder) {
    const std::vector<std::string> names = list_files(folder);
    std::map<std::string, fs::path> images;
    for (const fs::path name : names) {
      if (!image::has_image_extension(name)) continue;
      const auto [existing, is_new] = images.emplace(name.stem(), folder / name);
      if (is_new) continue;
      diagnostics_.error({folder / name},
                         fmt::format("{} has the same label file; rename or remove one",
                                     existing->second.filename().string()));
    }
    for (const fs::path name : names) {
      if (image::has_any_image_extension(name)) images.emplace(name.stem(), folder / name);
    }
    if (images.empty()) throw InputError("there is no image; {}", describe_folder(folder));
    return images;
  }

  // Reads one image's labels. The format decides what a missing label file means.
  std::optional<AnnotatedFrame> read_frame(const fs::path& image, const fs::path& label) {
    std::error_code ignored;
    const bool has_labels = fs::is_symlink(label, ignored) || fs::exists(label, ignored);
    if (!has_labels && format_.unlabelled == Unlabelled::kLeftOut) {
      diagnostics_.warn_once({image}, "left out, since it has no label file");
      return std::nullopt;
    }
    const image::ImageInfo info = image::read_image_info(image);
    if (!has_labels && format_.unlabelled == Unlabelled::kBackground) {
      diagnostics_.warn_once({image},
                             "it has no label file, so it counts as an image without objects");
      return make_frame({}, image, info);
    }
    AnnotatedFrame labels{.size = info.upright_size()};
    diagnostics_.attempt(
        {label}, [&] { labels = format_.read({image, label, info, classes_}, diagnostics_); });
    move_onto_stored_pixels(labels, image, info);
    return make_frame(std::move(labels.objects), image, info);
  }

  // Maps boxes to the image's stored orientation. Labelling programs apply the EXIF orientation, so
  // boxes are assumed to be on the upright image, unless the size in the labels rules that out.
  void move_onto_stored_pixels(AnnotatedFrame& labels, const fs::path& image,
                               const image::ImageInfo& info) {
    const Size upright = info.upright_size();
    if (labels.size != upright) {
      if (labels.size == info.size) return;
      diagnostics_.warn_once(
          {image},
          "it is {}x{}, but its labels say {}x{}; was the image resized without its labels?",
          upright.width, upright.height, labels.size.width, labels.size.height);
    }
    for (Object& object : labels.objects) object.box = info.to_stored(object.box);
  }

  AnnotatedFrame make_frame(std::vector<Object> objects, const fs::path& image,
                            const image::ImageInfo& info) {
    const fs::path name = image.lexically_relative(root_);
    if (!seen_.insert(name).second) {
      diagnostics_.warn_once(
          {image},
          "it is in the dataset twice; if it both trains and validates, the AP will "
          "flatter the model");
    }
    return {.id = name.parent_path() / name.stem(),
            .size = info.size,
            .objects = std::move(objects),
            .extension = name.string().substr(name.string().rfind('.') + 1),
            .orientation = info.orientation};
  }

  void warn_about_labels_without_images() {
    for (const auto& [label, has_image] : has_image_) {
      if (!has_image) diagnostics_.warn_once({label}, "left out, since no image has its name");
    }
  }

  const spec::Folder& folder_;
  const LabelFormat& format_;
  const spec::Source& source_;
  LabelDiagnostics& diagnostics_;
  fs::path root_;
  YoloDescription classes_;
  // Whether each label file has an image. Several image folders may share one label folder.
  std::map<fs::path, bool> has_image_;
  std::set<fs::path> seen_;
};

}  // namespace

Annotations read_folder(const spec::Folder& folder, const spec::Source& source,
                        LabelDiagnostics& diagnostics) {
  return FolderReader(folder, source, diagnostics).read();
}

}  // namespace dnv2::data
