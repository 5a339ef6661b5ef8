// What inference writes for each image: a KITTI label file, and a copy with the boxes drawn on it.
#pragma once

#include <atomic>
#include <filesystem>
#include <span>
#include <string>

#include "base/ledger.h"
#include "detect/boxes/decoder.h"
#include "image/image_files.h"
#include "spec/inference.h"

namespace dnv2::inference {

// Returns a KITTI label line for each object, with its confidence as the 16th field.
std::string format_labels(const spec::Inference& spec, std::span<const detect::Detection> objects);

class Outputs {
 public:
  // `spec` must outlive it. Throws InputError if writing for these images would replace a file that
  // inference did not write, or if two of them would share a label file.
  Outputs(const spec::Inference& spec, const std::filesystem::path& results_folder,
          std::span<const image::ImageFile> images);

  // Writes an image's files. The boxes are in pixels of `image`. Keeps any file that was edited
  // since inference wrote it. Thread-safe.
  void write(const image::ImageFile& image, std::span<const detect::Detection> objects);

  // Logs where the files are.
  void describe() const;

 private:
  void refuse_foreign(const std::filesystem::path& file) const;
  // Returns whether `file` was edited since inference wrote it, and if so counts it.
  bool is_edited(const std::filesystem::path& file);
  std::filesystem::path label_file(const image::ImageFile& image) const;
  std::filesystem::path overlay_file(const image::ImageFile& image) const;

  const spec::Inference& spec_;
  std::filesystem::path labels_;
  std::filesystem::path overlays_;
  Ledger ledger_;
  std::atomic<std::int64_t> edited_files_ = 0;
};

}  // namespace dnv2::inference
