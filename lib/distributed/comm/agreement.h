#pragma once

#include <string>
#include <tuple>
#include <vector>

#include "distributed/comm/ranks.h"

namespace dnv2::comm {

// Something that must be the same on every rank.
struct NamedValue {
  std::string name;   // "the spec"
  std::string value;  // may have many lines

  static auto fields(auto& self) { return std::tie(self.name, self.value); }
};

// Throws InputError, on every rank, naming the first rank and the first line that differ.
void require_same_on_all_ranks(Ranks& ranks, Collective collective,
                               const std::vector<NamedValue>& facts);

}  // namespace dnv2::comm
