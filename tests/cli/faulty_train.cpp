// `train` on CPU ranks, with the real launcher, and with a fault planted in the last rank.
//
//   faulty_train FAULT RANKS SPEC RESULTS [FIELD=VALUE...]
//
// The faults overflow, skip, hang, slow and error occur at the second gradient bucket of step 3,
// and memory just after the reducer connects. transport simulates GPUs that can exchange data only
// once the launcher has turned off two of NCCL's transports.

#include <cstdlib>
#include <limits>
#include <thread>

#include "base/error.h"
#include "base/liveness.h"
#include "base/log.h"
#include "compute/runtime/narrow_backend.h"
#include "distributed/launch/launcher.h"
#include "spec/load.h"
#include "training/loop/job.h"

namespace {

using namespace dnv2;

constexpr Seconds kStallTimeout{3};

class FaultyReducer final : public device::GradientReducer {
 public:
  FaultyReducer(std::unique_ptr<device::GradientReducer> inner, std::string fault)
      : inner_(std::move(inner)), fault_(std::move(fault)) {}

  void start_sum(int bucket, std::span<float> values) override {
    if (bucket == 0) ++step_;
    if (step_ == 3 && bucket == 1) {
      if (fault_ == "skip") return;
      if (fault_ == "overflow") values[0] = std::numeric_limits<float>::infinity();
      if (fault_ == "error") throw Error("the planted fault");
      if (fault_ == "hang") std::this_thread::sleep_for(100 * kStallTimeout);
      if (fault_ == "slow") work_for(2 * kStallTimeout);
    }
    inner_->start_sum(bucket, values);
  }
  void finish() override { inner_->finish(); }
  void abort() override { inner_->abort(); }

 private:
  static void work_for(Seconds time) {
    for (const Stopwatch stopwatch; stopwatch.elapsed() < time; note_progress()) {
      std::this_thread::sleep_for(kStallTimeout / 4);
    }
  }

  std::unique_ptr<device::GradientReducer> inner_;
  std::string fault_;
  int step_ = 0;
};

// A reducer that never sums, and that also hangs while peer-to-peer transport is on.
class BrokenReducer final : public device::GradientReducer {
 public:
  void start_sum(int /*bucket*/, std::span<float> /*values*/) override {}
  void finish() override {
    if (!std::getenv("NCCL_P2P_DISABLE")) std::this_thread::sleep_for(100 * kStallTimeout);
  }
  void abort() override { log::debug("The stand-in reducer was aborted"); }
};

class StandInGpu final : public test::NarrowBackend {
 public:
  StandInGpu() : NarrowBackend(device::DataType::kFloat16, /*threads=*/1) {}

  std::unique_ptr<device::GradientReducer> connect(const std::string& /*rendezvous*/, int /*rank*/,
                                                   int /*ranks*/) override {
    return std::getenv("NCCL_SHM_DISABLE") ? nullptr : std::make_unique<BrokenReducer>();
  }
};

void train_with_fault(const std::vector<std::string>& arguments, comm::Ranks& ranks) {
  const std::string& fault = arguments[0];
  training::Providers providers;
  providers.load_spec = [&] {
    return spec::load_experiment(arguments[2], {arguments.begin() + 4, arguments.end()});
  };
  providers.open_backend = [&]() -> std::unique_ptr<device::Backend> {
    if (fault == "transport") return std::make_unique<StandInGpu>();
    return backend_cpu::create_backend({});
  };
  if (ranks.placement().rank == ranks.size() - 1) {
    providers.connect_reducer = [&](comm::Ranks& all, device::Backend& backend) {
      auto reducer = std::make_unique<FaultyReducer>(comm::connect_reducer(all, backend), fault);
      if (fault == "memory") throw std::bad_alloc();
      return reducer;
    };
  }
  training::train({.results_folder = arguments[3], .use_amp = true}, providers, ranks);
}

}  // namespace

// NOLINTNEXTLINE(bugprone-exception-escape): an exception fails the test, with its message.
int main(int argc, char** argv) {
  if (argc < 5) return kUsageError;
  log::set_verbose(true);
  const launch::Options options{.arguments = {argv + 1, argv + argc},
                                .ranks = std::stoi(argv[2]),
                                .on_gpus = true,
                                .stall_timeout = kStallTimeout};
  if (launch::is_launcher(options)) return print_final_status(launch::launch_ranks(options));
  return print_final_status(launch::run_as_rank(
      options, [&](comm::Ranks& ranks) { train_with_fault(options.arguments, ranks); }));
}
