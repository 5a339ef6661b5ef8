// initial_model SPEC OUTPUT [FIELD=VALUE...]: writes the network that training would start from.

#include "training/setup/initial_model.h"

#include "base/files.h"
#include "base/outcome.h"
#include "model/io/model_file.h"
#include "spec/load.h"

int main(int argc, char** argv) {
  using namespace dnv2;
  if (argc < 3) return kUsageError;
  try {
    const spec::Experiment experiment = spec::load_experiment(argv[1], {argv + 3, argv + argc});
    write_file(argv[2], model_io::encode_model(training::initial_model(experiment), {}));
  } catch (...) {
    return report_failure(current_failure());
  }
}
