#pragma once

#include <condition_variable>
#include <deque>
#include <future>
#include <mutex>
#include <stop_token>
#include <thread>
#include <vector>

namespace dnv2 {

// Threads that start tasks in the order of submission. Destruction waits for the running tasks and
// drops the others.
class WorkerPool {
 public:
  explicit WorkerPool(int threads);
  ~WorkerPool();

  std::future<void> submit(std::packaged_task<void()> task);

 private:
  void work(const std::stop_token& stop);

  std::mutex mutex_;
  std::condition_variable_any has_task_;
  std::deque<std::packaged_task<void()>> tasks_;
  std::vector<std::jthread> threads_;  // last, so that they end before the rest is destroyed
};

}  // namespace dnv2
