#include "data/labels/python_shuffle.h"

#include <bit>
#include <cstdint>
#include <utility>

namespace dnv2::data {
namespace {

// A seed sequence that gives the state of MT19937's init_by_array() for a key of one word.
struct OneWordKey {
  using result_type = std::uint32_t;

  void generate(std::uint32_t* begin, std::uint32_t* end) const {
    const std::span state(begin, end);
    const auto previous = [&](std::size_t i) { return state[i - 1] ^ (state[i - 1] >> 30); };
    state[0] = 19650218;
    for (std::uint32_t i = 1; i < state.size(); ++i) state[i] = 1812433253 * previous(i) + i;

    std::uint32_t i = 1;
    const auto stir = [&](std::uint32_t factor, std::uint32_t addend) {
      state[i] = (state[i] ^ (previous(i) * factor)) + addend;
      if (++i < state.size()) return;
      state[0] = state.back();
      i = 1;
    };
    for (std::size_t round = 0; round < state.size(); ++round) stir(1664525, key);
    for (std::size_t round = 1; round < state.size(); ++round) stir(1566083941, -i);
    state[0] = 0x80000000;
  }

  std::uint32_t key;
};

}  // namespace

PythonShuffle::PythonShuffle() {
  OneWordKey seed{42};
  engine_.seed(seed);
}

void PythonShuffle::operator()(std::span<std::string> items) {
  for (std::size_t count = items.size(); count > 1; --count) {
    std::size_t chosen = count;
    while (chosen >= count) chosen = engine_() >> (32 - std::bit_width(count));
    std::swap(items[count - 1], items[chosen]);
  }
}

}  // namespace dnv2::data
