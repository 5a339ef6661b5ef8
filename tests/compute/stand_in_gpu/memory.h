// The stand-in's GPU memory.
#pragma once

#include <cstddef>
#include <map>

namespace dnv2::stand_in {

// One range of addresses, so that it can be closed to the host as a whole.
class Memory {
 public:
  explicit Memory(std::size_t total_bytes);

  // Null if there is not enough. It starts with NaNs.
  void* allocate(std::size_t bytes);
  void release(void* data);

  std::size_t total_bytes() const { return total_bytes_; }
  std::size_t free_bytes() const;
  // As if another program took all but this much.
  void shrink_to(std::size_t bytes) { limit_ = bytes; }

  bool is_on_gpu(const void* data) const;
  // Ends the process unless the bytes lie within one live allocation.
  void require(const void* data, std::size_t bytes, const char* what) const;

  // While it is closed, touching it is a segmentation fault, as it is with a real GPU's.
  void set_open(bool is_open);

 private:
  std::byte* start_;
  std::size_t total_bytes_;
  std::size_t limit_;
  std::size_t used_bytes_ = 0;
  bool is_open_ = true;
  std::map<const std::byte*, std::size_t> allocations_;
};

// Fills memory with NaNs of every type. Only its start, since workspaces can be huge.
void poison(void* data, std::size_t bytes);

// Like memset() to 0 in GPU memory, but whole pages cost nothing until they are used.
void clear(void* data, std::size_t bytes);

}  // namespace dnv2::stand_in
