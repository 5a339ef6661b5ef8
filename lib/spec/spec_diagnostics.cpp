#include "spec/spec_diagnostics.h"

#include "base/text.h"

namespace dnv2::spec {
namespace {

// Empties the subscripts of a path: "a[car].b" becomes "a[].b".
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

// Removes the last step of a path: "a.b[0].c" becomes "a.b[0]", then "a.b", "a" and "".
std::string_view parent_path(std::string_view path) {
  const std::size_t end = path.rfind(path.ends_with(']') ? '[' : '.');
  return path.substr(0, end == std::string_view::npos ? 0 : end);
}

}  // namespace

Location Source::locate(std::string_view path) const {
  for (; !path.empty(); path = parent_path(path)) {
    if (const auto found = fields.find(path); found != fields.end()) return found->second;
  }
  return {.file = file};
}

std::string did_you_mean(std::string_view word, const std::vector<std::string>& candidates) {
  const auto match = closest_match(word, candidates);
  return match ? fmt::format("; did you mean {}?", *match) : "";
}

FieldRef FieldRef::operator/(std::string_view name) const {
  return {diagnostics_, path_.empty() ? std::string(name) : fmt::format("{}.{}", path_, name)};
}

FieldRef FieldRef::operator[](std::string_view key) const {
  return {diagnostics_, fmt::format("{}[{}]", path_, key)};
}

FieldRef FieldRef::operator[](int index) const { return (*this)[std::to_string(index)]; }

void FieldRef::forget() const {
  auto& fields = diagnostics_->source_.fields;
  fields.erase(path_);
  for (const std::string& prefix : {path_ + '.', path_ + '['}) {
    auto inner = fields.lower_bound(prefix);
    while (inner != fields.end() && inner->first.starts_with(prefix)) inner = fields.erase(inner);
  }
}

bool FieldRef::is_overridden() const {
  const auto& fields = diagnostics_->source_.fields;
  for (auto field = fields.lower_bound(path_);
       field != fields.end() && field->first.starts_with(path_); ++field) {
    const std::string_view rest = std::string_view(field->first).substr(path_.size());
    const bool is_inside = rest.empty() || rest.starts_with('.') || rest.starts_with('[');
    if (is_inside && is_override(field->second)) return true;
  }
  return false;
}

void FieldRef::no_effect(std::string_view reason) const {
  if (is_written() && is_override(location())) {
    error("has no effect: {}", reason);
    mark_invalid();
  } else {
    warning("has no effect: {}", reason);
  }
}

bool FieldRef::is_valid() const {
  for (std::string_view path = path_;; path = parent_path(path)) {
    if (diagnostics_->invalid_paths_.contains(path)) return false;
    if (path.empty()) return true;
  }
}

void FieldRef::reject(const Location& where, std::string_view message) const {
  error_at(where, message);
  mark_invalid();
}

Diagnostic FieldRef::describe(const Location& where, std::string_view message) const {
  // Prefix the message with the field's path, unless the location ("--set PATH") already shows it.
  if (path_.empty() || where.file.ends_with(" " + path_)) return {where, std::string(message)};
  return {where, fmt::format("{}: {}", path_, message)};
}

void FieldRef::error_at(const Location& where, std::string_view message) const {
  diagnostics_->error(where, describe(where, message).message);
}

void FieldRef::add_warning(std::string_view kind, std::string_view message) const {
  if (!is_valid()) return;
  diagnostics_->repeated_warning(without_subscripts(path_).append(kind),
                                 describe(location(), message));
}

}  // namespace dnv2::spec
