#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "compute/runtime/forward_pass.h"

namespace dnv2::runtime {

// Runs a network for inference, with whatever weights it has at the time.
// The host runs ahead of the device: start() only queues a batch, and finish() collects the oldest
// one. Two batches may be in flight.
class Predictor {
 public:
  static constexpr int kBatchesInFlight = 2;

  Predictor(const Network& network, const BatchShape& batch);

  // Queues a batch. Do not touch the images until finish() has returned their predictions.
  void start(const Images& images);
  // Waits for the oldest batch in flight, and returns the predictions for each of its images.
  std::vector<device::Predictions> finish();

  std::vector<device::Predictions> predict(const Images& images) {
    start(images);
    return finish();
  }

  // Returns the latest output of watched layer number `index`, as [image][row][column][channel].
  std::vector<float> read_watched(std::size_t index) const { return forward_.read_watched(index); }

 private:
  struct Mailbox {
    HeadCopies heads;
    device::Fence delivered;
  };

  const Network& network_;
  Program program_;
  ForwardPass forward_;
  device::PreparedOperation derive_from_weights_;
  device::PreparedOperation run_;
  // The Network::revision() for which derive_from_weights_ last ran.
  std::optional<std::int64_t> derived_revision_;

  std::array<Mailbox, kBatchesInFlight> mailboxes_;
  std::int64_t started_ = 0;
  std::int64_t finished_ = 0;
};

}  // namespace dnv2::runtime
