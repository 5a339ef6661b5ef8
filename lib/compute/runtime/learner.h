// A network compiled for training: forward pass, cost, backward pass and update.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "compute/runtime/forward_pass.h"
#include "compute/runtime/objective.h"
#include "compute/runtime/optimizer.h"

namespace dnv2::runtime {

struct StepSettings {
  LossSettings loss;
  OptimizerSettings optimizer;
  int passes = 1;  // number of batches whose gradients are averaged in one step
  device::GridGeometry geometry;
};

// The other ranks that a learner averages its gradients with, if any.
struct Peers {
  device::GradientReducer* reducer = nullptr;
  int ranks = 1;  // number of ranks, including this one
  int rank = 0;
};

struct StepReport {
  device::StepState state;  // the state after the step
  float learning_rate = 0;
  std::vector<PerObjective> costs;  // each class's coverage and box costs, unweighted

  float total_cost() const { return state.task_cost + state.regularization_cost; }
};

// One channel of a batch norm that uses batch statistics in training.
struct MeasuredChannel {
  // `mean` and `variance` are indices into Network::statistics().
  std::size_t mean = 0;
  std::size_t variance = 0;
  double fraction = 0;  // 1 − momentum: how far one batch moves the statistics
};

// Runs training steps. The host runs ahead of the device: start_step() only queues a step, and
// finish_step() collects the oldest one. Two steps may be in flight.
class Learner {
 public:
  static constexpr int kStepsInFlight = 2;

  // The network must outlive the learner, which changes its weights and statistics.
  Learner(Network& network, const BatchShape& batch, const StepSettings& settings,
          const Peers& peers = {});
  // Waits for the steps in flight, since they use the learner's memory.
  ~Learner();

  // Queues a step. The inputs hold the batches of all passes; keep them until the step is finished.
  void start_step(const Images& images, const device::Labels& labels, float learning_rate);
  StepReport finish_step();
  int steps_in_flight() const { return static_cast<int>(started_ - finished_); }

  Objective& objective() { return objective_; }
  Optimizer& optimizer() { return optimizer_; }
  const Optimizer& optimizer() const { return optimizer_; }
  const Network& network() const { return network_; }

  // Returns the result of `action`, during which the network holds the averages of its weights, if
  // those are kept. No step may be in flight.
  auto with_averaged_weights(const auto& action) {
    if (optimizer_.averages().size() == 0) return action();
    const std::vector<float> weights = network_.weights().read();
    network_.set_weights(optimizer_.averages().read());
    auto result = action();
    network_.set_weights(weights);
    return result;
  }

  const std::vector<MeasuredChannel>& measured_channels() const { return measured_; }
  // Returns the network's statistics, with the measured channels replaced by those of one batch.
  // Runs only the forward pass, waits for the queue, and changes nothing permanently.
  std::vector<float> statistics_of(const Images& images);

  // Runs one more step on the latest batch, without other ranks, and waits to time each operation.
  std::vector<Timing> profile();

  // Returns the total work of one step, over all its operations and passes.
  device::Work work_of_step() const;

  const std::vector<GradientRange>& buckets() const { return buckets_; }

  // Returns the forward pass, which holds the inputs and outputs of the latest step's first batch.
  const ForwardPass& forward() const { return forward_; }

  // Waits for the queue, and returns the graph with the latest gradients in place of its learnt
  // weights. They are still multiplied by the loss scale, and exclude regularisation.
  graph::Graph gradients() const;

 private:
  // The host buffers that one step copies to and from.
  struct Mailbox {
    device::Buffer learning_rate;
    // The step's state and the class costs, copied back after each pass.
    device::Buffer states;
    device::Buffer costs;
    device::Fence delivered;
  };

  void find_measured_channels();
  // Inserts an operation that converts a range's 16-bit gradients to fp32; false if there are none.
  bool insert_widening(const GradientRange& range);
  void widen_each_bucket();
  void add_accumulation(std::vector<GradientRange>& written);
  void add_update();
  GradientRange add_probe();
  device::Staged staged_statistics() const;
  float* probe() const;
  device::StepState* state() const { return optimizer_.state().data(); }
  // Returns the table for sharing quantisation ranges; empty without ranges or without peers.
  device::RankTable range_table() const;
  float* staged_ranges() const;
  void cut_program();
  void run_program();
  void download_results(const Mailbox& mailbox, int pass);

  Network& network_;
  device::Backend& backend_;
  int passes_;
  Peers peers_;

  // The gradients, then the Probe's result and range_table(), so that ranks sum them together.
  DeviceArray<float> gradients_;
  NarrowGradients narrow_gradients_;
  DeviceArray<float> accumulated_;  // gradients summed over a step's passes; empty with one pass
  DeviceArray<float> staged_statistics_;
  Objective objective_;
  Optimizer optimizer_;

  Program program_;
  ForwardPass forward_;
  std::vector<MeasuredChannel> measured_;
  device::PreparedOperation forward_alone_;
  std::vector<GradientRange> buckets_;
  // With gradient accumulation, the operations that each pass repeats: their count, and a function
  // that queues them.
  int repeated_operations_ = 0;
  device::PreparedOperation pass_;
  // The program's remaining operations, split wherever a gradient bucket becomes ready to be
  // summed. The last segment has the update.
  std::vector<device::PreparedOperation> segments_;

  std::array<Mailbox, kStepsInFlight> mailboxes_;
  std::int64_t started_ = 0;
  std::int64_t finished_ = 0;
};

}  // namespace dnv2::runtime
