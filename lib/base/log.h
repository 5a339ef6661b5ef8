// The log, on standard output. It has TAO's line format, unless is_brief(). Every function is
// thread-safe.
#pragma once

#include <fmt/format.h>

#include <filesystem>
#include <source_location>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

namespace dnv2::log {

enum class Level { kDebug, kInfo, kWarning, kError };

// A format string, checked at compile time, with the source location of the log call.
template <typename... Args>
struct Format {
  consteval Format(const char* format, std::source_location here = std::source_location::current())
      : text(format), origin(here) {}

  fmt::format_string<Args...> text;
  std::source_location origin;
};

void write(Level level, const std::source_location& origin, std::string_view message);

template <Level kLevel>
struct Writer {
  template <typename... Args>
  void operator()(Format<std::type_identity_t<Args>...> format, Args&&... args) const {
    write(kLevel, format.origin, fmt::format(format.text, std::forward<Args>(args)...));
  }
};

// These objects are called like functions: log::info("Found {} samples in training set", count).
// NOLINTBEGIN(readability-identifier-naming)
inline constexpr Writer<Level::kDebug> debug;
inline constexpr Writer<Level::kInfo> info;
inline constexpr Writer<Level::kWarning> warning;
inline constexpr Writer<Level::kError> error;
// NOLINTEND(readability-identifier-naming)

// Turns debug messages on or off.
void set_verbose(bool verbose);

// Hides all output but warnings and errors, for --quiet.
void set_quiet(bool quiet);

// Hides all output but debug messages and errors, for ranks that would only repeat rank 0's.
void set_muted(bool muted);
bool is_muted();

// Calls set_muted() for the lifetime of this object, and then restores the previous setting.
class Muting {
 public:
  explicit Muting(bool muted);
  ~Muting();
  Muting(const Muting&) = delete;
  Muting& operator=(const Muting&) = delete;

 private:
  bool was_muted_;
};

// Appends the process's standard output and error to a file, until end_redirection().
void redirect_to(const std::filesystem::path& file);
void end_redirection();

// Writes `text` and a newline without the log prefix, for tables and reports.
void print(std::string_view text);

// Whether standard output is a terminal that can redraw a line.
bool is_terminal();

// Whether the log is for a person who watches it: on a terminal, and without -v. Lines then have no
// prefix, and callers leave out what only TAO's scripts need.
bool is_brief();

// Keeps `text` on the terminal's last line, below later log lines. An empty text removes it.
void pin_line(std::string text);

// Diverts the log into a string for the lifetime of this object, for tests.
class Capture {
 public:
  Capture();
  ~Capture();
  Capture(const Capture&) = delete;
  Capture& operator=(const Capture&) = delete;

  std::string text() const;

 private:
  std::string text_;
};

}  // namespace dnv2::log
