// The memory that a host's ranks keep decoded images in.
#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <optional>
#include <span>

#include "data/loader/shared_memory.h"
#include "distributed/comm/ranks.h"
#include "training/setup/training_data.h"

namespace dnv2::training {

// `wanted` is --cache_gb; without it, half of what is free.
std::size_t cache_budget(std::optional<double> wanted_gigabytes, std::size_t free_bytes);

// The training frames come first, as every epoch reads them.
class CacheMemory {
 public:
  // For one process alone.
  CacheMemory(const TrainingData& data, int channels, std::size_t budget);
  // A collective. The first rank of each host makes the memory, within its own budget.
  CacheMemory(const TrainingData& data, int channels, std::size_t budget, comm::Ranks& ranks);

  std::span<std::byte> training() const { return all().first(training_bytes()); }
  std::span<std::byte> validation() const { return all().subspan(training_bytes()); }

 private:
  CacheMemory(const TrainingData& data, int channels);
  void create(std::size_t budget);
  void log_share() const;
  std::span<std::byte> all() const { return memory_ ? memory_->bytes() : std::span<std::byte>(); }
  std::size_t training_bytes() const { return std::min(training_need_, all().size()); }

  std::size_t training_need_;
  std::size_t whole_need_;
  std::unique_ptr<loader::SharedMemory> memory_;
};

}  // namespace dnv2::training
