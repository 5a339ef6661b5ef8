#include "base/worker_pool.h"

#include <utility>

namespace dnv2 {

WorkerPool::WorkerPool(int threads) {
  for (int i = 0; i < threads; ++i) {
    threads_.emplace_back([this](const std::stop_token& stop) { work(stop); });
  }
}

WorkerPool::~WorkerPool() {
  // Stop all threads before joining any, or the later ones would start new tasks in the meantime.
  for (std::jthread& thread : threads_) thread.request_stop();
}

std::future<void> WorkerPool::enqueue(std::packaged_task<void()> task) {
  std::future<void> result = task.get_future();
  {
    const std::scoped_lock lock(mutex_);
    tasks_.push_back(std::move(task));
  }
  has_task_.notify_one();
  return result;
}

void WorkerPool::work(const std::stop_token& stop) {
  while (true) {
    std::unique_lock lock(mutex_);
    has_task_.wait(lock, stop, [&] { return !tasks_.empty(); });
    if (stop.stop_requested()) return;
    std::packaged_task<void()> task = std::move(tasks_.front());
    tasks_.pop_front();
    lock.unlock();
    task();
  }
}

}  // namespace dnv2
