#pragma once

#include <span>
#include <vector>

#include "compute/device/backend.h"

namespace dnv2::runtime {

// Waits for the queue, then copies device memory to the host.
template <typename T>
std::vector<T> read_back(device::Backend& backend, const T* source, std::size_t count) {
  std::vector<T> values(count);
  backend.download(values.data(), source, count * sizeof(T));
  backend.synchronize();
  return values;
}

// Device memory for `size` values, zeroed.
template <typename T>
class DeviceArray {
 public:
  DeviceArray(device::Backend& backend, std::size_t size)
      : backend_(&backend), buffer_(backend.allocate(size * sizeof(T))), size_(size) {}

  T* data() const { return buffer_.data<T>(); }
  std::size_t size() const { return size_; }

  // Queues a copy to the front of the array. Do not touch `values` until a later fence.
  void upload(std::span<const T> values) {
    backend_->upload(data(), values.data(), values.size_bytes());
  }

  // write() and read() wait for the device, so do not call them inside a training step.
  void write(std::span<const T> values) {
    upload(values);
    backend_->synchronize();
  }
  std::vector<T> read() const { return read_back(*backend_, data(), size_); }

 private:
  device::Backend* backend_;
  device::Buffer buffer_;
  std::size_t size_;
};

// Device memory that the host refills for each batch. See Backend::prepare_feed().
template <typename T>
class FedArray {
 public:
  FedArray(device::Backend& backend, std::size_t size)
      : array_(backend, size),
        feed_(size > 0 ? backend.prepare_feed(array_.data(), size * sizeof(T)) : nullptr) {}

  T* data() const { return array_.data(); }
  std::size_t size() const { return array_.size(); }

  // Queues a copy to the front of the array. Do not touch `values` until a later fence.
  void feed(std::span<const T> values) { feed_(values.data(), values.size_bytes()); }

 private:
  DeviceArray<T> array_;
  device::Feed feed_;
};

}  // namespace dnv2::runtime
