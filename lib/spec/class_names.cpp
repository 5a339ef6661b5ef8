#include "spec/class_names.h"

#include <absl/strings/ascii.h>
#include <fmt/ranges.h>

#include "base/text.h"
#include "spec/experiment.h"

namespace dnv2::spec {

std::string name_in_records(std::string name) {
  std::erase_if(name, absl::ascii_isspace);
  return ascii_lower(name);
}

bool ClassNames::add(const std::string& name) {
  const bool is_new = indices_.emplace(ascii_lower(name), static_cast<int>(names_.size())).second;
  if (is_new) names_.push_back(name);
  return is_new;
}

void ClassNames::declare(const std::string& name, const FieldRef& at) {
  if (!at.is_valid()) return mark_incomplete();
  if (add(name)) return;
  const std::string& earlier = names_[*index_of(name)];
  at.error("the class {:?} is listed twice{}", name,
           earlier == name ? "" : fmt::format(", once as {:?}; letter case is ignored", earlier));
}

std::optional<int> ClassNames::index_of(std::string_view name) const {
  const auto found = indices_.find(ascii_lower(name));
  if (found == indices_.end()) return std::nullopt;
  return found->second;
}

std::string ClassNames::hint(std::string_view unknown) const {
  std::string guess = did_you_mean(unknown, names_);
  if (!guess.empty() || names_.empty()) return guess;
  return fmt::format("; those are {}", fmt::join(names_, ", "));
}

std::string not_a_target(std::string_view name, const ClassNames& classes) {
  return fmt::format("{:?} is not among the target classes{}", name, classes.hint(name));
}

void check_mapping_keys(const std::map<std::string, std::string>& mapping, const FieldRef& at) {
  std::map<std::string, std::string> spellings;
  for (const auto& [key, target] : mapping) {
    const FieldRef ref = at[key] / "key";
    const std::string lowered = ascii_lower(key);
    const std::string& first = spellings.emplace(lowered, key).first->second;
    if (ascii_lower(mapping.at(first)) != ascii_lower(target)) {
      ref.error("{:?} leads to {:?}, but {:?} to {:?}; letter case is ignored, so remove one", key,
                target, first, mapping.at(first));
    } else if (key != lowered) {
      ref.warning("{:?} is read as {:?}, since records hold lower-case names", key, lowered);
    }
  }
}

}  // namespace dnv2::spec
