// A helper process that outlives this one, to clean up if this one is killed.
#pragma once

#include <functional>

namespace dnv2::launch {

class Undertaker {
 public:
  // Forks the helper, which runs `action` if this process ends without destroying this object.
  // Construct it before any thread starts.
  explicit Undertaker(const std::function<void()>& action);
  ~Undertaker();
  Undertaker(const Undertaker&) = delete;
  Undertaker& operator=(const Undertaker&) = delete;

 private:
  int lifeline_ = -1;  // a pipe to the helper; the kernel closes it however this process ends
};

}  // namespace dnv2::launch
