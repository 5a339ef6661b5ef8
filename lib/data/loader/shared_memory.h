#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

namespace dnv2::loader {

// Zeroed memory that other processes of this host can map too. Pages are taken when first written.
// It has no name in /dev/shm, so a container's 64 MB do not bound it, and a crash leaves nothing.
class SharedMemory {
 public:
  // Tells another process where the memory is, for as long as its creator keeps it.
  struct Ticket {
    int process = 0;
    int descriptor = -1;
    std::uint64_t token = 0;
  };

  // Both give null if the system refuses, as it does a ticket from another container.
  static std::unique_ptr<SharedMemory> create(std::size_t bytes);
  static std::unique_ptr<SharedMemory> join(const Ticket& ticket);

  SharedMemory(int descriptor, std::uint64_t token);
  ~SharedMemory();
  SharedMemory(const SharedMemory&) = delete;
  SharedMemory& operator=(const SharedMemory&) = delete;

  std::span<std::byte> bytes() const { return bytes_; }
  const Ticket& ticket() const { return ticket_; }

 private:
  bool map();

  Ticket ticket_;
  std::span<std::byte> bytes_;
};

}  // namespace dnv2::loader
