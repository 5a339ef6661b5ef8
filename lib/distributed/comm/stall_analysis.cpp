#include "distributed/comm/stall_analysis.h"

#include <fmt/format.h>

#include <algorithm>

namespace dnv2::comm {
namespace {

std::string name_of(const Heartbeat& rank) {
  return fmt::format("rank {} on {}", rank.rank, rank.host.empty() ? "an unknown host" : rank.host);
}

std::string last_call_of(const Heartbeat& rank) {
  return rank.recent_calls.empty() ? "start-up" : rank.recent_calls.back().text();
}

// Returns the rank's call with this index, counting from 0, if it is still in `recent_calls`.
std::optional<Call> call_number(const Heartbeat& rank, std::int64_t number) {
  const std::int64_t index = number - (rank.call_count - std::ssize(rank.recent_calls));
  if (index < 0 || index >= std::ssize(rank.recent_calls)) return std::nullopt;
  return rank.recent_calls[index];
}

int status_for(const Heartbeat& rank, int otherwise) {
  const bool probing = !rank.recent_calls.empty() && rank.recent_calls.back().tests_transport();
  return probing ? kTransportFailure : otherwise;
}

// Reports where two ranks' calls differ. Calls are ordered, so the rank that is ahead skipped one.
std::optional<Failure> find_skipped_call(const Heartbeat& a, const Heartbeat& b) {
  for (std::int64_t number = a.call_count - std::ssize(a.recent_calls); number < a.call_count;
       ++number) {
    const Call ours = *call_number(a, number);
    const Call theirs = call_number(b, number).value_or(ours);
    if (ours == theirs) continue;
    return Failure{fmt::format("{} skipped {} and went on to {}", name_of(ours > theirs ? a : b),
                               std::min(ours, theirs).text(), std::max(ours, theirs).text())};
  }
  return std::nullopt;
}

std::optional<Failure> find_failure(std::span<const RankView> ranks) {
  const auto failed = std::ranges::find_if(
      ranks, [](const RankView& rank) { return rank.latest.failure_status != 0; });
  if (failed == ranks.end()) return std::nullopt;
  const Heartbeat& rank = failed->latest;
  // An error in a spec or dataset names its file, and is not attributed to a rank.
  if (rank.failure_status == kMistake) return Failure{rank.failure, kMistake};
  return Failure{fmt::format("{}: {}", name_of(rank), rank.failure),
                 status_for(rank, rank.failure_status)};
}

std::optional<Failure> find_stall(std::span<const RankView> ranks, Seconds timeout) {
  const auto call_count = [](const RankView& rank) { return rank.latest.call_count; };
  const Heartbeat& ahead = std::ranges::max_element(ranks, {}, call_count)->latest;
  const Heartbeat& behind = std::ranges::min_element(ranks, {}, call_count)->latest;
  const RankView& quietest = *std::ranges::max_element(ranks, {}, &RankView::since_heard);
  const bool nothing_moves = std::ranges::all_of(
      ranks, [&](const RankView& rank) { return rank.since_progress >= timeout; });
  if (!nothing_moves && quietest.since_heard < timeout) return std::nullopt;

  std::string cause;
  if (quietest.since_heard >= timeout / 2) {
    cause =
        fmt::format("{} has not answered since {}: it is stopped, or cut off. The others are at {}",
                    name_of(quietest.latest), last_call_of(quietest.latest), last_call_of(ahead));
  } else if (behind.call_count < ahead.call_count) {
    cause = fmt::format(
        "{} is stuck after {}, and has not joined {}", name_of(behind), last_call_of(behind),
        call_number(ahead, behind.call_count).value_or(ahead.recent_calls.back()).text());
  } else if (ranks.size() == 1) {
    cause = fmt::format("{} is stuck after {}, on its device or on a file", name_of(ahead),
                        last_call_of(ahead));
  } else {
    cause =
        fmt::format("every rank has reached {}, so a device or the network between them is stuck",
                    last_call_of(ahead));
  }
  return Failure{
      fmt::format("the job has stalled for {:g} s (--stall_timeout): {}", timeout.count(), cause),
      status_for(behind, kFailure)};
}

}  // namespace

std::optional<Failure> diagnose(std::span<const RankView> ranks, Seconds timeout) {
  // Check for skipped calls first, since they also make MPI fail on ranks that did nothing wrong.
  for (const RankView& rank : ranks.subspan(1)) {
    if (auto skipped = find_skipped_call(ranks.front().latest, rank.latest)) return skipped;
  }
  if (auto failure = find_failure(ranks)) return failure;
  return find_stall(ranks, timeout);
}

}  // namespace dnv2::comm
