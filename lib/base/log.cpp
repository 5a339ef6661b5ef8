#include "base/log.h"

#include <fcntl.h>
#include <spdlog/details/log_msg.h>
#include <spdlog/pattern_formatter.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <mutex>

#include "base/files.h"
#include "base/liveness.h"
#include "base/outcome.h"

namespace dnv2::log {
namespace {

constexpr std::array kLevelNames = {"DEBUG", "INFO", "WARNING", "ERROR"};
constexpr std::array kBriefPrefixes = {"", "", "Warning: ", "Error: "};
constexpr std::string_view kEraseLine = "\r\x1b[K";

struct Console {
  std::mutex mutex;
  std::atomic<bool> verbose = false;
  std::atomic<bool> quiet = false;
  std::atomic<bool> muted = false;
  spdlog::pattern_formatter formatter{"%Y-%m-%d %H:%M:%S,%e [TAO Toolkit] [%n] %! %#: %v"};
  std::string pinned_line;
  std::string* capture = nullptr;
  int original_output = -1;  // a copy of stdout's descriptor, saved by redirect_to()

  // Prints whole lines above the pinned line. The caller must hold the mutex.
  void emit(std::string_view lines) const {
    if (capture) {
      capture->append(lines);
      return;
    }
    const std::string text =
        fmt::format("{}{}{}", pinned_line.empty() ? "" : kEraseLine, lines, pinned_line);
    const StallTimerPause pause;  // the write blocks while the user pauses the terminal
    // Write errors are ignored, so that a full disk for the log does not end a training run.
    std::fwrite(text.data(), 1, text.size(), stdout);
    std::fflush(stdout);
  }
};

Console& console() {
  static Console instance;
  return instance;
}

// Returns the module name for a log line: "loop.trainer" for lib/training/loop/trainer.cpp.
std::string module_of(const std::source_location& origin) {
  const std::filesystem::path file = origin.file_name();
  return fmt::format("{}.{}", file.parent_path().filename().string(), file.stem().string());
}

}  // namespace

void write(Level level, const std::source_location& origin, std::string_view message) {
  if (level == Level::kDebug && !console().verbose) return;
  if (console().muted && (level == Level::kInfo || level == Level::kWarning)) return;
  if (console().quiet && level == Level::kInfo) return;
  if (is_brief()) {
    const std::scoped_lock lock(console().mutex);
    return console().emit(
        fmt::format("{}{}\n", kBriefPrefixes.at(static_cast<std::size_t>(level)), message));
  }
  const std::string module = module_of(origin);
  const spdlog::details::log_msg record(
      {origin.file_name(), static_cast<int>(origin.line()), module.c_str()},
      kLevelNames.at(static_cast<std::size_t>(level)), spdlog::level::info, message);

  const std::scoped_lock lock(console().mutex);
  spdlog::memory_buf_t line;
  console().formatter.format(record, line);
  console().emit({line.data(), line.size()});
}

void set_verbose(bool verbose) { console().verbose = verbose; }

void set_quiet(bool quiet) { console().quiet = quiet; }

void set_muted(bool muted) { console().muted = muted; }

bool is_muted() { return console().muted; }

Muting::Muting(bool muted) : was_muted_(console().muted.exchange(muted)) {}

Muting::~Muting() { set_muted(was_muted_); }

void redirect_to(const std::filesystem::path& file) {
  create_folder(file.parent_path());
  append_to_file(file, "");  // throws, with the system's reason, if the log is not writable
  const int descriptor = open(file.c_str(), O_WRONLY | O_APPEND);
  console().original_output = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
  dup2(descriptor, STDOUT_FILENO);
  dup2(descriptor, STDERR_FILENO);
  close(descriptor);
}

void end_redirection() {
  if (console().original_output >= 0) dup2(console().original_output, STDOUT_FILENO);
}

void print(std::string_view text) {
  if (console().muted || console().quiet) return;
  const std::scoped_lock lock(console().mutex);
  console().emit(fmt::format("{}\n", text));
}

bool is_terminal() {
  // mpirun gives ranks a terminal even if its own output is a file. Only our launcher says which.
  if (std::getenv("OMPI_COMM_WORLD_SIZE") && !is_launched()) return false;
  const char* kind = std::getenv("TERM");
  return isatty(STDOUT_FILENO) == 1 && kind && std::string_view(kind) != "dumb";
}

bool is_brief() {
  const std::scoped_lock lock(console().mutex);
  return !console().capture && !console().verbose && is_terminal();
}

void pin_line(std::string text) {
  if (console().quiet) return;
  const std::scoped_lock lock(console().mutex);
  const bool removes = text.empty() && !console().pinned_line.empty();
  console().pinned_line = std::move(text);
  console().emit(removes ? kEraseLine : "");
}

Capture::Capture() {
  const std::scoped_lock lock(console().mutex);
  console().capture = &text_;
}

Capture::~Capture() {
  const std::scoped_lock lock(console().mutex);
  console().capture = nullptr;
}

std::string Capture::text() const {
  const std::scoped_lock lock(console().mutex);
  return text_;
}

}  // namespace dnv2::log
