// A helper process that outlives this one, to clean up if this one is killed.
#pragma once

#include <functional>

namespace dnv2::launch {

class CleanupProcess {
 public:
  // Forks the helper, which runs `action` if this process ends without destroying this object.
  // Construct it before any thread starts.
  explicit CleanupProcess(const std::function<void()>& action);
  ~CleanupProcess();
  CleanupProcess(const CleanupProcess&) = delete;
  CleanupProcess& operator=(const CleanupProcess&) = delete;

 private:
  int lifeline_ = -1;  // a pipe to the helper; the kernel closes it however this process ends
};

}  // namespace dnv2::launch
