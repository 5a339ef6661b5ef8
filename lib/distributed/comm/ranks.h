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

// Use it from one thread. No wait has a limit of its own: the watchdog ends the process instead.
class Ranks {
 public:
  // Joins the others if this process is one of several. A single rank starts no MPI.
  explicit Ranks(Seconds stall_timeout);

  const Placement& placement() const { return placement_; }
  int size() const { return placement_.size; }
  // The first rank writes the files. That must never decide what is computed or exchanged.
  bool is_first() const { return placement_.rank == 0; }

  // The step that the following collectives belong to.
  void set_step(std::int64_t step) { step_ = step; }

  // Every rank's value, in the order of the ranks. See message.h for what can travel.
  template <typename T>
  std::vector<T> gather(Collective collective, const T& value) {
    std::vector<T> values;
    for (const std::string& bytes : gather_bytes(collective, to_bytes(value))) {
      values.push_back(from_bytes<T>(bytes));
    }
    return values;
  }

  // The first rank's bytes.
  std::string broadcast(Collective collective, std::string bytes);

  // For the reducers, which make their own calls: records one, and waits for one.
  void enter(Collective collective, int bucket = 0);
  void wait(const Transport::Pending& pending);
  Transport& transport() { return *transport_; }

  // Runs `work`. If that throws on one of several ranks, the job ends there and then, without
  // unwinding any further. An Interrupted passes through, since all ranks throw that together.
  void guard(const std::function<void()>& work);

  Watchdog& watchdog() { return *watchdog_; }

  // The last call on every rank.
  void leave();

 private:
  std::vector<std::string> gather_bytes(Collective collective, std::string bytes);
  [[noreturn]] static void await_the_end();

  std::unique_ptr<Transport> transport_;  // null for a single rank
  Placement placement_;
  std::optional<Watchdog> watchdog_;
  std::int64_t step_ = 0;
  std::optional<Call> latest_call_;
  std::int64_t call_count_ = 0;
  Digest calls_;
};

}  // namespace dnv2::comm
