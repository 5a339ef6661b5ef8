#include "compute/backend_cuda/module/nccl_library.h"

#include <dlfcn.h>

#include "base/error.h"

namespace dnv2::backend_cuda {
namespace {

constexpr const char* kNcclFile = "libnccl.so.2";

Nccl open_nccl(FindLibrary find_library) {
  // Try dlopen() here first: only a call from the module searches the module's run path.
  void* library = dlopen(kNcclFile, RTLD_NOW | RTLD_LOCAL);
  if (!library) library = find_library(kNcclFile);

  const auto bind = [library]<typename Function>(Function*& function, const char* name) {
    function = reinterpret_cast<Function*>(dlsym(library, name));
    if (!function) throw InputError("this NCCL has no {}; install NCCL 2.14 or later", name);
  };
  Nccl nccl{};
  bind(nccl.get_version, "ncclGetVersion");
  bind(nccl.get_unique_id, "ncclGetUniqueId");
  bind(nccl.init_rank, "ncclCommInitRankConfig");
  bind(nccl.all_reduce, "ncclAllReduce");
  bind(nccl.get_async_error, "ncclCommGetAsyncError");
  bind(nccl.abort, "ncclCommAbort");
  bind(nccl.get_error_string, "ncclGetErrorString");
  bind(nccl.get_last_error, "ncclGetLastError");
  return nccl;
}

}  // namespace

void Nccl::check(ncclResult_t result, const char* what) const {
  if (result == ncclSuccess || result == ncclInProgress) return;
  throw Error("NCCL: {} failed: {} ({}); NCCL_DEBUG=INFO shows more", what,
              get_error_string(result), get_last_error(nullptr));
}

const Nccl& load_nccl(FindLibrary find_library) {
  static const Nccl nccl = open_nccl(find_library);
  return nccl;
}

}  // namespace dnv2::backend_cuda
