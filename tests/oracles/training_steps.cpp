// Trains a small network for ten steps, and writes all that test_pytorch.py needs to repeat them.
//
//   training_steps FOLDER mixed|quantized|branching|resnet|modern|pyramid|MODEL.hdf5 FIRST_BATCH

#include <nlohmann/json.hpp>

#include "base/files.h"
#include "compute/backend_cpu/cpu_backend.h"
#include "compute/kernels/noise.h"
#include "compute/runtime/small_problem.h"
#include "compute/runtime/snapshot.h"
#include "model/graph/quantize.h"
#include "model/io/model_file.h"
#include "support/quality_loss.h"

namespace {

using namespace dnv2;

template <typename T>
void append_values(const std::filesystem::path& path, const std::vector<T>& values) {
  append_to_file(path, {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)});
}

// Returns, for each Drop layer, whether it drops each image of the batch.
nlohmann::json dropped_images(const graph::Graph& graph, const test::MadeUpBatch& batch) {
  nlohmann::json layers = nlohmann::json::object();
  for (graph::LayerId id = 0; id < graph.size(); ++id) {
    const auto* drop = std::get_if<graph::Drop>(&graph[id].kind);
    if (drop == nullptr) continue;
    for (const device::ImageWarp& warp : batch.warps)
      layers[graph[id].name].push_back(kernels::uniform_of(warp.noise, id) < drop->rate);
  }
  return layers;
}

void write_steps(const std::filesystem::path& folder, const graph::Graph& graph,
                 runtime::StepSettings settings, int first_batch) {
  settings.optimizer.regularizer = {.l1 = 1e-6F, .l2 = 1e-5F};
  const auto [weight_decay, largest_norm, muon_momentum, averaging] = settings.optimizer.update;
  const auto backend = backend_cpu::create_backend({.threads = 2});
  test::SmallRun run(*backend, graph, device::DataType::kFloat32, settings);
  write_file(folder / "initial.hdf5", model_io::encode_model(graph, {}));

  nlohmann::json record = {{"learning_rate", test::SmallRun::kLearningRate},
                           {"l1", settings.optimizer.regularizer.l1},
                           {"l2", settings.optimizer.regularizer.l2},
                           {"weight_decay", weight_decay},
                           {"largest_norm", largest_norm},
                           {"muon_momentum", muon_momentum},
                           {"averaging", averaging},
                           {"batch", test::kSmallBatch}};
  for (const graph::Layer& layer : graph.layers()) {
    record["rates"][layer.name] = settings.optimizer.rate_of(layer);
  }
  for (const device::ClassWeights& weights : test::SmallRun::kClassWeights) {
    record["class_weights"].push_back({weights.foreground, weights.coverage, weights.box});
  }
  for (int step = 0; step < 10; ++step) {
    const test::MadeUpBatch batch(graph, first_batch + step);
    append_values(folder / "pixels", batch.pixels);
    append_values(folder / "targets", batch.targets);
    append_values(folder / "objects", batch.objects);
    record["dropped"].push_back(dropped_images(graph, batch));
    record["costs"].push_back(run.step(batch).total_cost());
    if (step == 0)
      write_file(folder / "gradients.hdf5", model_io::encode_model(run.learner.gradients(), {}));
  }
  write_file(folder / "final.hdf5", model_io::encode_model(run.network.snapshot(), {}));
  runtime::Snapshot snapshot(run.learner);
  snapshot.take();
  write_file(folder / "averaged.hdf5", model_io::encode_model(snapshot.unpack().model(), {}));
  write_file(folder / "run.json", record.dump());
}

graph::Graph network_named(std::string_view name) {
  if (name == "resnet") return test::small_resnet({.num_layers = 10, .use_batch_norm = true});
  if (name == "branching") return test::branching_network();
  if (name == "pyramid") return test::pyramid_network();
  if (name.ends_with(".hdf5")) {
    return test::with_random_weights(with_input_size(model_io::read_model(name).graph, {64, 64}));
  }
  graph::Graph graph = test::mixed_network();
  if (name != "quantized") return graph;
  // Enlarge the stem's gamma, so that some values reach ReLU6's ceiling.
  for (float& gamma : graph[*graph.find("stem_bn")].weights[0].values) gamma *= 3;
  return for_quantized_training(graph);
}

}  // namespace

// NOLINTNEXTLINE(bugprone-exception-escape): an exception fails the test, with its message.
int main(int argc, char** argv) {
  if (argc != 4) return 2;
  const std::string_view name = argv[2];
  const graph::Graph graph = network_named(name);
  runtime::StepSettings settings;
  if (name == "modern") settings.loss = test::kQualityLoss;
  if (name == "pyramid") settings = test::version_2_settings(graph);
  write_steps(argv[1], graph, settings, std::stoi(argv[3]));
}
