// Class names, which match without regard to letter case wherever they appear in a spec.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "spec/spec_diagnostics.h"

namespace dnv2::spec {

class ClassNames {
 public:
  // Adds a name. Returns false if it is already there.
  bool add(const std::string& name);
  // Adds a name that the spec declares at `at`, and reports an error if it is a duplicate.
  void declare(const std::string& name, const FieldRef& at);
  // Notes that a name was unreadable. is_unknown() is then false, which avoids follow-on errors.
  void mark_incomplete() { is_complete_ = false; }

  const std::vector<std::string>& all() const { return names_; }
  std::optional<int> index_of(std::string_view name) const;
  bool is_unknown(std::string_view name) const { return is_complete_ && !index_of(name); }

  // Returns "; did you mean car?" or, if no name is close, "; those are car, drum".
  std::string hint(std::string_view unknown) const;

 private:
  std::vector<std::string> names_;
  std::map<std::string, int> indices_;  // each class's index, by lower-case name
  bool is_complete_ = true;
};

// Returns the message that `name` is not a target class, with a hint at the right name.
std::string not_a_target(std::string_view name, const ClassNames& classes);

// Returns a protobuf map's entries sorted by key, since its own order is random.
template <typename Table>
auto in_key_order(const Table& table) {
  return std::map<std::string, typename Table::mapped_type>(table.begin(), table.end());
}

// Returns the keys of a per-class map. Two that differ only in letter case are an error.
template <typename Table>
ClassNames table_keys(const Table& table, const FieldRef& at) {
  ClassNames keys;
  for (const auto& [key, value] : in_key_order(table)) keys.declare(key, at[key]);
  return keys;
}

// Requires that keys of a class mapping that differ only in letter case lead to the same class.
void check_mapping_keys(const std::map<std::string, std::string>& mapping, const FieldRef& at);

}  // namespace dnv2::spec
