// cuDNN's engines for one convolution. This hides cudnn-frontend, which is slow to compile.
#pragma once

#include <cudnn.h>

#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "compute/backend_cuda/convolution.h"

namespace dnv2::backend_cuda {

// The properties of a GPU that need not be present. Engines can be found for it, but not run.
struct DescribedGpu {
  int sm_version = 0;
  std::string properties;  // device properties in cuDNN's JSON format
};

using EngineTarget = std::variant<cudnnHandle_t, DescribedGpu>;

struct EngineRules {
  bool deterministic = false;
  bool admits_narrow_sums = false;
  std::size_t max_workspace_bytes = std::numeric_limits<std::int64_t>::max();
  std::size_t max_count = 1;
  std::string name;  // if not empty, selects only the engine with this name
};

// The numerical properties that cuDNN reports for an engine, which it calls notes.
struct EngineNotes {
  bool tensor_cores = false;
  bool narrow_sums = false;  // the engine adds some partial sums in 16 bits
  bool nondeterministic = false;
};

// Formats the notes, for example as "tensor cores, deterministic".
std::string format_as(const EngineNotes& notes);

class EngineGraph;

// A convolution that is ready to run.
class Engine {
 public:
  Engine(std::shared_ptr<const EngineGraph> graph, std::int64_t index);

  std::size_t workspace_bytes() const { return workspace_bytes_; }
  // Returns the engine's name and settings, such as "eng23_k2=1", valid for one cuDNN version only.
  std::string name() const;

  EngineNotes notes() const;

  // Queues the convolution on the handle's stream.
  void run(cudnnHandle_t handle, const Addresses& addresses, void* workspace) const;

 private:
  std::shared_ptr<const EngineGraph> graph_;
  std::int64_t index_;
  std::size_t workspace_bytes_;
};

// Returns the engines that satisfy the rules: those that use tensor cores first, and otherwise in
// the order of cuDNN's heuristics. Throws Error if there is none.
std::vector<Engine> find_engines(const Convolution& convolution, const EngineTarget& target,
                                 const EngineRules& rules);

// Returns a description of the convolution, for messages.
std::string describe(const Convolution& convolution);

}  // namespace dnv2::backend_cuda
