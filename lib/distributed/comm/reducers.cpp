#include "distributed/comm/reducers.h"

#include <deque>

#include "base/error.h"

namespace dnv2::comm {
namespace {

// Sums host memory through MPI.
class HostReducer final : public device::GradientReducer {
 public:
  explicit HostReducer(Ranks& ranks) : ranks_(ranks) {}

  void start_sum(int /*bucket*/, std::span<float> values) override {
    pending_.push_back(ranks_.transport().start_sum(values));
    // MPI moves data only while it is being called, so poll the earlier buckets.
    while (!pending_.empty() && pending_.front()()) pending_.pop_front();
  }

  void finish() override {
    for (; !pending_.empty(); pending_.pop_front()) ranks_.wait(pending_.front());
  }

  void abort() override {}

 private:
  Ranks& ranks_;
  std::deque<Transport::Pending> pending_;
};

class RecordedReducer final : public device::GradientReducer {
 public:
  RecordedReducer(Ranks& ranks, std::unique_ptr<device::GradientReducer> inner)
      : ranks_(ranks), inner_(std::move(inner)) {
    ranks_.watchdog().set_reducer(inner_.get());
  }
  ~RecordedReducer() override { ranks_.watchdog().set_reducer(nullptr); }

  void start_sum(int bucket, std::span<float> values) override {
    ranks_.enter(Collective::kGradients, bucket);
    ranks_.guard([&] { inner_->start_sum(bucket, values); });
  }
  void finish() override {
    ranks_.guard([&] { inner_->finish(); });
  }
  void check() override { inner_->check(); }
  void abort() override { inner_->abort(); }

 private:
  Ranks& ranks_;
  std::unique_ptr<device::GradientReducer> inner_;
};

// Checks a test sum. It is as large as a gradient bucket, as a broken link may pass small messages.
void probe(device::GradientReducer& reducer, Ranks& ranks, device::Backend& backend) {
  constexpr int kCount = 1 << 20;
  const auto pattern = [](int index) { return static_cast<float>(index % 7 + 1); };
  std::vector<float> values(kCount);
  for (int i = 0; i < kCount; ++i) values[i] = pattern(i) * (ranks.placement().rank + 1);

  const device::Buffer buffer = backend.allocate(kCount * sizeof(float));
  ranks.enter(Collective::kProbe);
  ranks.guard([&] {
    backend.upload(buffer.data(), values.data(), buffer.bytes());
    reducer.start_sum(0, {buffer.data<float>(), kCount});
    reducer.finish();
    backend.download(values.data(), buffer.data(), buffer.bytes());
    backend.synchronize();

    const int multiple = ranks.size() * (ranks.size() + 1) / 2;
    for (int i = 0; i < kCount; ++i) {
      if (values[i] == pattern(i) * multiple) continue;
      throw Error("a trial sum across the devices gave {} instead of {}", values[i],
                  pattern(i) * multiple);
    }
  });
}

}  // namespace

std::unique_ptr<device::GradientReducer> connect_reducer(Ranks& ranks, device::Backend& backend) {
  if (ranks.size() == 1) return nullptr;
  const std::string rendezvous =
      ranks.broadcast(Collective::kRendezvous, ranks.is_first() ? backend.new_rendezvous() : "");
  std::unique_ptr<device::GradientReducer> reducer =
      backend.connect(rendezvous, ranks.placement().rank, ranks.size());
  if (!reducer) reducer = std::make_unique<HostReducer>(ranks);
  device::GradientReducer& unrecorded = *reducer;
  reducer = std::make_unique<RecordedReducer>(ranks, std::move(reducer));
  probe(unrecorded, ranks, backend);
  // All ranks confirm the test sum. Later failures are no longer blamed on the link between GPUs.
  ranks.gather(Collective::kConfirmProbe, true);
  return reducer;
}

}  // namespace dnv2::comm
