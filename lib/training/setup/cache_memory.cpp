#include "training/setup/cache_memory.h"

#include <algorithm>
#include <string>
#include <tuple>

#include "base/host.h"
#include "base/log.h"
#include "base/memory.h"
#include "data/loader/image_cache.h"

namespace dnv2::training {
namespace {

struct CacheOffer {
  std::string host;
  loader::SharedMemory::Ticket ticket;

  static auto fields(auto& self) { return std::tie(self.host, self.ticket); }
};

}  // namespace

std::size_t cache_budget(std::optional<double> wanted_gigabytes, std::size_t free_bytes) {
  if (!wanted_gigabytes) return free_bytes / 2;
  const auto wanted = static_cast<std::size_t>(*wanted_gigabytes * (1 << 30));
  // Leave a tenth free: the kernel cannot reclaim the cache's pages, so it would kill the job.
  const std::size_t most = free_bytes / 10 * 9;
  if (wanted > most) {
    log::warning("--cache_gb {} is more than training leaves free; using {}", *wanted_gigabytes,
                 format_bytes(most));
  }
  return std::min(wanted, most);
}

CacheMemory::CacheMemory(const TrainingData& data, const spec::Preprocessing& preprocessing)
    : training_need_(loader::ImageCache::bytes_to_hold(data.training, preprocessing)),
      whole_need_(training_need_ +
                  loader::ImageCache::bytes_to_hold(data.validation, preprocessing)) {}

CacheMemory::CacheMemory(const TrainingData& data, const spec::Preprocessing& preprocessing,
                         std::size_t budget)
    : CacheMemory(data, preprocessing) {
  create(budget);
  log_cached_fraction();
}

CacheMemory::CacheMemory(const TrainingData& data, const spec::Preprocessing& preprocessing,
                         std::size_t budget, comm::Ranks& ranks)
    : CacheMemory(data, preprocessing) {
  const comm::Placement& place = ranks.placement();
  if (place.local_rank == 0) create(budget);
  CacheOffer own{host_name()};
  if (memory_) own.ticket = memory_->ticket();
  for (const CacheOffer& offer : ranks.gather(comm::Collective::kShareCache, own)) {
    if (!memory_ && offer.host == own.host) memory_ = loader::SharedMemory::join(offer.ticket);
  }
  log::debug(
      "Rank {} has {}", place.rank,
      memory_ ? fmt::format("the image cache {:x}", memory_->ticket().token) : "no image cache");
  log_cached_fraction();
}

void CacheMemory::create(std::size_t budget) {
  if (budget > 0) memory_ = loader::SharedMemory::create(std::min(budget, whole_need_));
}

void CacheMemory::log_cached_fraction() const {
  if (all().size() == whole_need_) {
    log::info("Keeping all decoded images in memory, in {}", format_bytes(whole_need_));
  } else {
    log::info("Keeping {}% of the decoded images in memory, in {}; all would take {} (--cache_gb)",
              100 * all().size() / whole_need_, format_bytes(all().size()),
              format_bytes(whole_need_));
  }
}

}  // namespace dnv2::training
