// Collects the mistakes in a user's files, so that one run reports all of them.
#pragma once

#include <functional>
#include <string>
#include <vector>

namespace dnv2 {

struct Location {
  std::string file;
  int line = 0;    // from 1; 0 means the whole file
  int column = 0;  // from 1; 0 means the whole line

  // "train.txt:31:5", without the parts that are 0.
  std::string text() const;
};

struct Diagnostic {
  Location where;
  std::string message;

  std::string text() const;
};

// Not thread-safe.
class Diagnostics {
 public:
  void error(Location where, std::string message);
  void warning(Location where, std::string message);
  // Runs `read`. An InputError from it, which may name the file, is kept as an error.
  void attempt(const Location& where, const std::function<void()>& read);

  const std::vector<Diagnostic>& errors() const { return errors_; }
  const std::vector<Diagnostic>& warnings() const { return warnings_; }

  // Logs the warnings, then throws an InputError that lists the errors, if there are any.
  // Both come in order of file and line, and a very long list ends with a count of the rest.
  void report();

 private:
  std::vector<Diagnostic> errors_;
  std::vector<Diagnostic> warnings_;
};

}  // namespace dnv2
