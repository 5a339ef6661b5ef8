#include "report/progress_bar.h"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <initializer_list>

#include "base/log.h"

namespace dnv2::report {
namespace {

constexpr std::chrono::milliseconds kRedrawInterval(100);
constexpr Seconds kProgressLinePeriod{5};
constexpr int kShortestBar = 5;
constexpr int kLongestBar = 30;

// Returns the terminal's width. It is not cached, since the window can be resized.
int terminal_columns() {
  winsize window{};
  return ioctl(STDOUT_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col > 0 ? window.ws_col : 80;
}

std::string format_bar(double fraction, int length) {
  const int filled = fraction > 0 ? static_cast<int>(std::min(fraction, 1.0) * length) : 0;
  return fmt::format(" [{:.<{}}]", std::string(filled, '='), length);
}

std::string format_time_left(Seconds time_left) {
  return fmt::format("  {} left", format_whole_seconds(time_left));
}

std::string fit_line(const std::string& title, double fraction,
                     std::initializer_list<std::string> fields, int width) {
  std::string figures;
  for (const std::string& field : fields) {
    if (std::ssize(title) + std::ssize(figures) + std::ssize(field) > width) {
      return (title + figures).substr(0, std::max(width, 0));
    }
    figures += field;
  }
  const int room =
      width - static_cast<int>(title.size() + figures.size() + format_bar(0, 0).size());
  if (room < kShortestBar) return title + figures;
  return title + format_bar(fraction, std::min(room, kLongestBar)) + figures;
}

}  // namespace

std::string format_progress(const Progress& progress, int width) {
  return fit_line(fmt::format("Epoch {}/{}", progress.epoch, progress.max_epoch),
                  progress.epoch_fraction,
                  {fmt::format("  loss {:.5f}", progress.loss),
                   fmt::format("  {:.1f} images/s", progress.images_per_second),
                   format_time_left(progress.time_left)},
                  width);
}

std::string format_image_progress(const ImageProgress& progress, int width) {
  const auto& [done, total, elapsed] = progress;
  // A video's length is only an estimate, or unknown.
  if (done > total) return fit_line(fmt::format("Image {}", done), 1, {}, width);
  const std::string title = fmt::format("Image {}/{}", done, total);
  if (done == 0) return fit_line(title, 0, {}, width);
  const Seconds each = elapsed / done;
  return fit_line(
      title, static_cast<double>(done) / total,
      {fmt::format("  {:.1f} images/s", 1 / each.count()), format_time_left(each * (total - done))},
      width);
}

ProgressBar::ProgressBar() : is_shown_(log::is_terminal()) {}

ProgressBar::~ProgressBar() {
  if (is_shown_) log::pin_line("");
}

void ProgressBar::update(const Progress& progress) {
  if (const int width = width_if_due()) log::pin_line(format_progress(progress, width));
}

void ProgressBar::update_images(const ImageProgress& progress) {
  if (const int width = width_if_due()) log::pin_line(format_image_progress(progress, width));
}

void ImageCounter::set_done(std::size_t done) {
  bar_.update_images({done, total_, since_start_.elapsed()});
  if (log::is_terminal() || since_line_.elapsed() < kProgressLinePeriod) return;
  since_line_.lap();
  log::info("{} {} of {} {}", verb_, done, done > total_ ? "the" : fmt::to_string(total_), noun_);
}

int ProgressBar::width_if_due() {
  const auto now = std::chrono::steady_clock::now();
  if (!is_shown_ || now < next_redraw_) return 0;
  next_redraw_ = now + kRedrawInterval;
  // Some terminals wrap as soon as the last column is written.
  return terminal_columns() - 1;
}

}  // namespace dnv2::report
