#include "model/pretrained/source.h"

#include <algorithm>
#include <array>
#include <fstream>

#include "base/error.h"
#include "base/paths.h"
#include "model/pretrained/hub.h"
#include "model/pretrained/safetensors.h"
#include "model/pretrained/torch_weights.h"

namespace dnv2::pretrained {
namespace {

// Recognises a PyTorch pickle: a zip file ('P') since PyTorch 1.6, and a bare pickle (0x80) before.
bool is_pytorch_pickle(const std::filesystem::path& file) {
  constexpr std::array kExtensions = {".pth", ".pt", ".bin"};
  if (std::ranges::count(kExtensions, lower_extension(file)) == 0) return false;
  const int first_byte = std::ifstream(file).get();
  return first_byte == 'P' || first_byte == 0x80;
}

}  // namespace

model_io::StoredWeights read_source_weights(const std::filesystem::path& source) {
  const std::filesystem::path file = local_file(source);
  if (is_safetensors(file)) {
    try {
      return from_torch(read_safetensors(file));
    } catch (const InputError& error) {
      throw InputError(Location{file}, "{}", error.what());
    }
  }
  if (is_pytorch_pickle(file)) {
    throw InputError(Location{file},
                     "only Python can read a PyTorch pickle. Convert it once, with "
                     "safetensors.torch.save_file(torch.load(PATH), \"model.safetensors\")");
  }
  return model_io::read_weights(file);
}

model_io::Model read_source_model(const std::filesystem::path& source, model_io::Heads heads) {
  const std::filesystem::path file = local_file(source);
  if (is_safetensors(file)) {
    throw InputError(Location{source},
                     "a safetensors file holds weights but no network; leave out load_graph");
  }
  return model_io::read_model(file, heads);
}

}  // namespace dnv2::pretrained
