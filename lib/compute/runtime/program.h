// A fixed list of device operations, with the memory for the tensors between them.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "compute/device/backend.h"
#include "compute/device/work.h"
#include "compute/runtime/memory_plan.h"

namespace dnv2::runtime {

using TensorId = int;

struct Timing {
  device::Work work;
  Seconds time{};
};

// Declare tensors and add operations, then compile once, then run any number of times.
class Program {
 public:
  // Builds an operation, getting its tensors from use(). It is called twice: by add(), which learns
  // from it how long each tensor lives, and by compile(), when the tensors have addresses.
  using OperationBuilder = std::function<device::Operation()>;

  explicit Program(device::Backend& backend) : backend_(backend) {}
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;

  TensorId declare(const device::Shape& shape, device::DataType type);
  TensorId declare_like(TensorId other);
  TensorId declare_bytes(std::size_t count);
  // Keeps the tensor's values until the end of a run, for the host to read.
  void keep(TensorId id);
  void add(OperationBuilder builder);
  // For an operation that uses none of the program's tensors. Later ones move up by one.
  void insert(int position, const device::Operation& operation);

  // For builders. No id gives an absent tensor.
  device::Tensor use(std::optional<TensorId> id);
  // It has an address only after compile().
  const device::Tensor& tensor(TensorId id) const { return tensors_[id]; }

  // How many operations have been added.
  int size() const { return static_cast<int>(builders_.size() + operations_.size()); }

  void compile();

  // Calling the result queues the operations from `begin` up to `end`.
  device::PreparedOperation segment(int begin, int end) const;
  // Of each operation, once compiled.
  const std::vector<device::Work>& work() const { return work_; }
  // Runs those operations one at a time, and appends their times.
  void profile(int begin, int end, std::vector<Timing>& timings) const;

 private:
  device::Backend& backend_;
  std::vector<device::Tensor> tensors_;
  std::vector<Lifetime> lifetimes_;
  std::vector<OperationBuilder> builders_;
  device::Buffer memory_;
  std::vector<device::PreparedOperation> operations_;
  std::vector<device::Work> work_;
};

}  // namespace dnv2::runtime
