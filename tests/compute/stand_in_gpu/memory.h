// The stand-in's GPU memory.
#pragma once

#include <cstddef>
#include <map>

namespace dnv2::stand_in {

// Allocates from one range of addresses, so that all of it can be protected from the host.
class Memory {
 public:
  explicit Memory(std::size_t total_bytes);

  // Returns memory that starts with NaNs, or null if there is not enough.
  void* allocate(std::size_t bytes);
  void release(void* data);

  std::size_t total_bytes() const { return total_bytes_; }
  std::size_t free_bytes() const;
  // Reduces the usable memory to `bytes`, as if another program had taken the rest.
  void shrink_to(std::size_t bytes) { limit_ = bytes; }

  bool is_on_gpu(const void* data) const;
  // Ends the process unless the bytes lie within one live allocation.
  void require(const void* data, std::size_t bytes, const char* what) const;

  // Allows or forbids access. Touching closed memory is a segmentation fault, as with a real GPU.
  void set_open(bool is_open);

 private:
  std::byte* start_;
  std::size_t total_bytes_;
  std::size_t limit_;
  std::size_t used_bytes_ = 0;
  bool is_open_ = true;
  std::map<const std::byte*, std::size_t> allocations_;
};

// Fills memory with bytes that are NaN in every type; only the first MiB, as workspaces are huge.
void poison(void* data, std::size_t bytes);

// Zeroes GPU memory like memset(), but whole pages cost nothing until they are used.
void clear(void* data, std::size_t bytes);

}  // namespace dnv2::stand_in
