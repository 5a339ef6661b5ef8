// What ranks need from MPI. It lives in a module that is loaded only for a job of several ranks.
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
  // Among the ranks on this host.
  int local_rank = 0;
  int local_size = 1;
};

// No call waits for another rank but finish(). Failures throw Error.
class Transport {
 public:
  // Moves a collective along, and says whether it is complete.
  using Pending = std::function<bool()>;

  virtual ~Transport() = default;
  virtual Placement placement() const = 0;

  // Collectives, for one thread. Leave the memory alone until they are complete.
  virtual Pending start_sum(std::span<float> values) = 0;
  // Rank r's bytes are all[offsets[r], offsets[r] + sizes[r]). This rank's are in place already.
  virtual Pending start_gather(void* all, std::span<const int> sizes,
                               std::span<const int> offsets) = 0;

  // A side channel, for one other thread. A note is dropped if that rank has not taken the last.
  virtual void post_note(int rank, const std::string& note) = 0;
  virtual std::optional<std::string> take_note() = 0;

  virtual void finish() = 0;
  // Ends every rank.
  virtual void abort(int status) = 0;
};

// Whether mpirun, srun or the like started this process as one of several.
bool is_one_of_several();

// Where Open MPI keeps the memory that a host's ranks share.
inline constexpr const char* kMemoryFolderVariable = "OMPI_MCA_btl_sm_backing_directory";
std::filesystem::path default_memory_folder();

// Blocks until all ranks have called it.
std::unique_ptr<Transport> connect_to_ranks();

}  // namespace dnv2::comm

// The module's entry point. The caller owns the result.
extern "C" dnv2::comm::Transport* dnv2_connect_mpi();
