#pragma once

#include <cudnn.h>

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "compute/backend_cuda/lowering.h"
#include "compute/backend_cuda/module/resources.h"
#include "compute/backend_cuda/module/tuner.h"
#include "compute/backend_cuda/tuning_cache.h"

namespace dnv2::backend_cuda {

// Runs cuDNN convolutions on one stream, and remembers the engine chosen for each.
class Dnn {
 public:
  // `platform` names the GPU and the library versions; cached timings are valid only for those.
  Dnn(cudaStream_t stream, device::Workspace& workspace, device::BackendOptions options,
      std::string platform);

  // Limits the workspace of engines chosen from now on. By default they may use the free memory.
  void limit_workspace(std::size_t bytes) { workspace_limit_ = bytes; }

  // Prepares a convolution with the fastest engine, timed now or by an earlier run; in
  // deterministic mode, with the first deterministic one. Equal convolutions share one choice.
  device::PreparedOperation prepare(const BoundConvolution& bound);

 private:
  Engine choose(const BoundConvolution& bound);
  Engine first_deterministic(const Convolution& convolution) const;
  Engine recall_or_tune(const BoundConvolution& bound);
  std::optional<TimedEngine> recall(const Convolution& convolution, EngineRules rules,
                                    const std::string& key) const;
  TimedEngine tune(const BoundConvolution& bound, EngineRules rules);
  std::size_t affordable_workspace(const Convolution& convolution);
  void explain(const Convolution& convolution, const Engine& engine, std::string_view how) const;

  cudaStream_t stream_;
  device::Workspace& workspace_;
  std::optional<std::size_t> workspace_limit_;
  bool has_warned_of_memory_ = false;
  device::BackendOptions options_;
  std::string platform_;
  TuningCache cache_;
  Owned<cudnnHandle_t, cudnnDestroy> handle_;
  std::vector<std::pair<Convolution, Engine>> chosen_;
};

}  // namespace dnv2::backend_cuda
