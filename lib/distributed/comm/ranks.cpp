#include "distributed/comm/ranks.h"

#include <algorithm>
#include <limits>
#include <stdexcept>

#include "base/log.h"
#include "base/stop_signal.h"

namespace dnv2::comm {
namespace {

// A wait spins for this long, which is enough for ranks that are in step, and then sleeps.
constexpr Seconds kSpinTime{1e-3};
constexpr Seconds kPollPeriod{50e-6};
constexpr Seconds kShutdownTimeout{10};

std::unique_ptr<Transport> connect_in_time(Seconds timeout) {
  if (!is_one_of_several()) return nullptr;
  const std::jthread deadline = start_deadline(
      timeout, {fmt::format("the job has stalled for {:g} s (--stall_timeout): not every rank has "
                            "joined MPI; check that each host started and can reach the others",
                            timeout.count())});
  return connect_to_ranks();
}

// Sent before each gather: the payload's size, and a digest that exposes a rank out of step.
struct Envelope {
  std::size_t bytes = 0;
  std::uint64_t calls = 0;
};

std::vector<int> offsets_of(const std::vector<int>& sizes) {
  std::vector<int> offsets = {0};
  for (const int size : sizes) {
    if (size < 0 || size > std::numeric_limits<int>::max() - offsets.back()) {
      throw Error("the ranks' messages are larger than the limit of 2 GiB");
    }
    offsets.push_back(offsets.back() + size);
  }
  return offsets;
}

}  // namespace

Ranks::Ranks(Seconds stall_timeout)
    : transport_(connect_in_time(stall_timeout)),
      placement_(transport_ ? transport_->placement() : Placement{}),
      watchdog_(std::in_place, transport_.get(), stall_timeout) {
  log::set_muted(!is_first());
}

void Ranks::enter(Collective collective, int bucket) {
  const Call call{step_, collective, bucket};
  if (latest_call_ >= call) {
    throw std::logic_error(call.text() + " may not follow " + latest_call_->text());
  }
  latest_call_ = call;
  ++call_count_;
  calls_.add(call.step, static_cast<int>(collective), bucket);
  watchdog_->record(call);
}

void Ranks::wait(const Transport::Pending& pending) {
  // guard() ends the job on a failure without unwinding, as MPI may still use the caller's memory.
  guard([&] {
    const Stopwatch stopwatch;
    while (!pending()) {
      if (stopwatch.elapsed() > kSpinTime) std::this_thread::sleep_for(kPollPeriod);
    }
  });
}

std::vector<std::string> Ranks::gather_bytes(Collective collective, std::string bytes) {
  enter(collective);
  std::vector<std::string> parts;
  if (!transport_) {
    parts.push_back(std::move(bytes));
    return parts;
  }

  std::vector<Envelope> envelopes(size());
  envelopes[placement_.rank] = {bytes.size(), calls_.value()};
  std::vector<int> sizes(size(), sizeof(Envelope));
  std::vector<int> offsets = offsets_of(sizes);
  wait(transport_->start_gather(envelopes.data(), sizes, offsets));
  for (int rank = 0; rank < size(); ++rank) {
    if (envelopes[rank].calls != calls_.value()) {
      guard([&] { throw Error("rank {} is out of step at {}", rank, latest_call_->text()); });
    }
    sizes[rank] = static_cast<int>(envelopes[rank].bytes);
  }

  offsets = offsets_of(sizes);
  std::string all(offsets.back(), '\0');
  std::ranges::copy(bytes, all.begin() + offsets[placement_.rank]);
  wait(transport_->start_gather(all.data(), sizes, offsets));
  for (int rank = 0; rank < size(); ++rank) parts.push_back(all.substr(offsets[rank], sizes[rank]));
  return parts;
}

std::string Ranks::broadcast(Collective collective, std::string bytes) {
  if (!is_first()) bytes.clear();
  return std::move(gather_bytes(collective, std::move(bytes)).front());
}

void Ranks::guard(const std::function<void()>& work) {
  try {
    work();
  } catch (const Interrupted&) {
    throw;
  } catch (...) {
    if (!transport_) throw;
    watchdog_->report(current_failure());
    while (true) std::this_thread::sleep_for(Seconds{1});  // the watchdog will end the job
  }
}

void Ranks::leave() {
  gather_bytes(Collective::kFarewell, {});
  log::debug("Rank {} made {} collectives, with the digest {:016x}", placement_.rank, call_count_,
             calls_.value());
  watchdog_.reset();
  if (!transport_) return;
  const std::jthread deadline =
      start_deadline(kShutdownTimeout, {"the job's files are written, but MPI has not shut down"});
  transport_->finish();
}

}  // namespace dnv2::comm
