// Tracks where each field of a spec was written, and collects errors and warnings about fields.
#pragma once

#include <fmt/format.h>

#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/diagnostics.h"
#include "spec/source.h"

namespace dnv2::spec {

// Returns "; did you mean X?" if a candidate is close to `word`, else "".
std::string did_you_mean(std::string_view word, const std::vector<std::string>& candidates);

class SpecDiagnostics : public Diagnostics {
 public:
  explicit SpecDiagnostics(std::string file) : source_{.file = std::move(file)} {}

  const Source& source() const { return source_; }

 private:
  friend class FieldRef;

  Source source_;
  std::set<std::string, std::less<>> invalid_paths_;
};

// A field of a spec, present or not: `at / "data_sources"` is a member and `at[0]` an element.
class FieldRef {
 public:
  // Refers to the root of the spec.
  explicit FieldRef(SpecDiagnostics& diagnostics) : diagnostics_(&diagnostics) {}

  FieldRef operator/(std::string_view name) const;
  FieldRef operator[](std::string_view key) const;
  FieldRef operator[](int index) const;

  const std::string& path() const { return path_; }
  Location location() const { return diagnostics_->source_.locate(path_); }

  // Returns whether the spec gives the field, even as 0.
  bool is_written() const { return diagnostics_->source_.fields.contains(path_); }
  // Returns whether --set gave the field, or any field inside it.
  bool is_overridden() const;
  void written_at(const Location& where) const { diagnostics_->source_.fields[path_] = where; }
  // Drops the locations of the field and of all fields inside it, when it is replaced.
  void forget() const;

  // Marks a field whose error was already reported, and whose value is meaningless. Rules then skip
  // it and all fields inside it, so that one mistake gets one message.
  void mark_invalid() const { diagnostics_->invalid_paths_.insert(path_); }
  bool is_valid() const;

  // Reports an error about this field, unless it is already marked invalid.
  template <typename... Args>
  void error(fmt::format_string<Args...> text, Args&&... args) const {
    if (is_valid()) error_at(location(), fmt::format(text, std::forward<Args>(args)...));
  }

  // Reports a warning. Repeats for the same field of other classes are merged, with a count.
  template <typename... Args>
  void warning(fmt::format_string<Args...> text, Args&&... args) const {
    add_warning(fmt::to_string(text.get()), fmt::format(text, std::forward<Args>(args)...));
  }
  // Reports an ignored field: a warning in a file, which may be TAO's, but an error in --set.
  void no_effect(std::string_view reason) const;

  // Reports an error at `where`, even if the field is already marked invalid.
  void error_at(const Location& where, std::string_view message) const;
  // Reports a value that cannot be used, and marks the field invalid.
  void reject(const Location& where, std::string_view message) const;

 private:
  FieldRef(SpecDiagnostics* diagnostics, std::string path)
      : diagnostics_(diagnostics), path_(std::move(path)) {}

  Diagnostic describe(const Location& where, std::string_view message) const;
  void add_warning(std::string_view kind, std::string_view message) const;

  SpecDiagnostics* diagnostics_;
  std::string path_;
};

}  // namespace dnv2::spec
