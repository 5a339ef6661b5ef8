#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>

#include "compute/conformance/fixture.h"

namespace dnv2::conformance {
namespace {

class Queue : public Fixture {};

std::span<std::uint8_t> host_bytes(const device::Buffer& buffer) {
  return {buffer.data<std::uint8_t>(), buffer.bytes()};
}

TEST_P(Queue, MemoryIsAlignedAndZeroedEvenWhenReused) {
  constexpr std::size_t kSmall = 100'003;
  constexpr std::size_t kLarge = 3'000'003;
  for (const std::size_t bytes : {kSmall, kSmall, kSmall, kLarge, kLarge, kLarge}) {
    const device::Buffer memory = backend().allocate(bytes);
    const device::Buffer host = backend().allocate_host(bytes);
    EXPECT_EQ(reinterpret_cast<std::uintptr_t>(memory.data()) % 256, 0);
    EXPECT_EQ(reinterpret_cast<std::uintptr_t>(host.data()) % 256, 0);
    EXPECT_EQ(std::ranges::count(host_bytes(host), 0), bytes);

    std::ranges::fill(host_bytes(host), 1);
    backend().download(host.data(), memory.data(), bytes);
    backend().synchronize();
    EXPECT_EQ(std::ranges::count(host_bytes(host), 0), bytes);

    std::ranges::fill(host_bytes(host), 2);
    backend().upload(memory.data(), host.data(), bytes);
    backend().synchronize();
  }
}

TEST_P(Queue, FenceWaitsForCopiesInTheirOrder) {
  constexpr std::size_t kBytes = 4 << 20;
  const device::Buffer source = backend().allocate_host(kBytes);
  const device::Buffer destination = backend().allocate_host(kBytes);
  std::ranges::fill(host_bytes(source), 7);

  const device::Buffer memory = backend().allocate(kBytes);  // zeroing must precede the upload
  backend().upload(memory.data(), source.data(), kBytes);
  backend().download(destination.data(), memory.data(), kBytes);
  const device::Fence fence = backend().fence();
  fence();
  fence();

  EXPECT_EQ(std::ranges::count(host_bytes(destination), 7), kBytes);
}

// The host queues steps ahead, as in training. A later step's input must not overwrite the one that
// an earlier step has yet to read.
TEST_P(Queue, RecordedWorkSeesEachFeedInTurn) {
  constexpr device::Shape kShape{1, 1, 1 << 15, 8};
  constexpr int kSteps = 5;
  const std::size_t bytes = kShape.elements() * sizeof(float);
  const device::Buffer fed = backend().allocate(bytes);
  const device::Buffer copied = backend().allocate(bytes);
  const device::Feed feed = backend().prepare_feed(fed.data(), bytes);
  const device::PreparedOperation work = backend().record(
      backend().prepare(device::Convert{{fed.data(), kShape}, {copied.data(), kShape}}));

  std::array<device::Buffer, kSteps> sent;
  std::array<device::Buffer, kSteps> received;
  for (int step = 0; step < kSteps; ++step) {
    sent[step] = backend().allocate_host(bytes);
    received[step] = backend().allocate_host(bytes);
    std::ranges::fill(host_bytes(sent[step]), step + 1);
  }
  for (int step = 0; step < kSteps; ++step) {
    feed(sent[step].data(), bytes);
    work();
    backend().download(received[step].data(), copied.data(), bytes);
  }
  backend().synchronize();

  for (int step = 0; step < kSteps; ++step) {
    EXPECT_EQ(std::ranges::count(host_bytes(received[step]), step + 1), bytes) << step;
  }
  EXPECT_GT(backend().time(work).count(), 0);
}

// A sum over one rank changes no value. But it reads and writes on another stream, and must do so
// after the upload and before the download.
TEST_P(Queue, SumsKeepTheirPlaceInIt) {
  const auto reducer = backend().connect(backend().new_rendezvous(), /*rank=*/0, /*ranks=*/1);
  ASSERT_EQ(reducer != nullptr, backend().is_gpu());
  if (!reducer) return;

  constexpr int kRounds = 40;
  const device::Buffer sent = backend().allocate_host(kRounds * sizeof(float));
  const device::Buffer received = backend().allocate_host(kRounds * sizeof(float));
  const device::Buffer value = backend().allocate(sizeof(float));
  for (int round = 0; round < kRounds; ++round) {
    sent.data<float>()[round] = round + 1;
    backend().upload(value.data(), sent.data<float>() + round, sizeof(float));
    reducer->start_sum(0, {value.data<float>(), 1});
    reducer->finish();
    backend().download(received.data<float>() + round, value.data(), sizeof(float));
  }
  backend().synchronize();

  for (int round = 0; round < kRounds; ++round) EXPECT_EQ(received.data<float>()[round], round + 1);
}

TEST_P(Queue, NothingCanBeAllocatedAndCopied) {
  const device::Buffer memory = backend().allocate(0);
  backend().upload(memory.data(), nullptr, 0);
  backend().download(nullptr, memory.data(), 0);
  backend().synchronize();
  EXPECT_EQ(memory.bytes(), 0);
}

DNV2_RUN_ON_EVERY_SUBJECT(Queue);

}  // namespace
}  // namespace dnv2::conformance
