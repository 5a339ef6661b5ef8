#include "base/diagnostics.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <tuple>
#include <utility>

#include "base/error.h"
#include "base/log.h"

namespace dnv2 {
namespace {

constexpr std::size_t kMostListed = 100;

std::vector<std::string> lines_in_order(std::vector<Diagnostic> diagnostics) {
  std::ranges::stable_sort(diagnostics, {}, [](const Diagnostic& diagnostic) {
    return std::tie(diagnostic.where.file, diagnostic.where.line);
  });
  std::vector<std::string> lines;
  for (const Diagnostic& diagnostic : diagnostics) {
    if (lines.size() == kMostListed) {
      lines.push_back(fmt::format("... and {} more", diagnostics.size() - kMostListed));
      break;
    }
    lines.push_back(diagnostic.text());
  }
  return lines;
}

}  // namespace

std::string Location::text() const {
  if (line == 0) return file;
  if (column == 0) return fmt::format("{}:{}", file, line);
  return fmt::format("{}:{}:{}", file, line, column);
}

std::string Diagnostic::text() const { return fmt::format("{}: {}", where.text(), message); }

void Diagnostics::error(Location where, std::string message) {
  errors_.push_back({std::move(where), std::move(message)});
}

void Diagnostics::warning(Location where, std::string message) {
  warnings_.push_back({std::move(where), std::move(message)});
}

void Diagnostics::attempt(const Location& where, const std::function<void()>& read) {
  try {
    read();
  } catch (const InputError& failure) {
    std::string message = failure.what();
    if (const std::string place = where.file + ": "; message.starts_with(place)) {
      message.erase(0, place.size());
    }
    error(where, std::move(message));
  }
}

void Diagnostics::report() {
  for (const std::string& line : lines_in_order(std::exchange(warnings_, {}))) {
    log::warning("{}", line);
  }
  if (errors_.empty()) return;
  if (errors_.size() == 1) throw InputError("{}", errors_.front().text());
  throw InputError("{} mistakes:\n{}", errors_.size(), fmt::join(lines_in_order(errors_), "\n"));
}

}  // namespace dnv2
