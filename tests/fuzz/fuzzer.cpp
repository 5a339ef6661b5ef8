// The entry points that libFuzzer calls. DNV2_FUZZ_TARGET names the target, and its seeds are
// written to the folder DNV2_FUZZ_CORPUS, if that is set.

#include <algorithm>
#include <cstdint>
#include <cstdlib>

#include "base/error.h"
#include "base/files.h"
#include "fuzz/mutators.h"
#include "fuzz/targets/targets.h"

// NOLINTBEGIN(readability-identifier-naming): the names are libFuzzer's.
extern "C" std::size_t LLVMFuzzerMutate(char* data, std::size_t size, std::size_t capacity);

namespace dnv2::fuzz {
namespace {

Target chosen_target;

std::string mutate_any_bytes(std::string bytes) {
  const std::size_t size = bytes.size();
  bytes.resize(size + 16);
  bytes.resize(LLVMFuzzerMutate(bytes.data(), size, bytes.size()));
  return bytes;
}

}  // namespace

extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  const std::vector<Target> targets = all_targets();
  const char* name = std::getenv("DNV2_FUZZ_TARGET");
  const auto found = std::ranges::find(targets, name ? name : "", &Target::name);
  if (found == targets.end()) throw Error("set DNV2_FUZZ_TARGET to the name of a target");
  chosen_target = *found;
  if (const char* corpus = std::getenv("DNV2_FUZZ_CORPUS")) {
    int number = 0;
    for (const std::string& seed : found->seeds()) {
      write_file(fmt::format("{}/seed-{}", corpus, ++number), seed);
    }
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  accepts(chosen_target, {data, size});
  return 0;
}

// Mutates an input. Most mutations keep JSON or protobuf input well-formed.
extern "C" std::size_t LLVMFuzzerCustomMutator(char* data, std::size_t size, std::size_t capacity,
                                               unsigned seed) {
  Random random(seed);
  if (random.chance(0.75)) {
    const std::string input(data, size);
    std::optional<std::string> changed = mutate_json(input, random, mutate_any_bytes);
    if (!changed) changed = mutate_message(input, random, mutate_any_bytes);
    if (changed) return changed->copy(data, capacity);
  }
  return LLVMFuzzerMutate(data, size, capacity);
}

}  // namespace dnv2::fuzz
// NOLINTEND(readability-identifier-naming)
