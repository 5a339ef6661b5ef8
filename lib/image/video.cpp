#include "image/video.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <opencv2/imgproc.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <regex>
#include <utility>
#include <vector>

#include "base/error.h"
#include "base/paths.h"
#include "image/image.h"

namespace dnv2::image {
namespace {

// Returns a command line. `flags` are our own, and split at spaces; FILE among them stands for
// `file`, which is prefixed so that no name is taken for a flag or a network address.
std::vector<std::string> video_command(std::string_view program, const std::string& flags,
                                       const std::filesystem::path& file) {
  const auto found = find_program(program);
  if (!found) {
    throw InputError(
        "videos need the program {}, which is not on PATH; install FFmpeg, as with apt install "
        "ffmpeg",
        program);
  }
  std::vector<std::string> words = {*found, "-v", "error"};
  for (const std::string_view word : absl::StrSplit(flags, ' ')) {
    words.push_back(word == "FILE" ? "file:" + file.string() : std::string(word));
  }
  return words;
}

// Returns the first of ffmpeg's messages, without the address that it starts with.
std::string first_complaint(const Process& program) {
  const std::string messages = program.messages();
  std::string line = messages.substr(0, messages.find('\n'));
  if (line.ends_with('.')) line.pop_back();
  return line.empty() ? "ffmpeg ended without a message"
                      : std::regex_replace(line, std::regex(R"(\[[^\]]* @ 0x\w+\] )"), "");
}

// Reads a number such as "12.5", "30000/1001" or "4:3". Returns 0 for anything else, such as "N/A".
double probed_number(std::string_view text) {
  const std::pair<std::string_view, std::string_view> parts =
      absl::StrSplit(text, absl::ByAnyChar("/:"));
  double number = 0;
  double divisor = 1;
  const bool is_valid = absl::SimpleAtod(parts.first, &number) &&
                        (parts.second.empty() || absl::SimpleAtod(parts.second, &divisor));
  return is_valid && std::abs(number / divisor) < 1e9 ? number / divisor : 0;
}

}  // namespace

bool has_video_extension(const std::filesystem::path& name) {
  constexpr std::array kExtensions = {
      ".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi",  ".mpg", ".mpeg", ".ts",   ".mts",  ".m2ts",
      ".wmv", ".asf", ".flv", ".3gp", ".ogv",  ".h264", ".264", ".h265", ".hevc", ".mjpeg"};
  return std::ranges::count(kExtensions, lower_extension(name)) > 0;
}

VideoFile inspect_video(const std::filesystem::path& path) {
  Process ffprobe(video_command("ffprobe",
                                "-protocol_whitelist file -select_streams V:0 -show_streams "
                                "-show_entries format=duration FILE",
                                path));
  const bool is_readable = ffprobe.finish();
  const std::string report = ffprobe.messages();
  std::map<std::string, double, std::less<>> fields;
  for (const std::string_view line : absl::StrSplit(report, '\n')) {
    const std::pair<std::string, std::string_view> field = absl::StrSplit(line, '=');
    fields[field.first] = probed_number(field.second);
  }
  Size size{static_cast<int>(fields["width"]), static_cast<int>(fields["height"])};
  if (!is_readable) {
    throw InputError(Location{path}, "not a video, or a damaged one: {}. Copy it again",
                     first_complaint(ffprobe));
  }
  if (!is_valid_image_size(size.width, size.height)) {
    throw InputError(Location{path}, "it has no pictures, or they exceed {} megapixels",
                     kMaxImageMegapixels);
  }
  double pixel_aspect = fields["sample_aspect_ratio"] > 0 ? fields["sample_aspect_ratio"] : 1;
  if (std::abs(std::lround(fields["rotation"])) % 180 == 90) {
    std::swap(size.width, size.height);
    pixel_aspect = 1 / pixel_aspect;
  }
  // Either rate can be too high: the mean counts an AVI file's empty frames, and the other counts
  // fields, or follows the shortest gap between frames.
  const auto [lower, higher] = std::minmax(fields["avg_frame_rate"], fields["r_frame_rate"]);
  const double rate = lower > 0 ? lower : higher > 0 ? higher : 25;
  const double frames = fields["duration"] > 0 ? rate * fields["duration"] : fields["nb_frames"];
  return {path, size, pixel_aspect, rate, std::llround(frames)};
}

// With a rate given for its input, ffmpeg ignores timestamps, and with a filter it ignores the
// frames' durations. It then neither repeats nor drops a frame. The flag that says so directly
// differs between its versions.
VideoReader::VideoReader(const VideoFile& video)
    : size_(video.size),
      ffmpeg_(video_command(
                  "ffmpeg",
                  fmt::format("-nostdin -xerror -protocol_whitelist file -r 25 -i FILE -map 0:V:0 "
                              "-vf scale={}:{} -pix_fmt rgb24 -f rawvideo pipe:1",
                              size_.width, size_.height),
                  video.path),
              Process::Pipe::kOutput) {}

std::optional<RgbImage> VideoReader::next() {
  RgbImage frame{size_, std::vector<std::uint8_t>(std::size_t{3} * size_.area())};
  if (!ffmpeg_.read(frame.pixels)) return std::nullopt;
  return frame;
}

// ffmpeg reports some damage, such as a Matroska file that is cut short, and yet succeeds.
std::optional<std::string> VideoReader::finish() {
  if (ffmpeg_.finish() && ffmpeg_.messages().empty()) return std::nullopt;
  return first_complaint(ffmpeg_);
}

// The codec is H.264 if ffmpeg has it, and otherwise MPEG-4. Both need even sides.
VideoWriter::VideoWriter(const std::filesystem::path& path, const VideoFile& like)
    : ffmpeg_(video_command(
                  "ffmpeg",
                  fmt::format("-f rawvideo -pix_fmt yuv420p -s {}x{} -r {} -i pipe:0 -vf setsar={} "
                              "-preset ultrafast -q:v 3 -f mp4 -y FILE",
                              round_up(like.size.width, 2), round_up(like.size.height, 2),
                              like.frames_per_second, like.pixel_aspect),
                  path),
              Process::Pipe::kInput) {}

// Converting here halves the bytes in the pipe, and is quicker than ffmpeg's conversion.
void VideoWriter::add(const RgbImage& frame) {
  const auto [width, height] = frame.size;
  cv::Mat even;
  cv::copyMakeBorder(cv::Mat(frame.pixels).reshape(3, height), even, 0, height % 2, 0, width % 2,
                     cv::BORDER_REPLICATE);
  cv::Mat planes;
  cv::cvtColor(even, planes, cv::COLOR_RGB2YUV_I420);
  if (ffmpeg_.write(std::span<const std::uint8_t>(planes.data, planes.total()))) return;
  throw Error("cannot write the annotated video: {}", first_complaint(ffmpeg_));
}

void VideoWriter::finish() {
  if (!ffmpeg_.finish())
    throw Error("cannot write the annotated video: {}", first_complaint(ffmpeg_));
}

}  // namespace dnv2::image
