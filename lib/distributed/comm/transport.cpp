#include "distributed/comm/transport.h"

#include <dlfcn.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <system_error>
#include <vector>

#include "base/error.h"
#include "base/files.h"
#include "base/host.h"

namespace dnv2::comm {
namespace {

struct Announcement {
  const char* variable = nullptr;
  int ranks = 1;
};

// Returns the number of ranks, from the variables set by Open MPI, MPICH-like launchers or srun.
Announcement announced_size() {
  // Without PMIx, the tasks of a Slurm step are independent programs, not ranks.
  std::vector variables = {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE"};
  if (std::getenv("PMIX_RANK")) variables.push_back("SLURM_STEP_NUM_TASKS");
  for (const char* variable : variables) {
    const char* value = std::getenv(variable);
    if (value) return {variable, static_cast<int>(std::strtol(value, nullptr, 10))};
  }
  return {};
}

// Sets defaults for Open MPI's environment variables, without overriding the user's values.
void prepare_environment() {
  // UCX takes seconds to probe for hardware that our small messages have no use for.
  setenv("OMPI_MCA_pml", "ob1", 0);
  setenv("UCX_MEM_EVENTS", "n", 0);
  // Open MPI does not start unless HOME is set.
  setenv("HOME", "/", 0);
  setenv(kMemoryFolderVariable, default_memory_folder().c_str(), 0);
}

}  // namespace

// Avoids a small /dev/shm: a container's has 64 MB, and a rank that outgrows it dies of SIGBUS.
std::filesystem::path default_memory_folder() {
  std::error_code failure;
  const bool is_roomy = std::filesystem::space("/dev/shm", failure).capacity >= 512 * kMebibyte;
  return is_roomy && !failure && access("/dev/shm", W_OK) == 0
             ? "/dev/shm"
             : std::filesystem::temp_directory_path();
}

bool is_one_of_several() { return announced_size().ranks > 1; }

std::unique_ptr<Transport> connect_to_ranks() {
  prepare_environment();
  const std::filesystem::path module = install_prefix() / "lib" / "libdetectnet_v2_mpi.so";
  // RTLD_GLOBAL is needed because Open MPI's own plug-ins look up its symbols.
  void* library = dlopen(module.c_str(), RTLD_NOW | RTLD_GLOBAL);
  void* entry_point = library ? dlsym(library, "dnv2_connect_mpi") : nullptr;
  if (!entry_point) throw Error("the MPI module did not load: {}", dlerror());
  std::unique_ptr<Transport> transport(
      reinterpret_cast<decltype(&dnv2_connect_mpi)>(entry_point)());

  const Announcement announced = announced_size();
  if (transport->placement().size != announced.ranks) {
    throw InputError(
        "{} says that {} processes were started, but MPI connects {}, so each would train on its "
        "own. Start them with Open MPI 5's mpirun, with srun --mpi=pmix, or with --gpus",
        announced.variable, announced.ranks, transport->placement().size);
  }
  return transport;
}

}  // namespace dnv2::comm
