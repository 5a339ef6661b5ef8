// Fakes of the NCCL functions that the CUDA module calls. Ranks on one host share a mapped file.
#include <dlfcn.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <nccl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <filesystem>
#include <map>
#include <span>
#include <string_view>

#include "base/files.h"
#include "compute/stand_in_gpu/gpu.h"
#include "compute/stand_in_gpu/launch.h"
#include "compute/stand_in_gpu/settings.h"

namespace dnv2::stand_in {
namespace {

constexpr int kMostRanks = 8;
constexpr std::size_t kMostValues = 32 << 20;
constexpr std::size_t kBufferBytes = 400 * kMebibyte;  // GPU memory that NCCL takes for itself

// The memory that ranks share. A rank can be one sum ahead of another, so each has two buffers.
struct Meeting {
  std::atomic<int> connected;
  std::array<std::atomic<int>, kMostRanks> sums_offered;
  std::array<std::array<std::array<float, kMostValues>, 2>, kMostRanks> values;
};

// One rank's communicator. It is never destroyed, since its tasks may still be in a stream.
struct Communicator {
  Meeting& meeting;
  int rank;
  int ranks;
  void* buffers;
  int sums = 0;
  Work queue_sum;  // queues the pending sum; called by the next get_async_error()
  std::atomic<bool> is_broken = false;
  std::atomic<bool> is_aborted = false;

  bool offer(int sum, std::span<float> values) {
    is_broken = sum == settings().break_sum && rank == ranks - 1;
    if (is_broken) return is_aborted;
    gpu().memory.require(values.data(), values.size_bytes(), "a sum");
    std::ranges::copy(values, meeting.values[rank][sum % 2].begin());
    poison(values.data(), values.size_bytes());
    meeting.sums_offered[rank] = sum;
    return true;
  }

