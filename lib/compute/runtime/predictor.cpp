#include "compute/runtime/predictor.h"

#include <stdexcept>
#include <utility>

namespace dnv2::runtime {

Predictor::Predictor(const Network& network, const BatchShape& batch)
    : network_(network),
      program_(network.backend()),
      forward_(network, batch, std::nullopt, program_) {
  program_.compile();
  derive_from_weights_ = program_.segment(0, forward_.weight_operations());
  run_ = program_.segment(forward_.weight_operations(), program_.size());
  for (Mailbox& mailbox : mailboxes_) mailbox.heads = forward_.allocate_head_copies();
}

void Predictor::start(const Images& images) {
  if (started_ - finished_ == kBatchesInFlight) {
    throw std::logic_error("a batch was started too early");
  }
  forward_.upload(images);
  if (std::exchange(derived_revision_, network_.revision()) != network_.revision()) {
    derive_from_weights_();
  }
  run_();
  Mailbox& mailbox = mailboxes_[started_++ % kBatchesInFlight];
  forward_.download_heads(mailbox.heads);
  mailbox.delivered = network_.backend().fence();
}

std::vector<device::Predictions> Predictor::finish() {
  const Mailbox& mailbox = mailboxes_[finished_++ % kBatchesInFlight];
  mailbox.delivered();
  return forward_.predictions_in(mailbox.heads);
}

}  // namespace dnv2::runtime
