#include "spec/findings.h"

#include "base/text.h"

namespace dnv2::spec {
namespace {

// "a[].b" for "a[car].b".
std::string without_subscripts(std::string_view path) {
  std::string result;
  bool inside = false;
  for (const char letter : path) {
    if (letter == ']') inside = false;
    if (!inside) result += letter;
    if (letter == '[') inside = true;
  }
  return result;
}

}  // namespace

std::string_view parent_path(std::string_view path) {
  const std::size_t end = path.rfind(path.ends_with(']') ? '[' : '.');
  return path.substr(0, end == std::string_view::npos ? 0 : end);
}

std::string did_you_mean(std::string_view word, const std::vector<std::string>& candidates) {
  const auto match = closest_match(word, candidates);
  return match ? fmt::format("; did you mean {}?", *match) : "";
}

void Findings::report() {
  for (auto& [kind, warning] : std::exchange(warnings_, {})) {
    if (warning.count > 1) {
      warning.first.message += fmt::format(" (and {} more like it)", warning.count - 1);
    }
    diagnostics_.warning(warning.first.where, warning.first.message);
  }
  diagnostics_.report();
}

Place Place::operator/(std::string_view name) const {
  return {findings_, path_.empty() ? std::string(name) : fmt::format("{}.{}", path_, name)};
}

Place Place::operator[](std::string_view key) const {
  return {findings_, fmt::format("{}[{}]", path_, key)};
}

Place Place::operator[](int index) const { return (*this)[std::to_string(index)]; }

void Place::forget() const {
  auto& fields = findings_->source_.fields;
  fields.erase(path_);
  for (const std::string& prefix : {path_ + '.', path_ + '['}) {
    auto inner = fields.lower_bound(prefix);
    while (inner != fields.end() && inner->first.starts_with(prefix)) inner = fields.erase(inner);
  }
}

bool Place::is_overridden() const {
  const auto& fields = findings_->source_.fields;
  for (auto field = fields.lower_bound(path_);
       field != fields.end() && field->first.starts_with(path_); ++field) {
    const std::string_view rest = std::string_view(field->first).substr(path_.size());
    const bool is_inside = rest.empty() || rest.starts_with('.') || rest.starts_with('[');
    if (is_inside && is_override(field->second)) return true;
  }
  return false;
}

void Place::no_effect(std::string_view reason) const {
  if (is_written() && is_override(location())) {
    error("has no effect: {}", reason);
    mark_faulty();
  } else {
    warning("has no effect: {}", reason);
  }
}

bool Place::is_sound() const {
  for (std::string_view path = path_;; path = parent_path(path)) {
    if (findings_->faulty_paths_.contains(path)) return false;
    if (path.empty()) return true;
  }
}

void Place::reject(const Location& where, std::string_view message) const {
  error_at(where, message);
  mark_faulty();
}

Diagnostic Place::describe(const Location& where, std::string_view message) const {
  // The location of an override already names its field.
  if (path_.empty() || where.file.ends_with(" " + path_)) return {where, std::string(message)};
  return {where, fmt::format("{}: {}", path_, message)};
}

void Place::error_at(const Location& where, std::string_view message) const {
  findings_->diagnostics_.error(where, describe(where, message).message);
}

void Place::add_warning(std::string_view kind, std::string_view message) const {
  if (!is_sound()) return;
  Diagnostic diagnostic = describe(location(), message);
  auto& warning = findings_->warnings_[without_subscripts(path_).append(kind)];
  if (++warning.count == 1 || diagnostic.where.line < warning.first.where.line) {
    warning.first = std::move(diagnostic);
  }
}

}  // namespace dnv2::spec
