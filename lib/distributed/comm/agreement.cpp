#include "distributed/comm/agreement.h"

#include <algorithm>

#include "base/error.h"
#include "base/host.h"

namespace dnv2::comm {
namespace {

struct RankValues {
  std::string host;
  std::vector<NamedValue> values;

  static auto fields(auto& self) { return std::tie(self.host, self.values); }
};

// Returns the first line of `text` that differs from `other`, without its indentation.
std::string_view first_differing_line(std::string_view text, std::string_view other) {
  const std::size_t at = std::ranges::mismatch(text, other).in1 - text.begin();
  text.remove_prefix(text.substr(0, at).rfind('\n') + 1);
  text = text.substr(0, text.find('\n'));
  return text.substr(std::min(text.find_first_not_of(' '), text.size()));
}

}  // namespace

void require_same_on_all_ranks(Ranks& ranks, Collective collective,
                               const std::vector<NamedValue>& values) {
  const std::vector<RankValues> all = ranks.gather(collective, RankValues{host_name(), values});
  for (std::size_t index = 0; index < values.size(); ++index) {
    const std::string& first = all.front().values.at(index).value;
    for (int rank = 1; rank < ranks.size(); ++rank) {
      const std::string& theirs = all[rank].values.at(index).value;
      if (theirs == first) continue;
      throw InputError("rank {} on {} differs from rank 0 in {}: it has {:?} where rank 0 has {:?}",
                       rank, all[rank].host, values[index].name,
                       first_differing_line(theirs, first), first_differing_line(first, theirs));
    }
  }
}

}  // namespace dnv2::comm
