// rewrite_hdf5 INPUT OUTPUT: reads a model file and writes it again.

#include <cstdio>
#include <exception>

#include "base/files.h"
#include "model/io/model_file.h"

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  try {
    const dnv2::model_io::Model model = dnv2::model_io::read_model(argv[1]);
    dnv2::write_file(argv[2], dnv2::model_io::encode_model(model.graph, model.metadata));
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
