// NCCL's functions, from a library that is loaded only when several GPUs need it.
#pragma once

#include <nccl.h>

#include "compute/backend_cuda/entry_point.h"

namespace dnv2::backend_cuda {

struct Nccl {
  decltype(&ncclGetVersion) get_version;
  decltype(&ncclGetUniqueId) get_unique_id;
  decltype(&ncclCommInitRankConfig) init_rank;
  decltype(&ncclAllReduce) all_reduce;
  decltype(&ncclCommGetAsyncError) get_async_error;
  decltype(&ncclCommAbort) abort;
  decltype(&ncclGetErrorString) get_error_string;
  decltype(&ncclGetLastError) get_last_error;

  // Throws an Error with NCCL's reason, unless the result is a success or still in progress.
  void check(ncclResult_t result, const char* what) const;
};

// Loads NCCL for the life of the process. Throws InputError if it is missing or too old.
const Nccl& load_nccl(FindLibrary find_library);

}  // namespace dnv2::backend_cuda
