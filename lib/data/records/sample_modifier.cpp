#include "data/records/sample_modifier.h"

#include <algorithm>
#include <map>
#include <string>

#include "base/text.h"

namespace dnv2::data {
namespace {

template <typename Value>
Value value_or(const std::map<std::string, Value>& table, const std::string& key, Value absent) {
  const auto found = table.find(key);
  return found == table.end() ? absent : found->second;
}

}  // namespace

std::size_t copies_of(const AnnotatedFrame& frame, const spec::SampleModifier& modifier) {
  std::map<std::string, int> counts;
  for (const Object& object : frame.objects) {
    const auto target = modifier.source_to_target_class_mapping.find(ascii_lower(object.name));
    if (target != modifier.source_to_target_class_mapping.end()) ++counts[target->second];
  }
  if (counts.size() == 1 &&
      modifier.filter_samples_containing_only.contains(counts.begin()->first)) {
    return 0;
  }

  for (const auto& [name, count] : counts) {
    if (modifier.dominant_target_classes.contains(name)) continue;
    const double ratio = value_or(modifier.minimum_target_class_imbalance, name, 1.0F);
    const auto is_outnumbered = [&](const std::string& dominant) {
      return count > value_or(counts, dominant, 0) * ratio;
    };
    if (std::ranges::any_of(modifier.dominant_target_classes, is_outnumbered)) {
      return std::size_t{1} + modifier.num_duplicates;
    }
  }
  return 1;
}

}  // namespace dnv2::data
