#pragma once

#include <condition_variable>
#include <deque>
#include <future>
#include <mutex>
#include <stop_token>
#include <thread>
#include <vector>

namespace dnv2 {

// A thread pool that starts tasks in the order of submission. Its destructor waits for the running
// tasks and drops the queued ones.
class WorkerPool {
 public:
  explicit WorkerPool(int threads);
  ~WorkerPool();

  template <typename Task>
  std::future<void> submit(Task task) {
    return enqueue(std::packaged_task<void()>(std::move(task)));
  }

 private:
  std::future<void> enqueue(std::packaged_task<void()> task);
  void work(const std::stop_token& stop);

  std::mutex mutex_;
  std::condition_variable_any has_task_;
  std::deque<std::packaged_task<void()>> tasks_;
  std::vector<std::jthread> threads_;  // declared last, so that the threads are joined first
};

// Waits for the tasks in order, and rethrows the first failure.
inline void wait_for(std::vector<std::future<void>> tasks) {
  for (std::future<void>& task : tasks) task.get();
}

}  // namespace dnv2
