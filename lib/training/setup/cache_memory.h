// The shared memory in which a host's ranks cache decoded images.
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

// Returns the cache's limit in bytes: --cache_gb, up to 90% of free memory; by default, half of it.
std::size_t cache_budget(std::optional<double> wanted_gigabytes, std::size_t free_bytes);

// The image cache's memory. Training frames have priority, since every epoch reads them.
class CacheMemory {
 public:
  // Allocates the cache for a single process.
  CacheMemory(const TrainingData& data, const spec::Preprocessing& preprocessing,
              std::size_t budget);
  // Allocates one cache per host, within the budget of its first rank. All ranks must call it.
  CacheMemory(const TrainingData& data, const spec::Preprocessing& preprocessing,
              std::size_t budget, comm::Ranks& ranks);

  std::span<std::byte> training() const { return all().first(training_bytes()); }
  std::span<std::byte> validation() const { return all().subspan(training_bytes()); }

 private:
  CacheMemory(const TrainingData& data, const spec::Preprocessing& preprocessing);
  void create(std::size_t budget);
  void log_cached_fraction() const;
  std::span<std::byte> all() const { return memory_ ? memory_->bytes() : std::span<std::byte>(); }
  std::size_t training_bytes() const { return std::min(training_need_, all().size()); }

  std::size_t training_need_;
  std::size_t whole_need_;
  std::unique_ptr<loader::SharedMemory> memory_;
};

}  // namespace dnv2::training
