// What inference writes for a video: a copy with the boxes drawn, and a line of JSON for each
// frame.
#pragma once

#include <fstream>
#include <optional>
#include <vector>

#include "base/ledger.h"
#include "commands/inference/inference.h"

namespace dnv2::inference {

class VideoOutputs {
 public:
  // Throws InputError if any video's outputs would replace a file that may not be, or each other.
  static void require_room(const Plan& plan, const Ledger& ledger);

  // The arguments must outlive it.
  VideoOutputs(const Plan& plan, const image::VideoFile& video, Ledger& ledger);

  // `picture` has the objects drawn on it already.
  void add(const image::RgbImage& picture, const Objects& objects);
  std::int64_t frames() const { return frames_; }

  // Gives the files their names, unless they have no frame. Until then they are hidden.
  void finish();

 private:
  const Plan& plan_;
  const image::VideoFile& video_;
  Ledger& ledger_;
  std::vector<StagedFile> files_;
  std::ofstream lines_;
  std::optional<image::VideoWriter> writer_;
  std::int64_t frames_ = 0;
};

}  // namespace dnv2::inference
