#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

namespace dnv2::loader {

// Zeroed memory that other processes on this host can map. Pages are allocated on first write. It
// is not in /dev/shm, so a container's 64 MB limit does not apply, and a crash leaves no file.
class SharedMemory {
 public:
  // Lets another process find the memory, for as long as its creator keeps it open.
  struct Ticket {
    int process = 0;
    int descriptor = -1;
    std::uint64_t token = 0;
  };

  // create() and join() return null on failure, as with a ticket from another container.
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
