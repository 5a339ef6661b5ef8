// The processes of one job, and the control messages between them.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/digest.h"
#include "distributed/comm/message.h"
#include "distributed/comm/schedule.h"
#include "distributed/comm/watchdog.h"

namespace dnv2::comm {

// Runs collectives, from one thread. No wait times out; the watchdog ends a stalled job instead.
class Ranks {
 public:
  // Connects to the other ranks if this process is one of several. A single rank starts no MPI.
  explicit Ranks(Seconds stall_timeout);

  const Placement& placement() const { return placement_; }
  int size() const { return placement_.size; }
  // Rank 0 writes the files. is_first() must never affect what is computed or exchanged.
  bool is_first() const { return placement_.rank == 0; }

  // Sets the training step that later collectives are recorded under.
  void set_step(std::int64_t step) { step_ = step; }

  // Returns every rank's value, in rank order. message.h says which types can be sent.
  template <typename T>
  std::vector<T> gather(Collective collective, const T& value) {
    std::vector<T> values;
    for (const std::string& bytes : gather_bytes(collective, to_bytes(value))) {
      values.push_back(from_bytes<T>(bytes));
    }
    return values;
  }

  // Returns rank 0's `bytes` on every rank.
  std::string broadcast(Collective collective, std::string bytes);

  // Gradient reducers start their own collectives: enter() records one, and wait() completes it.
  void enter(Collective collective, int bucket = 0);
  void wait(const Transport::Pending& pending);
  Transport& transport() { return *transport_; }

  // Runs `work`. If it throws in a job of several ranks, the watchdog ends the job without further
  // unwinding. Interrupted is rethrown, since all ranks throw it together.
  void guard(const std::function<void()>& work);

  Watchdog& watchdog() { return *watchdog_; }

  // Waits for all ranks and shuts MPI down. It must be the last call on every rank.
  void leave();

 private:
  std::vector<std::string> gather_bytes(Collective collective, std::string bytes);

  std::unique_ptr<Transport> transport_;  // the link to MPI; null for a single rank
  Placement placement_;
  std::optional<Watchdog> watchdog_;
  std::int64_t step_ = 0;
  std::optional<Call> latest_call_;
  std::int64_t call_count_ = 0;
  Digest calls_;
};

}  // namespace dnv2::comm
