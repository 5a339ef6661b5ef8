// Exceptions whose messages are for users. A message says where, what was found and what to do.
// Only main() prints them.
#pragma once

#include <fmt/format.h>

#include <stdexcept>
#include <string>
#include <utility>

namespace dnv2 {

// A place in a user's file.
struct Location {
  std::string file;
  int line = 0;    // line number, from 1; 0 means the whole file
  int column = 0;  // column number, from 1; 0 means the whole line

  // Formats the location as "train.txt:31:5", leaving out a line or column that is 0.
  std::string text() const;
};

class Error : public std::runtime_error {
 public:
  template <typename... Args>
  explicit Error(fmt::format_string<Args...> text, Args&&... args)
      : std::runtime_error(fmt::format(text, std::forward<Args>(args)...)) {}
};

// A mistake in a spec, a dataset or a model file. Running the command again cannot help.
class InputError : public Error {
 public:
  using Error::Error;

  // The message is "WHERE: REASON".
  template <typename... Args>
  InputError(Location where, fmt::format_string<Args...> reason, Args&&... args)
      : Error("{}: {}", where.text(), fmt::format(reason, std::forward<Args>(args)...)),
        where_(std::move(where)) {}

  // Returns the error's location, whose `file` is empty if none was given.
  const Location& where() const { return where_; }
  const char* reason() const {
    return what() + (where_.file.empty() ? 0 : where_.text().size() + 2);
  }

 private:
  Location where_;
};

}  // namespace dnv2
