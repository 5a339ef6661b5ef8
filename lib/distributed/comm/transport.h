// The interface to MPI. It is implemented in a shared library that only multi-rank jobs load.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>

namespace dnv2::comm {

struct Placement {
  int rank = 0;
  int size = 1;
  // The rank's index among the ranks on this host, and their number.
  int local_rank = 0;
  int local_size = 1;
};

// Non-blocking communication: only finish() waits for other ranks. Failures throw Error.
class Transport {
 public:
  // Polls a collective so that it makes progress, and returns whether it is complete.
  using Pending = std::function<bool()>;

  virtual ~Transport() = default;
  virtual Placement placement() const = 0;

  // Start collectives from one thread only, and do not touch their memory until they complete.
  virtual Pending start_sum(std::span<float> values) = 0;
  // Starts an in-place all-gather. Rank r's bytes are all[offsets[r], offsets[r] + sizes[r]).
  virtual Pending start_gather(void* all, std::span<const int> sizes,
                               std::span<const int> offsets) = 0;

  // Notes are messages on a side channel, for use by one thread other than that of the collectives.
  // A note is dropped if the previous one to that rank is still being sent.
  virtual void post_note(int rank, const std::string& note) = 0;
  virtual std::optional<std::string> take_note() = 0;

  virtual void finish() = 0;
  // Ends every rank.
  virtual void abort(int status) = 0;
};

// Returns whether mpirun, srun or a similar launcher started this process as one of several.
bool is_one_of_several();

// The environment variable that sets the folder of Open MPI's shared-memory files.
inline constexpr const char* kMemoryFolderVariable = "OMPI_MCA_btl_sm_backing_directory";
std::filesystem::path default_memory_folder();

// Loads the MPI module and initialises MPI. Blocks until all ranks have called it.
std::unique_ptr<Transport> connect_to_ranks();

}  // namespace dnv2::comm

// The MPI module's entry point. The caller owns the returned transport.
extern "C" dnv2::comm::Transport* dnv2_connect_mpi();
