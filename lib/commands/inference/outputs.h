// What inference writes for images: labels, copies with the boxes drawn on them and, with --format,
// the rest of a dataset.
#pragma once

#include <atomic>
#include <filesystem>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "base/ledger.h"
#include "commands/inference/inference.h"

namespace dnv2::inference {

// No function replaces a file that was edited since inference wrote it.
class Outputs {
 public:
  // The plan and the ledger must outlive it. Throws InputError if writing would replace a file that
  // inference did not write, or if two images would share a label file.
  Outputs(const Plan& plan, Ledger& ledger);

  // Writes the lists of classes, so that a run that is stopped leaves a whole dataset.
  void start();

  // Writes an image's files. The boxes are in pixels of `image`. Thread-safe.
  void write(const image::ImageFile& image, const Objects& objects);

  // Writes the files that are about all the images, and logs where everything is.
  void finish(std::span<const Objects> by_image);

 private:
  // These return an empty path for a file that is not written.
  std::filesystem::path label_file(const image::ImageFile& image) const;
  std::filesystem::path overlay_file(const image::ImageFile& image) const;
  std::filesystem::path copy_file(const image::ImageFile& image) const;
  std::filesystem::path coco_file() const;

  std::string labels_of(const image::ImageFile& image, const Objects& objects) const;
  void refuse_foreign(const std::filesystem::path& file) const;
  void write_unless_edited(const std::filesystem::path& file,
                           const std::function<std::string()>& content);

  const Plan& plan_;
  Ledger& ledger_;
  std::atomic<std::int64_t> edited_files_ = 0;
};

}  // namespace dnv2::inference
