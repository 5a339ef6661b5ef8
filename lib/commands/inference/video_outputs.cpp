#include "commands/inference/video_outputs.h"

#include <cmath>
#include <set>

#include "base/error.h"
#include "base/json.h"
#include "base/log.h"
#include "image/media_search.h"

namespace dnv2::inference {
namespace {

// Returns the file of detections, and then any annotated video.
std::vector<std::filesystem::path> files_for(const Plan& plan, const image::VideoFile& video) {
  std::filesystem::path name = plan.name_of(video.path);
  std::vector files = {plan.results_folder / "labels" / name.replace_extension(".jsonl")};
  if (plan.spec.writes_overlays)
    files.push_back(plan.results_folder / image::kAnnotatedVideos / name.replace_extension(".mp4"));
  return files;
}

}  // namespace

void VideoOutputs::require_room(const Plan& plan, const Ledger& ledger) {
  std::set<std::filesystem::path> taken;
  for (const image::VideoFile& video : plan.videos) {
    for (const std::filesystem::path& file : files_for(plan, video)) {
      std::error_code absent;
      if (!taken.insert(file).second || equivalent(file, video.path, absent)) {
        throw InputError(
            Location{video.path},
            "{} is an input, or another video's output too; rename one, or give -r another folder",
            file.string());
      }
      ledger.require(file);
    }
  }
}

VideoOutputs::VideoOutputs(const Plan& plan, const image::VideoFile& video, Ledger& ledger)
    : plan_(plan), video_(video), ledger_(ledger) {
  for (const std::filesystem::path& file : files_for(plan, video))
    files_.emplace_back(file, "", Durability::kCached);
  lines_.open(files_.front().temporary());
  if (plan.spec.writes_overlays) writer_.emplace(files_.back().temporary(), video);
}

void VideoOutputs::add(const image::RgbImage& picture, const Objects& objects) {
  const Json line = {{"frame", frames_},
                     {"time", std::round(1000 * frames_ / video_.frames_per_second) / 1000},
                     {"objects", objects_as_json(plan_.spec, objects)}};
  lines_ << json_text(line) << '\n';
  if (writer_) writer_->add(picture);
  ++frames_;
}

void VideoOutputs::finish() {
  if (frames_ == 0) return;
  lines_.close();
  if (!lines_) throw Error("{}: cannot write; is the disk full?", files_.front().path().string());
  if (writer_) writer_->finish();
  ledger_.commit(files_);
  log::info("The detections by frame are in {}", files_.front().path().string());
  if (writer_) log::info("The annotated video is {}", files_.back().path().string());
}

}  // namespace dnv2::inference
