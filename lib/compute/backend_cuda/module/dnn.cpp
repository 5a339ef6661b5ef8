#include "compute/backend_cuda/module/dnn.h"

#include <algorithm>
#include <cstdlib>
#include <limits>
#include <sstream>

#include "base/error.h"
#include "base/files.h"
#include "compute/backend_cuda/module/status.h"
#include "compute/backend_cuda/planner.h"

namespace dnv2::backend_cuda {
namespace {

// Increase this when the rules for choosing engines change, to invalidate cached choices.
constexpr int kRulesVersion = 2;

// A workspace limit set by free memory is rounded to this, so the tuning cache's key stays stable.
constexpr std::size_t kCapStep = 64 * kMebibyte;

// Returns the tuning cache's key: everything that the choice of engine depends on. That includes
// NVIDIA_TF32_OVERRIDE, since with 0 fp32 has no tensor-core engines.
std::string cache_key(const std::string& platform, const Convolution& convolution,
                      const EngineRules& rules) {
  const char* tf32 = std::getenv("NVIDIA_TF32_OVERRIDE");
  return fmt::format("rules {}, {}, TF32 override {:?}: {}, padded by {}, within {} MiB",
                     kRulesVersion, platform, tf32 ? tf32 : "", describe(convolution),
                     convolution.window.padding, rules.max_workspace_bytes / kMebibyte);
}

}  // namespace

Dnn::Dnn(cudaStream_t stream, device::Workspace& workspace, device::BackendOptions options,
         std::string platform)
    : stream_(stream),
      workspace_(workspace),
      options_(std::move(options)),
      platform_(std::move(platform)),
      cache_(options_.tuning_cache) {
  cudnnHandle_t handle = nullptr;
  check(cudnnCreate(&handle), "cudnnCreate");
  handle_.reset(handle);
  check(cudnnSetStream(handle, stream), "cudnnSetStream");
}

device::PreparedOperation Dnn::prepare(const BoundConvolution& bound) {
  const Engine engine = choose(bound);
  workspace_.reserve(engine.workspace_bytes());
  return [this, engine, addresses = bound.addresses] {
    engine.run(handle_.get(), addresses, workspace_.data());
  };
}

Engine Dnn::choose(const BoundConvolution& bound) {
  for (const auto& [convolution, engine] : chosen_) {
    if (convolution == bound.convolution) return engine;
  }
  const Engine engine =
      options_.deterministic ? first_deterministic(bound.convolution) : recall_or_tune(bound);
  chosen_.emplace_back(bound.convolution, engine);
  return engine;
}

// Chooses an engine without regard to timing or free memory, so that every run gets the same one.
Engine Dnn::first_deterministic(const Convolution& convolution) const {
  const EngineRules rules{.deterministic = true, .max_workspace_bytes = workspace_cap(convolution)};
  const Engine engine = find_engines(convolution, handle_.get(), rules).front();
  explain(convolution, engine, "not timed");
  return engine;
}

Engine Dnn::recall_or_tune(const BoundConvolution& bound) {
  const Convolution& convolution = bound.convolution;
  const EngineRules rules{.admits_narrow_sums = convolution.type == device::DataType::kFloat16,
                          .max_workspace_bytes = affordable_workspace(convolution)};
  const std::string key = cache_key(platform_, convolution, rules);
  if (const std::optional<TimedEngine> recalled = recall(convolution, rules, key)) {
    explain(convolution, recalled->engine,
            fmt::format("{:.3f} ms, recalled", 1e3 * recalled->time.count()));
    return recalled->engine;
  }

  const auto [engine, time] = tune(bound, rules);
  explain(convolution, engine, fmt::format("{:.3f} ms, timed now", 1e3 * time.count()));
  try {
    cache_.remember(key, fmt::format("{} {:.3e}", engine.name(), time.count()));
  } catch (const Error& failure) {
    options_.warn(fmt::format("The next run must time its convolutions again: {}", failure.what()));
  }
  return engine;
}

std::optional<TimedEngine> Dnn::recall(const Convolution& convolution, EngineRules rules,
                                       const std::string& key) const {
  std::istringstream entry(cache_.find(key));
  double seconds = 0;
  if (!(entry >> rules.name >> seconds)) return std::nullopt;
  try {
    return TimedEngine{find_engines(convolution, handle_.get(), rules).front(), Seconds(seconds)};
  } catch (const Error&) {
    return std::nullopt;  // a damaged cache entry may name no real engine
  }
}

TimedEngine Dnn::tune(const BoundConvolution& bound, EngineRules rules) {
  rules.max_count = std::numeric_limits<std::size_t>::max();
  std::vector<Engine> engines = find_engines(bound.convolution, handle_.get(), rules);
  workspace_.reserve(std::ranges::max(engines, {}, &Engine::workspace_bytes).workspace_bytes());
  return Tuner{handle_.get(), stream_, workspace_.data(), bound}.find_fastest(std::move(engines));
}

std::size_t Dnn::affordable_workspace(const Convolution& convolution) {
  const std::size_t available = workspace_.bytes() + free_gpu_bytes();
  const std::size_t for_libraries = std::min(available, GpuPlanner().library_bytes(1));
  const std::size_t room = workspace_limit_.value_or(available - for_libraries);
  const std::size_t cap = workspace_cap(convolution);
  if (room >= cap) return cap;

  const std::size_t lowered = room / kCapStep * kCapStep;
  if (!std::exchange(has_warned_of_memory_, true)) {
    options_.warn(fmt::format(
        "GPU memory is short, so cuDNN has {} MiB of workspace instead of {}, and may be slower. A "
        "smaller batch would leave it more",
        lowered / kMebibyte, cap / kMebibyte));
  }
  return lowered;
}

void Dnn::explain(const Convolution& convolution, const Engine& engine,
                  std::string_view how) const {
  options_.explain(fmt::format("Engine for {}: {} ({}), {:.1f} MiB of workspace, {}",
                               describe(convolution), engine.name(), engine.notes(),
                               1.0 * engine.workspace_bytes() / kMebibyte, how));
}

}  // namespace dnv2::backend_cuda
