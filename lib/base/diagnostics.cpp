#include "base/diagnostics.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <tuple>
#include <utility>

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
    lines.push_back(fmt::format("{}: {}", diagnostic.where.text(), diagnostic.message));
  }
  return lines;
}

}  // namespace

std::string Location::text() const {
  if (line == 0) return file;
  if (column == 0) return fmt::format("{}:{}", file, line);
  return fmt::format("{}:{}:{}", file, line, column);
}

void Diagnostics::error(Location where, std::string message) {
  errors_.push_back({std::move(where), std::move(message)});
}

void Diagnostics::warning(Location where, std::string message) {
  warnings_.push_back({std::move(where), std::move(message)});
}

void Diagnostics::repeated_warning(const std::string& kind, Diagnostic warning) {
  auto& [first, count] = repeats_[kind];
  const bool is_earlier =
      warning.where.file == first.where.file && warning.where.line < first.where.line;
  if (++count == 1 || is_earlier) first = std::move(warning);
}

void Diagnostics::attempt(const Location& where, const std::function<void()>& read) {
  try {
    read();
  } catch (const InputError& failure) {
    if (failure.where().file == where.file) {
      error(failure.where().line > 0 ? failure.where() : where, failure.reason());
    } else {
      error(where, failure.what());
    }
  }
}

void Diagnostics::attempt(const std::function<void()>& step) {
  try {
    step();
  } catch (const InputError& failure) {
    if (std::ranges::count(failed_steps_, failure.what()) == 0) {
      failed_steps_.emplace_back(failure.what());
    }
  }
}

void Diagnostics::report() {
  for (auto& [kind, repeated] : std::exchange(repeats_, {})) {
    auto& [first, count] = repeated;
    if (count > 1) first.message += fmt::format(" (and {} more like it)", count - 1);
    warnings_.push_back(std::move(first));
  }
  for (const std::string& line : lines_in_order(std::exchange(warnings_, {})))
    log::warning("{}", line);

  std::vector<std::string> paragraphs = failed_steps_;
  if (!errors_.empty()) {
    const std::string heading =
        errors_.size() > 1 ? fmt::format("{} mistakes:\n", errors_.size()) : "";
    paragraphs.push_back(fmt::format("{}{}", heading, fmt::join(lines_in_order(errors_), "\n")));
  }
  if (!paragraphs.empty()) throw InputError("{}", fmt::join(paragraphs, "\n\n"));
}

}  // namespace dnv2
