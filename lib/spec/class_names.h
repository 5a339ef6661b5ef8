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
  // False if the name is there already.
  bool add(const std::string& name);
  // The same for a name that a spec declares at `at`, where a repeat is an error.
  void declare(const std::string& name, const FieldRef& at);
  // Some name could not be read, so no other can be called unknown.
  void mark_incomplete() { is_complete_ = false; }

  const std::vector<std::string>& all() const { return names_; }
  std::optional<int> index_of(std::string_view name) const;
  bool is_unknown(std::string_view name) const { return is_complete_ && !index_of(name); }

  // "; did you mean car?" or, if no name is close, "; those are car, drum".
  std::string hint(std::string_view unknown) const;

 private:
  std::vector<std::string> names_;
  std::map<std::string, int> indices_;  // by lower-case name
  bool is_complete_ = true;
};

// For a message: `name` is not among the target classes, and the hint.
std::string not_a_target(std::string_view name, const ClassNames& classes);

// The entries of a protobuf map, whose own order is random.
template <typename Table>
auto in_key_order(const Table& table) {
  return std::map<std::string, typename Table::mapped_type>(table.begin(), table.end());
}

// The keys of a table by class. Two that differ only in letter case are an error.
template <typename Table>
ClassNames table_keys(const Table& table, const FieldRef& at) {
  ClassNames keys;
  for (const auto& [key, value] : in_key_order(table)) keys.declare(key, at[key]);
  return keys;
}

// Requires that keys of a class mapping that differ only in letter case lead to the same class.
void check_mapping_keys(const std::map<std::string, std::string>& mapping, const FieldRef& at);

}  // namespace dnv2::spec
