// Collects the mistakes in a user's files, so that one run reports all of them.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "base/error.h"

namespace dnv2 {

struct Diagnostic {
  Location where;
  std::string message;
};

// A list of errors and warnings, each with its location. Not thread-safe.
class Diagnostics {
 public:
  void error(Location where, std::string message);
  void warning(Location where, std::string message);
  const std::vector<Diagnostic>& errors() const { return errors_; }

  // Adds a warning. Warnings with the same `kind` are logged once, at the first one's location,
  // with a count.
  void repeated_warning(const std::string& kind, Diagnostic warning);
  // Calls repeated_warning() with the format string as the kind.
  template <typename... Args>
  void warn_once(const Location& where, fmt::format_string<Args...> text, Args&&... args) {
    repeated_warning(fmt::to_string(text.get()),
                     {where, fmt::format(text, std::forward<Args>(args)...)});
  }

  // Runs `read`, and records an InputError from it as an error at `where`.
  void attempt(const Location& where, const std::function<void()>& read);
  // Runs one of several independent steps, and saves any InputError from it for the final report,
  // unless an earlier step failed with the same message.
  void attempt(const std::function<void()>& step);

  // Logs the warnings, then throws an InputError that lists the errors, if there are any. Both are
  // sorted by file and line, and a very long list ends with a count of the rest.
  void report();

 private:
  struct RepeatedWarning {
    Diagnostic first;
    int count = 0;
  };

  std::vector<Diagnostic> errors_;
  std::vector<std::string> failed_steps_;
  std::vector<Diagnostic> warnings_;
  std::map<std::string, RepeatedWarning> repeats_;
};

}  // namespace dnv2
