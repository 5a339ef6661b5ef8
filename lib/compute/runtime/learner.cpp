#include "compute/runtime/learner.h"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "base/log.h"

namespace dnv2::runtime {
namespace {

// Returns the floats per bucket. Large buckets use the link well; several let sums start early.
std::size_t bucket_size(std::size_t gradients) {
  return std::min(gradients / 4, std::size_t{4} << 20);
}

int shared_range_count(const Network& network, const Peers& peers) {
  return peers.reducer ? network.statistics_layout().range_count() : 0;
}

// Returns how many floats the ranks sum: the gradients, plus a group for Probe's divergence flag.
std::size_t summed_count(const Network& network) {
  return network.weights().size() + device::kChannelGroup;
}

}  // namespace

Learner::Learner(Network& network, const BatchShape& batch, const StepSettings& settings,
                 const Peers& peers)
    : network_(network),
      backend_(network.backend()),
      passes_(settings.passes),
      peers_(peers),
      gradients_(backend_,
                 summed_count(network) + peers.ranks * shared_range_count(network, peers)),
      narrow_gradients_(network),
      accumulated_(backend_, passes_ > 1 ? summed_count(network) : 0),
      staged_statistics_(backend_, network.statistics().size()),
      objective_(network, batch, settings.loss, settings.geometry),
      optimizer_(network, settings.optimizer),
      program_(backend_),
      forward_(network, batch,
               Staging{staged_statistics_.data(), state(), objective_.takes_logits()}, program_) {
  const int forward_operations = program_.size();
  const HeadGradients heads = objective_.add_loss(forward_, state(), program_);
  const GradientRange probe_range = add_probe();
  const BackwardPass backward(network, forward_, heads, gradients_.data(), narrow_gradients_,
                              program_);
  std::vector<GradientRange> written = backward.written();
  written.push_back(probe_range);
  const bool sums_early = peers.reducer && passes_ == 1;
  if (!sums_early) insert_widening({0, gradients_.size(), program_.size()});
  if (passes_ > 1) add_accumulation(written);
  buckets_ = plan_buckets(std::move(written), bucket_size(gradients_.size()));
  if (sums_early) widen_each_bucket();
  add_update();
  program_.compile();
  cut_program();
  forward_alone_ = program_.segment(0, forward_operations);
  find_measured_channels();

  // Update commits all staged statistics, so prefill them: a frozen batch norm writes none.
  staged_statistics_.write(network.statistics().read());
  for (Mailbox& mailbox : mailboxes_) {
    mailbox.learning_rate = backend_.allocate_host(sizeof(float));
    mailbox.states = backend_.allocate_host(passes_ * sizeof(device::StepState));
    mailbox.costs = backend_.allocate_host(passes_ * objective_.costs().size() * sizeof(float));
  }
}

Learner::~Learner() {
  try {
    backend_.synchronize();
  } catch (const std::exception& failure) {
    // The exception that ends the run is already propagating, so only log this one.
    log::debug("While stopping: {}", failure.what());
  }
}

void Learner::find_measured_channels() {
  const std::vector<Node>& nodes = network_.fused().nodes;
  for (NodeId id = 0; id < std::ssize(nodes); ++id) {
    const auto* node = std::get_if<NormNode>(&nodes[id].kind);
    if (!node || !node->batch_norm || forward_.statistics_of(id) != device::Statistics::kBatch) {
      continue;
    }
    const graph::Layer& layer = network_.graph()[*node->batch_norm];
    const double fraction = 1.0 - std::get<graph::BatchNorm>(layer.kind).momentum;
    if (fraction <= 0) continue;
    const auto offset_of = [&](graph::WeightRole role) {
      return network_.statistics_layout().slot(*node->batch_norm, role).offset;
    };
    const std::size_t means = offset_of(graph::WeightRole::kMovingMean);
    const std::size_t variances = offset_of(graph::WeightRole::kMovingVariance);
    for (int channel = 0; channel < layer.shape.channels; ++channel) {
      measured_.push_back({means + channel, variances + channel, fraction});
    }
  }
}

// A batch norm stages moving + fraction * (batch - moving). With the moving statistics set to 0,
// dividing by `fraction` recovers the batch's own value without cancellation.
std::vector<float> Learner::statistics_of(const Images& images) {
  std::vector<float> values = network_.statistics().read();
  std::vector<float> zeroed = values;
  for (const MeasuredChannel& channel : measured_)
    zeroed[channel.mean] = zeroed[channel.variance] = 0;
  network_.set_statistics(zeroed);
  forward_.upload(images);
  forward_alone_();
  const std::vector<float> staged = staged_statistics_.read();
  network_.set_statistics(values);

  for (const auto& [mean, variance, fraction] : measured_) {
    values[mean] = static_cast<float>(staged[mean] / fraction);
    values[variance] = static_cast<float>(staged[variance] / fraction);
  }
  return values;
}

bool Learner::insert_widening(const GradientRange& range) {
  const auto widening = narrow_gradients_.widening_of(range, gradients_.data());
  if (widening) program_.insert(range.ready_after, *widening);
  return widening.has_value();
}

void Learner::widen_each_bucket() {
  int inserted = 0;
  for (GradientRange& bucket : buckets_) {
    bucket.ready_after += inserted;
    if (!insert_widening(bucket)) continue;
    ++bucket.ready_after;
    ++inserted;
  }
}

// Adds gradient accumulation. Each pass moves its gradients into a running sum. After the last pass
// the sum moves back, and only then can any of it be summed across ranks.
void Learner::add_accumulation(std::vector<GradientRange>& written) {
  const auto groups = static_cast<int>(accumulated_.size() / device::kChannelGroup);
  program_.add([=, this] { return device::Carry{groups, gradients_.data(), accumulated_.data()}; });
  repeated_operations_ = program_.size();
  program_.add([=, this] { return device::Carry{groups, accumulated_.data(), gradients_.data()}; });
  for (GradientRange& range : written) range.ready_after = program_.size();
}

GradientRange Learner::add_probe() {
  if (range_table().count > 0) {
    program_.add(
        [this] { return device::OfferValues{staged_ranges(), peers_.rank, range_table()}; });
  }
  program_.add([this] { return device::Probe{state(), staged_statistics(), probe()}; });
  return {network_.weights().size(), gradients_.size(), program_.size()};
}

device::Staged Learner::staged_statistics() const {
  return {static_cast<int>(staged_statistics_.size()), staged_statistics_.data(),
          network_.statistics().data()};
}

float* Learner::probe() const { return gradients_.data() + network_.weights().size(); }

device::RankTable Learner::range_table() const {
  return {peers_.ranks, shared_range_count(network_, peers_), probe() + device::kChannelGroup};
}

float* Learner::staged_ranges() const {
  return staged_statistics_.data() + staged_statistics_.size() -
         network_.statistics_layout().range_count();
}

void Learner::add_update() {
  // Unlike moving statistics, quantisation ranges affect training, so all ranks must agree on them.
  if (range_table().count > 0) {
    program_.add([this] { return device::TakeMaxima{range_table(), staged_ranges()}; });
  }
  optimizer_.add_update({gradients_.data(), peers_.ranks * passes_, probe(), staged_statistics()},
                        program_);
}

void Learner::start_step(const Images& images, const device::Labels& labels, float learning_rate) {
  if (steps_in_flight() == kStepsInFlight) throw std::logic_error("a step was started too early");
  Mailbox& mailbox = mailboxes_[started_++ % kStepsInFlight];
  *mailbox.learning_rate.data<float>() = learning_rate;
  optimizer_.upload_learning_rate(mailbox.learning_rate.data<float>());

  // Run the batches in reverse, so that the forward pass ends up holding the first one's results.
  for (int pass = passes_ - 1; pass >= 0; --pass) {
    if (pass == passes_ - 1) {
      forward_.upload(images.part(pass, passes_));
    } else {
      forward_.select(images.part(pass, passes_));
    }
    objective_.feed(labels.part(pass, passes_));
    if (pass_) pass_();
    if (pass == 0) run_program();
    download_results(mailbox, pass);
  }
  mailbox.delivered = backend_.fence();
  network_.note_change();
}

std::vector<Timing> Learner::profile() {
  network_.note_change();
  std::vector<Timing> timings;
  for (int pass = 0; pass < passes_; ++pass) program_.profile(0, repeated_operations_, timings);
  program_.profile(repeated_operations_, program_.size(), timings);
  return timings;
}

device::Work Learner::work_of_step() const {
  device::Work total{.name = "whole step", .launches = 0};
  for (int index = 0; index < program_.size(); ++index) {
    const device::Work& work = program_.work()[index];
    const int times = index < repeated_operations_ ? passes_ : 1;
    total.launches += times * work.launches;
    total.bytes += times * work.bytes;
    total.flops += times * work.flops;
  }
  return total;
}

void Learner::download_results(const Mailbox& mailbox, int pass) {
  backend_.download(mailbox.states.data<device::StepState>() + pass, state(),
                    sizeof(device::StepState));
  backend_.download(mailbox.costs.data<float>() + pass * objective_.costs().size(),
                    objective_.costs().data(), objective_.costs().size() * sizeof(float));
}

void Learner::cut_program() {
  int done = repeated_operations_;
  if (done > 0) pass_ = program_.segment(0, done);
  if (peers_.reducer) {
    for (const GradientRange& bucket : buckets_) {
      segments_.push_back(
          program_.segment(std::exchange(done, bucket.ready_after), bucket.ready_after));
    }
  }
  segments_.push_back(program_.segment(done, program_.size()));
}

// The buckets are fixed, so every rank starts the same sums in the same order. The update runs
// after the sums, so an overflow on one rank makes every rank skip the step.
void Learner::run_program() {
  if (peers_.reducer) {
    for (int index = 0; index < std::ssize(buckets_); ++index) {
      const GradientRange& bucket = buckets_[index];
      segments_[index]();
      peers_.reducer->start_sum(index,
                                {gradients_.data() + bucket.begin, bucket.end - bucket.begin});
    }
    peers_.reducer->finish();
  }
  segments_.back()();
}

StepReport Learner::finish_step() {
  const Mailbox& mailbox = mailboxes_[finished_++ % kStepsInFlight];
  mailbox.delivered();
  const device::StepState* states = mailbox.states.data<device::StepState>();
  const float* costs = mailbox.costs.data<float>();
  StepReport report{states[0], *mailbox.learning_rate.data<float>(),
                    std::vector<PerObjective>(network_.graph().class_count())};
  report.state.task_cost = 0;
  for (int pass = 0; pass < passes_; ++pass) {
    report.state.task_cost += states[pass].task_cost / passes_;
    for (PerObjective& mean : report.costs) {
      mean.cov += *costs++ / passes_;
      mean.bbox += *costs++ / passes_;
    }
  }
  return report;
}

graph::Graph Learner::gradients() const {
  graph::Graph graph = network_.graph();
  network_.weight_layout().unpack(gradients_.read(), graph);
  return graph;
}

}  // namespace dnv2::runtime
