#pragma once

#include <span>

#include "compute/runtime/learner.h"
#include "compute/runtime/learner_state.h"

namespace dnv2::runtime {

// A learner's state in host memory. Taking one is a few flat copies, so it barely holds training
// up; the slow turning of it into graphs can then be left to another thread.
class Snapshot {
 public:
  // The learner must outlive the snapshot.
  explicit Snapshot(const Learner& learner);

  // Waits for the queue.
  void take();

  // Any thread may call this, while none calls take().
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
  Mirror<device::StepState> state_;
};

}  // namespace dnv2::runtime
