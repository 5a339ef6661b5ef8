#include "compute/stand_in_gpu/streams.h"

#include <vector>

#include "base/random.h"
#include "compute/stand_in_gpu/settings.h"

namespace dnv2::stand_in {
namespace {

bool is_held(const Task& task) { return task.after && !task.after->is_reached(); }

bool run_next_task(Stream& stream) {
  if (stream.tasks.empty()) return false;
  const Task& task = stream.tasks.front();
  if (is_held(task) || !task.try_to_run()) return false;
  stream.tasks.pop_front();
  ++stream.done;
  return true;
}

Random draw(std::uint64_t index) { return Random(settings().seed, RandomUse::kTest, {index}); }

}  // namespace

bool Mark::is_reached() const { return stream->done >= tasks_before; }

void Scheduler::run_beside_host() {
  if (settings().late) return;
  if (!settings().seed) return run_all_that_can();
  // Run a task only rarely, so that tasks pile up and the streams can drift far apart.
  if (draw(draws_++).chance(0.25)) run_random_stream();
}

bool Scheduler::run_towards(const Mark& goal) {
  if (settings().seed) return run_random_stream();
  // Run the stream that the host waits for or, if that is blocked, the stream that blocks it.
  Stream* stream = goal.stream;
  while (is_held(stream->tasks.front())) stream = stream->tasks.front().after->stream;
  return run_next_task(*stream);
}

void Scheduler::run_all_that_can() {
  for (bool moved = true; moved;) {
    moved = false;
    for (Stream& stream : streams_) moved |= run_next_task(stream);
  }
}

std::optional<Mark> Scheduler::unfinished_work() {
  for (Stream& stream : streams_) {
    if (!stream.tasks.empty()) return stream.end();
  }
  return std::nullopt;
}

bool Scheduler::run_random_stream() {
  std::vector<Stream*> ready;
  for (Stream& stream : streams_) {
    if (!stream.tasks.empty() && !is_held(stream.tasks.front())) ready.push_back(&stream);
  }
  return !ready.empty() && run_next_task(*ready[draw(draws_++).integer(0, std::ssize(ready) - 1)]);
}

}  // namespace dnv2::stand_in
