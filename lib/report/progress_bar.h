// A progress bar on the last line of a terminal.
#pragma once

#include <chrono>
#include <cstddef>
#include <string>

#include "report/text.h"

namespace dnv2::report {

struct Progress {
  int epoch = 1;  // the current epoch, counting from 1
  int max_epoch = 1;
  double epoch_fraction = 0;  // the part of the epoch that is done, shown by the bar
  float loss = 0;
  double images_per_second = 0;
  Seconds time_left{};  // the estimated time until the whole run ends
};

struct ImageProgress {
  std::size_t done = 0;
  std::size_t total = 1;
  Seconds elapsed{};
};

// These format a progress line of at most `width` characters. To make it fit, they shrink the bar,
// then drop it, and then drop fields from the end.
std::string format_progress(const Progress& progress, int width);
std::string format_image_progress(const ImageProgress& progress, int width);

// Shows progress on one line, but only if standard output is a terminal. Not thread-safe.
class ProgressBar {
 public:
  ProgressBar();
  ~ProgressBar();  // erases the bar from the terminal
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;

  // Updates are cheap enough for every step: the line is redrawn at most ten times a second.
  void update(const Progress& progress);
  void update_images(const ImageProgress& progress);

 private:
  // Returns the width to draw at, or 0 if no redraw is due.
  int width_if_due();

  bool is_shown_;
  std::chrono::steady_clock::time_point next_redraw_;
};

// Shows how many images are done: as a bar on a terminal, or else in a log line every few seconds,
// such as "Ran on 5 of 9 images". The words must outlive it.
class ImageCounter {
 public:
  ImageCounter(std::string_view verb, std::size_t total, std::string_view noun)
      : verb_(verb), total_(total), noun_(noun) {}

  void set_done(std::size_t done);

 private:
  std::string_view verb_;
  std::size_t total_;
  std::string_view noun_;
  ProgressBar bar_;
  Stopwatch since_start_;
  Stopwatch since_line_;
};

}  // namespace dnv2::report
