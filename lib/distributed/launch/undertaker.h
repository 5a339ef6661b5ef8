// A process that outlives this one, to put things in order after it is killed.
#pragma once

#include <functional>

namespace dnv2::launch {

class Undertaker {
 public:
  // `action` runs if this process ends while the undertaker lives. Call it before any thread
  // starts.
  explicit Undertaker(const std::function<void()>& action);
  ~Undertaker();
  Undertaker(const Undertaker&) = delete;
  Undertaker& operator=(const Undertaker&) = delete;

 private:
  int lifeline_ = -1;  // a pipe, which the kernel closes however this process ends
};

}  // namespace dnv2::launch
