// A network compiled for training: forward pass, cost, backward pass and update.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "compute/runtime/forward_pass.h"
#include "compute/runtime/objective.h"
#include "compute/runtime/optimizer.h"

namespace dnv2::runtime {

struct StepSettings {
  LossSettings loss;
  OptimizerSettings optimizer;
  int passes = 1;  // batches whose gradients one step averages
};

// The other ranks that a learner averages its gradients with, if any.
struct Peers {
  device::GradientReducer* reducer = nullptr;
  int ranks = 1;  // this one included
  int rank = 0;
};

struct StepReport {
  device::StepState state;  // after the step
  float learning_rate = 0;
  std::vector<PerObjective> costs;  // by class, before any weighting

  float total_cost() const { return state.task_cost + state.regularization_cost; }
};

// A channel of a batch norm that follows the batch.
struct MeasuredChannel {
  // Places in the network's statistics.
  std::size_t mean = 0;
  std::size_t variance = 0;
  double fraction = 0;  // by which a batch moves them
};

// The host runs ahead of the device: start_step() only queues a step, and finish_step() collects
// the oldest one. Two steps may be under way.
class Learner {
 public:
  static constexpr int kStepsInFlight = 2;

  // The network must outlive the learner, which changes its weights and statistics.
  Learner(Network& network, const BatchShape& batch, const StepSettings& settings,
          const Peers& peers = {});
  // Waits for the steps under way, since they use its memory.
  ~Learner();

  // Takes the batches of all passes as one. Leave it alone until this step is finished.
  void start_step(const Images& images, const Objective::Inputs& labels, float learning_rate);
  StepReport finish_step();
  int steps_in_flight() const { return static_cast<int>(started_ - finished_); }

  Objective& objective() { return objective_; }
  Optimizer& optimizer() { return optimizer_; }
  const Optimizer& optimizer() const { return optimizer_; }
  const Network& network() const { return network_; }

  // The rest wait for the queue.
  const std::vector<MeasuredChannel>& measured_channels() const { return measured_; }
  // Runs only the forward pass, on one pass's images, and changes nothing that lasts. Returns the
  // network's statistics as they would be if those channels knew this batch alone.
  std::vector<float> statistics_of(const Images& images);

  // Takes one more step on the latest batch, without peers, and times each operation.
  std::vector<Timing> profile();

  // The totals of all its operations, in all passes.
  device::Work work_of_step() const;

  const std::vector<GradientRange>& buckets() const { return buckets_; }

  // The inputs and predictions of the latest step's first batch.
  const ForwardPass& forward() const { return forward_; }

  // A copy of the graph with the latest step's gradients in place of its learnt weights. They have
  // the loss scale, and lack the regulariser's.
  graph::Graph gradients() const;

 private:
  // The host's side of the copies of one step.
  struct Mailbox {
    device::Buffer learning_rate;
    // For each pass.
    device::Buffer states;
    device::Buffer costs;
    device::Fence delivered;
  };

  void find_measured_channels();
  // False if the range holds no 16-bit gradient.
  bool insert_widening(const GradientRange& range);
  void widen_each_bucket();
  void add_accumulation(std::vector<GradientRange>& written);
  void add_update();
  GradientRange add_probe();
  device::Staged staged_statistics() const;
  float* probe() const;
  device::StepState* state() const { return optimizer_.state().data(); }
  // Empty unless there are both ranges and peers.
  device::RankTable range_table() const;
  float* staged_ranges() const;
  void cut_program();
  void run_program();
  void post_results(const Mailbox& mailbox, int pass);

  Network& network_;
  device::Backend& backend_;
  int passes_;
  Peers peers_;

  // The probe and the table of ranges follow the gradients, so that they are summed with them.
  DeviceArray<float> gradients_;
  NarrowGradients narrow_gradients_;
  DeviceArray<float> accumulated_;  // the gradients and the probe; empty with one pass
  DeviceArray<float> staged_statistics_;
  Objective objective_;
  Optimizer optimizer_;

  Program program_;
  ForwardPass forward_;
  std::vector<MeasuredChannel> measured_;
  device::PreparedOperation forward_alone_;
  std::vector<GradientRange> buckets_;
  // With several passes, the operations that each repeats.
  int repeated_operations_ = 0;
  device::PreparedOperation pass_;
  // The rest of the program, cut where each bucket is ready. The last segment has the update.
  std::vector<device::PreparedOperation> segments_;

  std::array<Mailbox, kStepsInFlight> mailboxes_;
  std::int64_t started_ = 0;
  std::int64_t finished_ = 0;
};

}  // namespace dnv2::runtime
