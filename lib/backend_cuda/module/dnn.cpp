#include "backend_cuda/module/dnn.h"

#include <algorithm>
#include <string>

#include "backend_cuda/module/status.h"
#include "base/error.h"

namespace dnv2::backend_cuda {
namespace {

constexpr std::size_t kCandidates = 10;
constexpr int kTimedRuns = 3;

EngineRules rules_for_free_memory() {
  EngineRules rules;
  rules.max_workspace_bytes = std::min(rules.max_workspace_bytes, free_gpu_bytes() / 2);
  return rules;
}

}  // namespace

Dnn::Dnn(cudaStream_t stream, device::BackendOptions options, std::string platform)
    : stream_(stream),
      options_(std::move(options)),
      platform_(std::move(platform)),
      cache_(options_.tuning_cache) {
  cudnnHandle_t handle = nullptr;
  check(cudnnCreate(&handle), "cudnnCreate");
  handle_.reset(handle);
  check(cudnnSetStream(handle, stream), "cudnnSetStream");
}

Engine Dnn::choose(const BoundConvolution& bound) {
  for (const auto& [convolution, engine] : chosen_) {
    if (convolution == bound.convolution) return engine;
  }
  // A deterministic choice may depend neither on timing nor on how much memory is free.
  const Engine engine =
      options_.deterministic
          ? find_engines(bound.convolution, handle(), {.deterministic = true}).front()
          : recall_or_tune(bound);
  chosen_.emplace_back(bound.convolution, engine);
  return engine;
}

Engine Dnn::recall_or_tune(const BoundConvolution& bound) {
  const std::string key =
      fmt::format("{}: {}, padded by {}", platform_, describe(bound.convolution),
                  bound.convolution.window.padding);
  if (auto recalled = find_named(bound.convolution, cache_.find(key))) return std::move(*recalled);
  Engine fastest = tune(bound);
  try {
    cache_.remember(key, fastest.name());
  } catch (const Error& failure) {
    options_.warn(fmt::format("The next run must time its convolutions again: {}", failure.what()));
  }
  return fastest;
}

// The engine may need more memory than is free today.
std::optional<Engine> Dnn::find_named(const Convolution& convolution,
                                      const std::string& name) const {
  if (name.empty()) return std::nullopt;
  EngineRules rules = rules_for_free_memory();
  rules.name = name;
  try {
    return find_engines(convolution, handle(), rules).front();
  } catch (const Error&) {
    return std::nullopt;
  }
}

Engine Dnn::tune(const BoundConvolution& bound) const {
  EngineRules rules = rules_for_free_memory();
  rules.max_count = kCandidates;
  const std::vector<Engine> engines = find_engines(bound.convolution, handle(), rules);
  const device::Buffer workspace = allocate_on_gpu(
      std::ranges::max(engines, {}, &Engine::workspace_bytes).workspace_bytes(), stream_);

  const Engine* fastest = nullptr;
  Seconds shortest = Seconds::max();
  std::string failure;
  for (const Engine& engine : engines) {
    try {
      // The first run loads the engine's code. It is also where an engine may turn out not to fit.
      engine.run(handle(), bound.addresses, workspace.data());
    } catch (const Error& error) {
      failure = error.what();
      continue;
    }
    const Seconds time = time_on(stream_, [&] {
      for (int run = 0; run < kTimedRuns; ++run) {
        engine.run(handle(), bound.addresses, workspace.data());
      }
    });
    if (time < shortest) {
      shortest = time;
      fastest = &engine;
    }
  }
  if (!fastest) throw Error("no engine can run {}: {}", describe(bound.convolution), failure);
  return *fastest;
}

}  // namespace dnv2::backend_cuda
