#include "compute/backend_cuda/module/nccl_reducer.h"

#include <cstdlib>
#include <cstring>
#include <mutex>
#include <thread>
#include <utility>

#include "base/error.h"
#include "compute/backend_cuda/module/resources.h"
#include "compute/backend_cuda/module/status.h"

namespace dnv2::backend_cuda {
namespace {

// Sums gradients with NCCL. The communicator is non-blocking, so the training thread is never
// inside NCCL for long, and the watchdog thread can check or abort it between calls.
class NcclReducer final : public device::GradientReducer {
 public:
  NcclReducer(const Nccl& nccl, const ncclUniqueId& id, int rank, int ranks, cudaStream_t queue)
      : nccl_(nccl),
        queue_(queue),
        stream_(create_stream()),
        handover_(record_event(queue, cudaEventDisableTiming)) {
    backend_cuda::check(cudaGetDevice(&gpu_), "cudaGetDevice");
    ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
    config.blocking = 0;
    nccl_.check(nccl_.init_rank(&communicator_, ranks, id, rank, &config),
                "ncclCommInitRankConfig");
    await("connecting the GPUs");
  }

  // All sums have finished by now, so abort: unlike ncclCommDestroy, that needs no other rank.
  ~NcclReducer() override { NcclReducer::abort(); }

  void start_sum(int /*bucket*/, std::span<float> values) override {
    hand_over(queue_, stream_.get(), handover_);
    call("ncclAllReduce", [&] {
      return nccl_.all_reduce(values.data(), values.data(), values.size(), ncclFloat, ncclSum,
                              communicator_, stream_.get());
    });
    // The non-blocking all-reduce may not be queued on the stream until await() returns.
    await("ncclAllReduce");
  }

  void finish() override { hand_over(stream_.get(), queue_, handover_); }

  // Polls NCCL for errors. A link that breaks during a sum would otherwise hang GPU and host.
  void check() override {
    const std::unique_lock lock(mutex_, std::try_to_lock);
    if (!lock || !communicator_) return;
    ncclResult_t state = ncclSuccess;
    nccl_.check(nccl_.get_async_error(communicator_, &state), "ncclCommGetAsyncError");
    nccl_.check(state, "a sum across the GPUs");
  }

  void abort() override {
    const std::scoped_lock lock(mutex_);
    cudaSetDevice(gpu_);  // the watchdog thread's current GPU would otherwise be GPU 0
    if (communicator_) nccl_.abort(std::exchange(communicator_, nullptr));
  }

 private:
  void call(const char* name, const auto& function) {
    const std::scoped_lock lock(mutex_);
    if (!communicator_) throw Error("{} was aborted", name);
    nccl_.check(function(), name);
  }

  void await(const char* what) {
    ncclResult_t state = ncclInProgress;
    while (state == ncclInProgress) {
      call(what, [&] { return nccl_.get_async_error(communicator_, &state); });
      std::this_thread::yield();
    }
    nccl_.check(state, what);
  }

  const Nccl& nccl_;
  int gpu_ = 0;
  cudaStream_t queue_;
  Stream stream_;
  Event handover_;
  std::mutex mutex_;
  ncclComm_t communicator_ = nullptr;
};

}  // namespace

std::string new_nccl_rendezvous(const Nccl& nccl) {
  ncclUniqueId id{};
  nccl.check(nccl.get_unique_id(&id), "ncclGetUniqueId");
  return {reinterpret_cast<const char*>(&id), sizeof id};
}

std::unique_ptr<device::GradientReducer> connect_nccl(const Nccl& nccl,
                                                      const std::string& rendezvous, int rank,
                                                      int ranks, cudaStream_t queue,
                                                      bool deterministic) {
  ncclUniqueId id{};
  if (rendezvous.size() != sizeof id) throw Error("rank 0 is not on a GPU, and this rank is");
  std::memcpy(&id, rendezvous.data(), sizeof id);
  if (deterministic) {
    // Fix NCCL's algorithm and protocol, since the order of the additions depends on both.
    setenv("NCCL_ALGO", "Ring", 0);
    setenv("NCCL_PROTO", "Simple", 0);
  }
  return std::make_unique<NcclReducer>(nccl, id, rank, ranks, queue);
}

}  // namespace dnv2::backend_cuda
