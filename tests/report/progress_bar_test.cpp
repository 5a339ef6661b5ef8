#include "report/progress_bar.h"

#include <fcntl.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <limits>
#include <string>

namespace dnv2::report {
namespace {

constexpr Progress kProgress{3, 120, 0.4, 0.0123456F, 87.65, Seconds(3725.9)};

// Returns what `action` writes when standard output is a terminal of this width.
std::string on_terminal(unsigned short columns, const auto& action) {
  const int terminal = posix_openpt(O_RDWR | O_NOCTTY);
  EXPECT_TRUE(terminal >= 0 && grantpt(terminal) == 0 && unlockpt(terminal) == 0);
  const winsize window{.ws_row = 24, .ws_col = columns};
  ioctl(terminal, TIOCSWINSZ, &window);
  setenv("TERM", "xterm", 1);

  std::fflush(stdout);
  const int real_output = dup(STDOUT_FILENO);
  const int screen = open(ptsname(terminal), O_WRONLY | O_NOCTTY);
  dup2(screen, STDOUT_FILENO);
  close(screen);
  action();
  dup2(real_output, STDOUT_FILENO);
  close(real_output);

  std::string shown;
  for (char byte = 0; read(terminal, &byte, 1) == 1;) shown += byte;
  close(terminal);
  return shown;
}

TEST(ImageProgress, ShowsTheRateOnceThereIsOne) {
  EXPECT_EQ(format_image_progress({0, 40, Seconds(0)}, 23), "Image 0/40 [..........]");
  EXPECT_EQ(format_image_progress({10, 40, Seconds(4)}, 50),
            "Image 10/40 [==......]  2.5 images/s  0:00:12 left");
}

TEST(ProgressLine, GivesUpTheBarBeforeTheFigures) {
  EXPECT_EQ(
      format_progress(kProgress, 200),
      "Epoch 3/120 [============..................]  loss 0.01235  87.7 images/s  1:02:05 left");
  EXPECT_EQ(format_progress(kProgress, 67),
            "Epoch 3/120 [====......]  loss 0.01235  87.7 images/s  1:02:05 left");
  EXPECT_EQ(format_progress(kProgress, 60),
            "Epoch 3/120  loss 0.01235  87.7 images/s  1:02:05 left");
  EXPECT_EQ(format_progress(kProgress, 30), "Epoch 3/120  loss 0.01235");
  EXPECT_EQ(format_progress(kProgress, 5), "Epoch");
}

TEST(ProgressLine, IsNeverTooWide) {
  constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
  for (const Progress& progress : {kProgress, Progress{1, 1, kNan, 1e30F, kNan, Seconds(kNan)},
                                   Progress{1, 1, 7, 0, 1e9, Seconds(1e300)}}) {
    for (int width = 0; width < 150; ++width) {
      EXPECT_LE(std::ssize(format_progress(progress, width)), width);
    }
  }
}

TEST(ProgressBar, RedrawsSeldomAndLeavesNothingBehind) {
  const auto start = std::chrono::steady_clock::now();
  const std::string shown = on_terminal(68, [] {
    ProgressBar bar;
    for (int step = 0; step < 50; ++step) bar.update(kProgress);
  });
  const Seconds elapsed = std::chrono::steady_clock::now() - start;

  EXPECT_THAT(shown, testing::EndsWith(format_progress(kProgress, 67) + "\r\x1b[K"));
  EXPECT_LE(std::ranges::count(shown, 'E'), 1 + 10 * elapsed.count());
}

TEST(ProgressBar, DrawsNothingInAFile) {
  testing::internal::CaptureStdout();
  ProgressBar().update(kProgress);
  EXPECT_EQ(testing::internal::GetCapturedStdout(), "");
}

}  // namespace
}  // namespace dnv2::report
