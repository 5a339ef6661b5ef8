#pragma once

#include <span>

#include "compute/runtime/learner.h"
#include "compute/runtime/learner_state.h"

namespace dnv2::runtime {

// A copy of a learner's state in host memory. take() makes only a few flat copies, so it barely
// delays training; the slow conversion to graphs in unpack() can run on another thread.
class Snapshot {
 public:
  // The learner must outlive the snapshot.
  explicit Snapshot(const Learner& learner);

  // Copies the learner's current state to the host. Waits for the queue.
  void take();

  // Converts the copy to graphs. Any thread may call this, as long as none is calling take().
  LearnerState unpack() const;

 private:
  // Host memory that mirrors a device array.
  template <typename T>
  struct Mirror {
    const DeviceArray<T>& source;
    device::Buffer copy;

    Mirror(device::Backend& backend, const DeviceArray<T>& array)
        : source(array), copy(backend.allocate_host(array.size() * sizeof(T))) {}
    void refresh(device::Backend& backend) {
      backend.download(copy.data(), source.data(), copy.bytes());
    }
    std::span<const T> values() const { return {copy.data<T>(), source.size()}; }
  };

  const Network& network_;
  device::Backend& backend_;
  Mirror<float> weights_;
  Mirror<float> statistics_;
  Mirror<float> first_moments_;
  Mirror<float> second_moments_;
  Mirror<float> averages_;
  Mirror<device::StepState> state_;
};

}  // namespace dnv2::runtime
