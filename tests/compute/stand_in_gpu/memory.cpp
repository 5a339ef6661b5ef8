#include "compute/stand_in_gpu/memory.h"

#include <fmt/format.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <iterator>

#include "base/files.h"
#include "base/geometry.h"
#include "compute/stand_in_gpu/launch.h"

namespace dnv2::stand_in {
namespace {

constexpr std::size_t kPage = 4096;
constexpr std::size_t kAddressRange = std::size_t{1} << 38;

}  // namespace

Memory::Memory(std::size_t total_bytes)
    : start_(static_cast<std::byte*>(mmap(nullptr, kAddressRange, PROT_READ | PROT_WRITE,
                                          MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0))),
      total_bytes_(total_bytes),
      limit_(total_bytes) {
  if (start_ == MAP_FAILED) fail("no addresses could be reserved for its memory");
}

void* Memory::allocate(std::size_t bytes) {
  if (bytes > free_bytes()) return nullptr;
  // Take the first gap that fits, so that addresses are reused as they are in CUDA.
  std::size_t offset = 0;
  for (const auto& [data, size] : allocations_) {
    if (start_ + offset + bytes <= data) break;
    offset = data - start_ + round_up(size, kPage);
  }
  allocations_[start_ + offset] = bytes;
  used_bytes_ += bytes;

  const bool was_open = is_open_;
  set_open(true);
  poison(start_ + offset, bytes);
  set_open(was_open);
  return start_ + offset;
}

void Memory::release(void* data) {
  const auto allocation = allocations_.extract(static_cast<std::byte*>(data));
  if (!allocation) fail("cudaFree was given memory that is not allocated");
  used_bytes_ -= allocation.mapped();
  madvise(data, allocation.mapped(), MADV_DONTNEED);
}

std::size_t Memory::free_bytes() const { return limit_ - std::min(used_bytes_, limit_); }

bool Memory::is_on_gpu(const void* data) const {
  return data >= start_ && data < start_ + kAddressRange;
}

void Memory::require(const void* data, std::size_t bytes, const char* what) const {
  const auto* first = static_cast<const std::byte*>(data);
  if (const auto next = allocations_.upper_bound(first); next != allocations_.begin()) {
    const auto& [allocation, size] = *std::prev(next);
    if (first + bytes <= allocation + size) return;
  }
  fail(fmt::format("the {} bytes of {} are not within one allocation", bytes, what));
}

void Memory::set_open(bool is_open) {
  if (is_open == is_open_) return;
  mprotect(start_, kAddressRange, is_open ? PROT_READ | PROT_WRITE : PROT_NONE);
  is_open_ = is_open;
}

void poison(void* data, std::size_t bytes) { std::memset(data, 0xff, std::min(bytes, kMebibyte)); }

void clear(void* data, std::size_t bytes) {
  const bool is_aligned = reinterpret_cast<std::uintptr_t>(data) % kPage == 0;
  const std::size_t dropped = is_aligned && bytes > kMebibyte ? bytes / kPage * kPage : 0;
  if (dropped > 0) madvise(data, dropped, MADV_DONTNEED);
  std::memset(static_cast<std::byte*>(data) + dropped, 0, bytes - dropped);
}

}  // namespace dnv2::stand_in
