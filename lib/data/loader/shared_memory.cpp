#include "data/loader/shared_memory.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include <filesystem>
#include <random>
#include <string>

namespace dnv2::loader {
namespace {

std::string name_for(std::uint64_t token) { return fmt::format("detectnet_v2-{:016x}", token); }

}  // namespace

std::unique_ptr<SharedMemory> SharedMemory::create(std::size_t bytes) {
  std::random_device entropy;
  const std::uint64_t token = std::uniform_int_distribution<std::uint64_t>()(entropy);
  auto memory =
      std::make_unique<SharedMemory>(memfd_create(name_for(token).c_str(), MFD_CLOEXEC), token);
  const bool is_sized = ftruncate(memory->ticket_.descriptor, static_cast<off_t>(bytes)) == 0;
  return is_sized && memory->map() ? std::move(memory) : nullptr;
}

std::unique_ptr<SharedMemory> SharedMemory::join(const Ticket& ticket) {
  const std::string link = fmt::format("/proc/{}/fd/{}", ticket.process, ticket.descriptor);
  // Checks the memfd's name, since in another container this pid and descriptor may be any file.
  std::error_code unreadable;
  const std::string target = std::filesystem::read_symlink(link, unreadable);
  if (!target.starts_with("/memfd:" + name_for(ticket.token))) return nullptr;
  auto memory =
      std::make_unique<SharedMemory>(open(link.c_str(), O_RDWR | O_CLOEXEC), ticket.token);
  return memory->map() ? std::move(memory) : nullptr;
}

SharedMemory::SharedMemory(int descriptor, std::uint64_t token)
    : ticket_{getpid(), descriptor, token} {}

SharedMemory::~SharedMemory() {
  if (!bytes_.empty()) munmap(bytes_.data(), bytes_.size());
  if (ticket_.descriptor >= 0) close(ticket_.descriptor);
}

bool SharedMemory::map() {
  const off_t size = lseek(ticket_.descriptor, 0, SEEK_END);
  void* data = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, ticket_.descriptor, 0);
  if (data == MAP_FAILED) return false;
  bytes_ = {static_cast<std::byte*>(data), static_cast<std::size_t>(size)};
  return true;
}

}  // namespace dnv2::loader
