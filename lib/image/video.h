// Reads and writes videos through the ffmpeg program, a frame at a time. Linking its libraries
// would double the size of the release.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

#include "base/process.h"
#include "image/image_files.h"

namespace dnv2::image {

bool has_video_extension(const std::filesystem::path& name);

struct VideoFile {
  std::filesystem::path path;
  Size size;                // in pixels, after any rotation
  double pixel_aspect = 1;  // a pixel's width over its height, as players show it
  double frames_per_second = 0;
  std::int64_t frames = 0;  // an estimate, or 0 if the file does not say
};

// Reads a video's header. Throws InputError if it has none, or if ffmpeg is not installed.
VideoFile inspect_video(const std::filesystem::path& path);

class VideoReader {
 public:
  explicit VideoReader(const VideoFile& video);

  // Returns the next frame, or nothing at the end or at the first damaged one.
  std::optional<RgbImage> next();

  // Returns what ffmpeg said of the damage, if it met any. Call it once, after the last frame.
  std::optional<std::string> finish();

 private:
  Size size_;
  Process ffmpeg_;
};

// Writes an MP4 file without sound, whatever the path's extension.
class VideoWriter {
 public:
  VideoWriter(const std::filesystem::path& path, const VideoFile& like);

  // These throw Error if the file cannot be written.
  void add(const RgbImage& frame);
  void finish();

 private:
  Process ffmpeg_;
};

}  // namespace dnv2::image
