#include "compute/runtime/program.h"

#include <algorithm>
#include <limits>

#include "base/files.h"
#include "base/liveness.h"
#include "base/log.h"

namespace dnv2::runtime {
namespace {

constexpr int kForever = std::numeric_limits<int>::max();

}  // namespace

TensorId Program::declare(const device::Shape& shape, device::DataType type) {
  tensors_.push_back({nullptr, shape, type});
  lifetimes_.push_back({.bytes = tensors_.back().bytes(), .first = kForever, .last = 0});
  return static_cast<TensorId>(tensors_.size()) - 1;
}

TensorId Program::declare_like(TensorId other) {
  const device::Tensor model = tensors_[other];
  return declare(model.shape, model.type);
}

TensorId Program::declare_bytes(std::size_t count) {
  constexpr std::size_t kRowBytes = sizeof(float) * device::kChannelGroup;
  return declare({1, 1, static_cast<int>(divide_up(count, kRowBytes)), device::kChannelGroup},
                 device::DataType::kFloat32);
}

void Program::keep(TensorId id) { lifetimes_[id].last = kForever; }

void Program::add(OperationBuilder builder) {
  builder();
  builders_.push_back(std::move(builder));
}

void Program::insert(int position, const device::Operation& operation) {
  builders_.insert(builders_.begin() + position, [operation] { return operation; });
}

device::Tensor Program::use(std::optional<TensorId> id) {
  if (!id) return {};
  const auto now = static_cast<int>(builders_.size());
  Lifetime& lifetime = lifetimes_[*id];
  lifetime.first = std::min(lifetime.first, now);
  lifetime.last = std::max(lifetime.last, now);
  return tensors_[*id];
}

void Program::compile() {
  const MemoryPlan plan = plan_memory(lifetimes_);
  log::debug("Planned {} operations in {} MiB", builders_.size(), plan.bytes / kMebibyte);
  memory_ = backend_.allocate(plan.bytes);
  for (std::size_t i = 0; i < tensors_.size(); ++i) {
    tensors_[i].data = memory_.data() + plan.offsets[i];
  }
  for (const OperationBuilder& builder : builders_) {
    const device::Operation operation = builder();
    operations_.push_back(backend_.prepare(operation));
    work_.push_back(backend_.work_of(operation));
    note_progress();
  }
  builders_.clear();
}

device::PreparedOperation Program::segment(int begin, int end) const {
  const auto run_each = [=, this] {
    for (int index = begin; index < end; ++index) {
      operations_[index]();
      note_progress();
    }
  };
  return [recorded = backend_.record(run_each)] {
    recorded();
    note_progress();
  };
}

void Program::profile(int begin, int end, std::vector<Timing>& timings) const {
  for (int index = begin; index < end; ++index) {
    timings.push_back({work_[index], backend_.time(operations_[index])});
  }
}

}  // namespace dnv2::runtime
