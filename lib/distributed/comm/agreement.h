#pragma once

#include <string>
#include <tuple>
#include <vector>

#include "distributed/comm/ranks.h"

namespace dnv2::comm {

// A value that must be the same on every rank, with a name for error messages.
struct NamedValue {
  std::string name;   // describes the value in messages, such as "the spec"
  std::string value;  // the text to compare, which may have many lines

  static auto fields(auto& self) { return std::tie(self.name, self.value); }
};

// Throws InputError on every rank if any value differs, naming the first rank and line that do.
void require_same_on_all_ranks(Ranks& ranks, Collective collective,
                               const std::vector<NamedValue>& values);

}  // namespace dnv2::comm
