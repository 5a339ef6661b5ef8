#include "distributed/comm/watchdog.h"

#include <algorithm>
#include <condition_variable>
#include <cstdlib>
#include <utility>

#include "base/host.h"
#include "base/liveness.h"
#include "base/log.h"
#include "distributed/comm/message.h"

namespace dnv2::comm {
namespace {

constexpr Seconds kHeartbeatPeriod{0.2};
constexpr Seconds kUnresponsive{2};
// How long to wait before ending a job, since late heartbeats may change the diagnosis.
constexpr Seconds kLowestRankDelay{0.5};
// The longer wait on higher ranks, so that normally only the lowest one prints the error.
constexpr Seconds kOtherRanksDelay{4};
constexpr std::size_t kRecentCalls = 64;

// Sleeps for `time`, or until a stop is requested. Returns false if one was.
bool sleep_for(Seconds time, const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, stop, time, [] { return false; });
  return !stop.stop_requested();
}

// Returns the time since the last call, capped so that being suspended is not taken for a stall.
Seconds time_awake(Stopwatch& stopwatch) { return std::min(stopwatch.lap(), 5 * kHeartbeatPeriod); }

}  // namespace

Watchdog::Watchdog(Transport* transport, Seconds timeout)
    : transport_(transport),
      placement_(transport ? transport->placement() : Placement{}),
      timeout_(timeout),
      views_(placement_.size),
      own_{.rank = placement_.rank, .host = host_name()} {
  for (int rank = 0; rank < placement_.size; ++rank) views_[rank].latest.rank = rank;
  thread_ = std::jthread([this](const std::stop_token& stop) { watch(stop); });
}

void Watchdog::record(const Call& call) {
  note_progress();
  const std::scoped_lock lock(mutex_);
  std::vector<Call>& recent = own_.recent_calls;
  if (recent.size() == kRecentCalls) recent.erase(recent.begin());
  recent.push_back(call);
  ++own_.call_count;
}

void Watchdog::report(const Failure& failure) {
  const std::scoped_lock lock(mutex_);
  own_.failure = failure.message;
  own_.failure_status = failure.status;
}

void Watchdog::warn(const std::string& message) {
  const std::scoped_lock lock(mutex_);
  own_.warnings.push_back(message);
  log_warnings_of(own_);
}

void Watchdog::set_failure_handler(FailureHandler action) {
  const std::scoped_lock lock(mutex_);
  failure_handler_ = std::move(action);
}

void Watchdog::set_reducer(device::GradientReducer* reducer) {
  const std::scoped_lock lock(mutex_);
  reducer_ = reducer;
}

void Watchdog::run_failure_handler(const Failure& failure) {
  const std::scoped_lock lock(mutex_);
  try {
    if (failure_handler_) std::exchange(failure_handler_, {})(failure);
  } catch (const std::exception& second_failure) {
    log::debug("While stopping: {}", second_failure.what());
  }
}

void Watchdog::watch(const std::stop_token& stop) {
  Stopwatch stopwatch;
  Seconds dead_for{};
  do {
    const Seconds elapsed = time_awake(stopwatch);
    check_reducer();
    exchange_heartbeats(elapsed);
    const std::optional<Failure> failure = diagnose(views_, timeout_);
    dead_for = failure ? dead_for + elapsed : Seconds{};
    if (dead_for >= (is_lowest_responsive_rank() ? kLowestRankDelay : kOtherRanksDelay))
      end_job(*failure);
  } while (sleep_for(kHeartbeatPeriod, stop));
}

void Watchdog::check_reducer() {
  const std::scoped_lock lock(mutex_);
  if (!reducer_ || own_.failure_status != 0) return;
  try {
    reducer_->check();
  } catch (const std::exception& failure) {
    own_.failure = failure.what();
    own_.failure_status = kFailure;
  }
}

void Watchdog::exchange_heartbeats(Seconds elapsed) {
  for (RankView& view : views_) {
    view.since_heard += elapsed;
    view.since_progress += elapsed;
  }
  Heartbeat own = [this] {
    const std::scoped_lock lock(mutex_);
    return own_;
  }();
  own.progress = progress_count();
  const std::string note = to_bytes(own);
  receive_heartbeat(std::move(own));
  if (!transport_) return;

  try {
    while (const auto received = transport_->take_note())
      receive_heartbeat(from_bytes<Heartbeat>(*received));
    for (int rank = 0; rank < placement_.size; ++rank) {
      if (rank != placement_.rank) transport_->post_note(rank, note);
    }
  } catch (const std::exception& failure) {
    // Only log a failed send: peers will see this rank as silent, and their diagnosis names it.
    log::debug("Heartbeat: {}", failure.what());
  }
}

void Watchdog::receive_heartbeat(Heartbeat heartbeat) {
  RankView& view = views_.at(heartbeat.rank);
  view.since_heard = {};
  if (heartbeat.progress != view.latest.progress) view.since_progress = {};
  view.latest = std::move(heartbeat);
  const std::scoped_lock lock(mutex_);
  log_warnings_of(view.latest);
}

// Logs a rank's new warnings, on rank 0 only. The caller must hold the mutex.
void Watchdog::log_warnings_of(const Heartbeat& rank) {
  if (placement_.rank != 0) return;
  for (const std::string& message : rank.warnings) {
    if (!logged_warnings_.insert(message).second) continue;
    log::warning("{}{}", rank.rank == 0 ? "" : fmt::format("Rank {}: ", rank.rank), message);
  }
}

bool Watchdog::is_lowest_responsive_rank() const {
  return std::all_of(views_.begin(), views_.begin() + placement_.rank,
                     [](const RankView& view) { return view.since_heard >= kUnresponsive; });
}

void Watchdog::end_job(const Failure& failure) {
  log::set_muted(false);
  report_failure(failure);
  const int status = print_final_status(failure.status);
  // Whatever stalled the job may also stall the clean-up below, so limit its time.
  const std::jthread deadline = start_deadline(kOtherRanksDelay / 2, {.status = status});
  run_failure_handler(failure);
  // Once aborted, a device finishes its step with a partial gradient sum. The lock is never
  // released, so the main thread blocks at its next collective and cannot save those weights.
  const std::scoped_lock lock(mutex_);
  if (reducer_) reducer_->abort();
  if (transport_) transport_->abort(status);
  std::_Exit(status);
}

std::jthread start_deadline(Seconds limit, Failure failure) {
  return std::jthread([limit, failure = std::move(failure)](const std::stop_token& stop) {
    Stopwatch stopwatch;
    for (Seconds waited{}; waited < limit; waited += time_awake(stopwatch)) {
      if (!sleep_for(kHeartbeatPeriod, stop)) return;
    }
    std::_Exit(failure.message.empty() ? failure.status
                                       : print_final_status(report_failure(failure)));
  });
}

}  // namespace dnv2::comm
