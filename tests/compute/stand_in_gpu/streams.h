// Streams of queued tasks, and the orders in which CUDA could run them.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <list>
#include <optional>

namespace dnv2::stand_in {

struct Stream;

// A position in a stream, as an event records it.
struct Mark {
  Stream* stream = nullptr;
  std::int64_t tasks_before = 0;

  bool is_reached() const;
};

struct Task {
  std::optional<Mark> after;
  // Runs the task. Returns false, having changed nothing, if it must wait for another rank.
  std::function<bool()> try_to_run = [] { return true; };
};

struct Stream {
  std::deque<Task> tasks;
  std::int64_t done = 0;

  Mark end() { return {this, done + std::ssize(tasks)}; }
};

// Chooses which stream goes next, by the settings `late` and `seed`.
class Scheduler {
 public:
  // Adds a stream that lives as long as the scheduler, since events may outlive their streams.
  Stream& add_stream() { return streams_.emplace_back(); }

  // Runs the tasks that the chosen order allows while the host is not waiting.
  void run_beside_host();
  // Runs one task for a host that is waiting for `goal`. Returns false if none can run.
  bool run_towards(const Mark& goal);
  void run_all_that_can();

  // Returns a mark after the last task of any one stream that still has tasks, or nullopt if none
  // has.
  std::optional<Mark> unfinished_work();

 private:
  bool run_random_stream();

  std::list<Stream> streams_;
  std::uint64_t draws_ = 0;
};

}  // namespace dnv2::stand_in