  bool collect(int sum, std::span<float> values) const {
    const auto has_offered = [&](const std::atomic<int>& offered) { return offered >= sum; };
    if (!std::all_of(meeting.sums_offered.begin(), meeting.sums_offered.begin() + ranks,
                     has_offered)) {
      return is_aborted;
    }
    std::ranges::fill(values, 0);
    for (int other = 0; other < ranks; ++other) {
      std::ranges::transform(values, meeting.values[other][sum % 2], values.begin(), std::plus());
    }
    ++gpu().changes;
    return true;
  }
};

Communicator& communicator_of(ncclComm_t handle) {
  return *reinterpret_cast<Communicator*>(handle);
}

ncclResult_t get_version(int* version) {
  *version = NCCL_VERSION_CODE;
  return ncclSuccess;
}

ncclResult_t get_unique_id(ncclUniqueId* id) {
  const std::string path = std::filesystem::temp_directory_path() / "stand-in-nccl-XXXXXX";
  *id = {};
  path.copy(id->internal, sizeof id->internal - 1);
  const int file = mkstemp(id->internal);
  if (file < 0) return ncclSystemError;
  const bool has_size = ftruncate(file, sizeof(Meeting)) == 0;
  close(file);
  return has_size ? ncclSuccess : ncclSystemError;
}

ncclResult_t init_rank(ncclComm_t* handle, int ranks, ncclUniqueId id, int rank,
                       ncclConfig_t* config) {
  if (ranks > kMostRanks || config->blocking != 0) return ncclInvalidArgument;
  const int file = open(id.internal, O_RDWR);
  void* mapped = mmap(nullptr, sizeof(Meeting), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  if (mapped == MAP_FAILED) return ncclSystemError;
  close(file);
  Meeting& meeting = *static_cast<Meeting*>(mapped);
  if (++meeting.connected == ranks) unlink(id.internal);

  const std::scoped_lock lock(gpu().mutex);
  void* buffers = gpu().memory.allocate(kBufferBytes);
  if (!buffers) return ncclUnhandledCudaError;
  ++gpu().counters.communicators;
  if (ranks > 1) gpu().keep_moving();
  *handle = reinterpret_cast<ncclComm_t>(new Communicator{meeting, rank, ranks, buffers});
  return ncclInProgress;
}

// Returns before the sum is queued on the stream, as a non-blocking communicator may.
ncclResult_t all_reduce(const void* input, void* output, std::size_t count, ncclDataType_t type,
                        ncclRedOp_t operation, ncclComm_t handle, cudaStream_t stream) {
  Communicator& link = communicator_of(handle);
  if (link.queue_sum || link.meeting.connected < link.ranks) return ncclInvalidUsage;
  if (input != output || count > kMostValues || type != ncclFloat || operation != ncclSum) {
    return ncclInvalidArgument;
  }
  const std::span values(static_cast<float*>(output), count);
  link.queue_sum = [&link, values, stream, sum = ++link.sums] {
    const std::scoped_lock lock(gpu().mutex);
    gpu().queue_task(stream, {.try_to_run = [=, &link] { return link.offer(sum, values); }});
    gpu().queue_task(stream, {.try_to_run = [=, &link] { return link.collect(sum, values); }});
  };
  return ncclInProgress;
}

ncclResult_t get_async_error(ncclComm_t handle, ncclResult_t* state) {
  Communicator& link = communicator_of(handle);
  // Report a broken link only once every sum is queued, when the host has stopped polling.
  if (link.queue_sum) {
    std::exchange(link.queue_sum, {})();
    *state = ncclSuccess;
  } else if (link.is_broken) {
    *state = ncclRemoteError;
  } else {
    *state = link.meeting.connected < link.ranks ? ncclInProgress : ncclSuccess;
  }
  return ncclSuccess;
}

ncclResult_t abort_communicator(ncclComm_t handle) {
  communicator_of(handle).is_aborted = true;
  const std::scoped_lock lock(gpu().mutex);
  gpu().memory.release(communicator_of(handle).buffers);
  return ncclSuccess;
}

const char* get_error_string(ncclResult_t result) {
  return result == ncclRemoteError ? "remote process exited or there was a network error"
                                   : "the stand-in refused the call";
}

const char* get_last_error(ncclComm_t /*handle*/) { return "the stand-in's link"; }

// Returns a function's address. Naming its type makes the compiler check it against NCCL's header.
template <typename Function>
void* address_as(Function* function) {
  return reinterpret_cast<void*>(function);
}

std::map<std::string_view, void*>& nccl_functions() {
  static std::map<std::string_view, void*> functions{
      {"ncclGetVersion", address_as<decltype(ncclGetVersion)>(get_version)},
      {"ncclGetUniqueId", address_as<decltype(ncclGetUniqueId)>(get_unique_id)},
      {"ncclCommInitRankConfig", address_as<decltype(ncclCommInitRankConfig)>(init_rank)},
      {"ncclAllReduce", address_as<decltype(ncclAllReduce)>(all_reduce)},
      {"ncclCommGetAsyncError", address_as<decltype(ncclCommGetAsyncError)>(get_async_error)},
      {"ncclCommAbort", address_as<decltype(ncclCommAbort)>(abort_communicator)},
      {"ncclGetErrorString", address_as<decltype(ncclGetErrorString)>(get_error_string)},
      {"ncclGetLastError", address_as<decltype(ncclGetLastError)>(get_last_error)}};
  return functions;
}

}  // namespace

// The module opens NCCL at run time, and gets these functions instead.
// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): the linker's names

extern "C" void* __real_dlopen(const char* file, int flags);
extern "C" void* __real_dlsym(void* library, const char* name);

extern "C" void* __wrap_dlopen(const char* file, int flags) {
  const bool is_nccl = file && std::string_view(file).starts_with("libnccl");
  return is_nccl ? &nccl_functions() : __real_dlopen(file, flags);
}

extern "C" void* __wrap_dlsym(void* library, const char* name) {
  return library == &nccl_functions() ? nccl_functions()[name] : __real_dlsym(library, name);
}

// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

}  // namespace dnv2::stand_in
