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
  // Builds an operation, getting its tensors from use(). It is called twice: by add(), to find out
  // how long each tensor lives, and by compile(), when the tensors have addresses.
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
  // Inserts an operation that uses none of the program's tensors. Later indices increase by one.
  void insert(int position, const device::Operation& operation);

  // Gives an OperationBuilder a tensor, and keeps it alive for that operation. nullopt gives none.
  device::Tensor use(std::optional<TensorId> id);
  // Returns a declared tensor, which has an address only after compile().
  const device::Tensor& tensor(TensorId id) const { return tensors_[id]; }

  // Returns the number of operations added so far.
  int size() const { return static_cast<int>(builders_.size() + operations_.size()); }

  void compile();

  // Returns a function that queues the operations in [begin, end).
  device::PreparedOperation segment(int begin, int end) const;
  // Returns the work of each operation. It is empty until compile().
  const std::vector<device::Work>& work() const { return work_; }
  // Runs the operations in [begin, end) one at a time, and appends their times to `timings`.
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
