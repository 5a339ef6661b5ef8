#include <gmock/gmock.h>

#include <algorithm>

#include "compute/backend_cpu/cpu_backend.h"
#include "compute/runtime/fusion.h"
#include "compute/runtime/memory_plan.h"
#include "compute/runtime/small_problem.h"
#include "support/errors.h"

namespace dnv2::runtime {
namespace {

TEST(Fusion, LeavesOneNormAfterEachConvolutionOfAResNet) {
  const FusedGraph fused = fuse(test::small_resnet({.num_layers = 18, .use_batch_norm = true}));
  const auto norms = std::ranges::count_if(
      fused.nodes, [](const Node& node) { return std::holds_alternative<NormNode>(node.kind); });
  constexpr int kConvolutions = 1 + 16 + 4 + 2;
  EXPECT_EQ(norms, kConvolutions);
  EXPECT_EQ(fused.nodes.size(), 1 + 2 * kConvolutions);
}

TEST(Fusion, RefusesAHeadThatIsNotTheEnd) {
  graph::Graph graph = test::mixed_network();
  graph.add("after", graph::Activate{}, {graph.box_head()});
  EXPECT_THAT(test::error_of<InputError>([&] { fuse(graph); }),
              testing::HasSubstr("output_bbox must be a 1x1 convolution that ends the network"));
}

TEST(MemoryPlan, AChainNeedsTwoBuffers) {
  std::vector<Lifetime> chain(10);
  for (int i = 0; i < 10; ++i) chain[i] = {1024, i, i + 1};
  EXPECT_EQ(plan_memory(chain).bytes, 2048U);
}

TEST(MemoryPlan, TensorsAliveTogetherNeverOverlap) {
  Random random(3);
  std::vector<Lifetime> tensors(300);
  for (Lifetime& tensor : tensors) {
    tensor.bytes = random.integer(1, 5000);
    tensor.first = static_cast<int>(random.integer(0, 100));
    tensor.last = tensor.first + static_cast<int>(random.integer(0, 20));
  }
  const MemoryPlan plan = plan_memory(tensors);
  for (std::size_t a = 0; a < tensors.size(); ++a) {
    ASSERT_EQ(plan.offsets[a] % 256, 0U);
    ASSERT_LE(plan.offsets[a] + tensors[a].bytes, plan.bytes);
    for (std::size_t b = 0; b < a; ++b) {
      if (tensors[a].last < tensors[b].first || tensors[b].last < tensors[a].first) continue;
      ASSERT_TRUE(plan.offsets[a] + tensors[a].bytes <= plan.offsets[b] ||
                  plan.offsets[b] + tensors[b].bytes <= plan.offsets[a]);
    }
  }
}

TEST(Buckets, CoverTheBufferFromItsEndAndWaitForTheirLastWriter) {
  // Each entry is {begin, end, operations run before it is final}. Gradients 40 to 50 are final
  // last, which delays their bucket and the next. Gradients 20 to 30 are frozen, so have no entry.
  const std::vector<GradientRange> written = {
      {60, 64, 1}, {50, 60, 2}, {30, 40, 3}, {40, 50, 6}, {10, 20, 5}};
  const std::vector<GradientRange> want = {{50, 64, 2}, {30, 50, 6}, {10, 30, 6}};
  EXPECT_EQ(plan_buckets(written, 12), want);
}

TEST(Network, GivesBackTheWeightsThatItWasGiven) {
  const auto backend = backend_cpu::create_backend({});
  const graph::Graph graph = test::mixed_network();
  const Network network(*backend, graph, device::DataType::kFloat32);
  EXPECT_TRUE(network.snapshot() == graph);
}

}  // namespace
}  // namespace dnv2::runtime
