#include <fmt/format.h>
#include <gtest/gtest.h>

#include <cmath>
#include <cstdint>
#include <optional>
#include <vector>

#include "compute/conformance/fixture.h"
#include "compute/conformance/reference_norm.h"

namespace dnv2::conformance {
namespace {

using device::DataType;
using device::Statistics;

// Bit flags for the optional inputs that a test case has, and the gradients that it asks for.
enum Part : unsigned { kBias = 1, kResidual = 2, kSecondGradient = 4, kAllParts = 7 };
enum Result : unsigned {
  kOfInput = 1,
  kOfResidual = 2,
  kOfBias = 4,
  kOfGamma = 8,
  kOfBeta = 16,
  kAllResults = 31
};

struct NormCase {
  device::Shape shape{2, 5, 7, 24};
  Statistics statistics = Statistics::kBatch;
  Activation activation = Activation::kRelu;
  unsigned parts = kAllParts;
  unsigned results = kAllResults;
  double center = 0.5;  // center of the input's uniform distribution
  double radius = 2;
  std::optional<Statistics> shortcut;  // set if the residual has its own batch norm
};

// The main or the shortcut batch norm of a test case.
struct Branch {
  NormInputs in;
  NormOutputs want;
  device::Normalized on_device;
};

class Norms : public Fixture {
 protected:
  void check(const NormCase& test) {
    // fp32 holds the mean to a relative 2^-24, which matters if the deviation is much smaller.
    error_ = kFloatError + std::ldexp(std::abs(test.center) / test.radius, -23);
    NormInputs in = inputs_of(test, test.statistics);
    in.activation = test.activation;
    std::optional<Branch> shortcut;
    if (test.shortcut) {
      shortcut = check_statistics(inputs_of(test, *test.shortcut));
      in.residual = shortcut->want.output;
    } else if (test.parts & kResidual) {
      in.residual = random_values(random(), test.shape, type());
    }
    const Branch main = check_statistics(in);

    const bool keeps_bits = in.residual.present() && device::has_two_slopes(test.activation);
    const std::vector<std::uint8_t> no_bits(test.shape.elements() / 8);
    const device::NormForward forward{
        .activation = test.activation,
        .main = main.on_device,
        .residual = shortcut ? shortcut->on_device : device::Normalized{input(in.residual)},
        .output = output(test.shape),
        .slope_bits = keeps_bits ? array(no_bits, Access::kWrite) : nullptr};
    run(forward);
    EXPECT_TRUE(is_close(read(forward.output), main.want.output, type(), error_));

    // NormBackward does not support a smooth activation after a residual; fusion separates them.
    if (keeps_bits || !in.residual.present() || test.activation == Activation::kLinear) {
      check_backward(test, main, shortcut, forward.slope_bits);
    }
  }

 private:
  NormInputs inputs_of(const NormCase& test, Statistics statistics) {
    const auto per_channel = [&](double low, double high) {
      const device::Shape shape = vector_shape(test.shape.channels);
      return random_values(random(), shape, DataType::kFloat32, low, high);
    };
    NormInputs in{.statistics = statistics};
    in.input = random_values(random(), test.shape, type(), test.center - test.radius,
                             test.center + test.radius);
    if (test.parts & kBias) in.bias = per_channel(-1, 1);
    if (statistics == Statistics::kNone) return in;
    in.gamma = per_channel(-1.5, 1.5);
    in.gamma.data[0] = 0;  // Padding channels have a gamma of 0, so no kernel may divide by gamma.
    in.beta = per_channel(-1, 1);
    in.moving_mean = per_channel(-1, 1);
    in.moving_variance = per_channel(0.5, 2);
    return in;
  }

  Branch check_statistics(const NormInputs& in) {
    const int channels = in.input.shape.channels;
    const bool of_batch = in.statistics == Statistics::kBatch;
    const device::Tensor tensor = input(in.input);
    const device::NormStatistics op{
        .statistics = in.statistics,
        .channels = channels,
        .input = of_batch ? tensor : device::Tensor(),
        .epsilon = in.epsilon,
        .bias = floats(in.bias),
        .gamma = floats(in.gamma),
        .beta = floats(in.beta),
        .moving_mean = floats(in.moving_mean),
        .moving_variance = floats(in.moving_variance),
        .coefficients = output_floats(device::kCoefficientsPerChannel * channels),
        .momentum = in.momentum,
        .staged_mean = of_batch ? output_floats(channels) : nullptr,
        .staged_variance = of_batch ? output_floats(channels) : nullptr};
    run(op);
    const NormOutputs want = norm_forward(in);
    expect_if_asked("the staged mean", op.staged_mean, want.staged_mean, kFloatError);
    expect_if_asked("the staged variance", op.staged_variance, want.staged_variance, kFloatError);
    return {in, want, {tensor, op.coefficients}};
  }

  // Returns a random gradient that is 0 near ReLU6's corners, where rounding could flip the slope.
  Values gradient_for(const NormOutputs& out) {
    Values gradient = random_values(random(), out.sum.shape, type());
    for (std::size_t i = 0; i < gradient.data.size(); ++i) {
      if (std::abs(out.sum.data[i]) < 0.01 || std::abs(out.sum.data[i] - 6) < 0.01)
        gradient.data[i] = 0;
    }
    return gradient;
  }

  // Allocates the gradients that the case asks for. `of_input` is the flag for this branch's input.
  device::NormGradients ask_for(const NormCase& test, const Branch& norm, Result of_input) {
    const auto floats_for = [&](Result result, const Values& part) {
      return test.results & result && part.present() ? output_floats(test.shape.channels) : nullptr;
    };
    return {.statistics = norm.in.statistics,
            .input = norm.on_device.input,
            .coefficients = norm.on_device.coefficients,
            .input_gradient = test.results & of_input ? output(test.shape) : device::Tensor(),
            .bias_gradient = floats_for(kOfBias, norm.in.bias),
            .gamma_gradient = floats_for(kOfGamma, norm.in.gamma),
            .beta_gradient = floats_for(kOfBeta, norm.in.beta)};
  }

  void check_backward(const NormCase& test, const Branch& main,
                      const std::optional<Branch>& shortcut, const std::uint8_t* slope_bits) {
    Values gradient = gradient_for(main.want);
    const Values second = test.parts & kSecondGradient ? gradient_for(main.want) : Values();
    device::NormBackward op{.activation = test.activation,
                            .slope_bits = slope_bits,
                            .output_gradient = input(gradient),
                            .second_output_gradient = input(second),
                            .main = ask_for(test, main, kOfInput)};
    if (shortcut) {
      op.shortcut = ask_for(test, *shortcut, kOfResidual);
    } else if (main.in.residual.present() && test.results & kOfResidual) {
      op.residual_gradient = output(test.shape);
    }
    run(op);

    for (std::size_t i = 0; i < second.data.size(); ++i) gradient.data[i] += second.data[i];
    NormGradients want = norm_backward(main.in, main.want, gradient);
    if (op.residual_gradient.present() && type() != DataType::kFloat32) {
      // The input gradient is computed from the residual gradient after it was rounded for storage.
      const Values stored = read(op.residual_gradient);
      for (std::size_t i = 0; i < stored.data.size(); ++i) {
        const double rounding = stored.data[i] - want.residual.data[i];
        want.input.data[i] += main.want.slope.data[i % test.shape.channels] * rounding;
      }
    }
    expect_if_asked("the residual's gradient", op.residual_gradient, want.residual);
    expect_gradients(op.main, want);
    if (shortcut) {
      SCOPED_TRACE("the shortcut's norm");
      expect_gradients(op.shortcut, norm_backward(shortcut->in, shortcut->want, want.residual));
    }
  }

  void expect_gradients(const device::NormGradients& got, const NormGradients& want) {
    expect_if_asked("the input's gradient", got.input_gradient, want.input);
    expect_if_asked("the bias's gradient", got.bias_gradient, want.bias, error_);
    expect_if_asked("gamma's gradient", got.gamma_gradient, want.gamma, error_);
    expect_if_asked("beta's gradient", got.beta_gradient, want.beta, error_);
  }

  void expect_if_asked(const char* what, const device::Tensor& got, const Values& want) {
    if (!got.present()) return;
    EXPECT_TRUE(is_close(read(got), want, type(), error_)) << what;
  }

  void expect_if_asked(const char* what, const float* got, const Values& want, double error) {
    if (!got) return;
    EXPECT_TRUE(is_close(read(got), want, DataType::kFloat32, error)) << what;
  }

  double error_ = 0;
};

class NormsOfEachKind : public Norms {
 protected:
  void check_every_form(Statistics statistics) {
    for (const auto activation : {Activation::kLinear, Activation::kRelu, Activation::kSigmoid,
                                  Activation::kLeakyRelu, Activation::kSwish}) {
      for (unsigned parts = 0; parts <= kAllParts; ++parts) {
        SCOPED_TRACE(fmt::format("activation {}, parts {}", fmt::underlying(activation), parts));
        check({{1, 5, 7, 16}, statistics, activation, parts});
      }
    }
  }
};

TEST_P(NormsOfEachKind, NoStatistics) { check_every_form(Statistics::kNone); }

TEST_P(NormsOfEachKind, Relu6IsFlatAboveSix) {
  for (const Statistics statistics : {Statistics::kNone, Statistics::kMoving}) {
    for (unsigned parts = 0; parts <= kAllParts; ++parts) {
      check({{1, 5, 7, 16}, statistics, Activation::kRelu6, parts, kAllResults, 3, 8});
    }
  }
}

TEST_P(NormsOfEachKind, SwishHoldsFarFromZero) {
  for (const double radius : {12.0, 300.0}) {
    check({{1, 5, 7, 16}, Statistics::kNone, Activation::kSwish, kBias, kAllResults, 0, radius});
  }
}

TEST_P(NormsOfEachKind, BatchStatistics) { check_every_form(Statistics::kBatch); }

TEST_P(NormsOfEachKind, MovingStatistics) { check_every_form(Statistics::kMoving); }

TEST_P(Norms, EachResultCanBeAskedForAlone) {
  for (const auto statistics : {Statistics::kNone, Statistics::kBatch, Statistics::kMoving}) {
    for (const Result result : {kOfInput, kOfResidual, kOfBias, kOfGamma, kOfBeta}) {
      SCOPED_TRACE(fmt::format("statistics {}, result {}", fmt::underlying(statistics),
                               fmt::underlying(result)));
      check({.statistics = statistics, .results = result});
      check({.statistics = statistics, .results = result, .shortcut = statistics});
    }
  }
}

TEST_P(Norms, TakeInAShortcutsNormOfAnyKind) {
  for (const auto main : {Statistics::kNone, Statistics::kBatch, Statistics::kMoving}) {
    for (const auto shortcut : {Statistics::kNone, Statistics::kBatch, Statistics::kMoving}) {
      SCOPED_TRACE(
          fmt::format("statistics {} and {}", fmt::underlying(main), fmt::underlying(shortcut)));
      check({.statistics = main, .shortcut = shortcut});
      check({.statistics = main, .activation = Activation::kLinear, .shortcut = shortcut});
    }
  }
}

// A GPU splits this shape into two tiles of channels, the second partial, and gives each thread
// several pixels.
TEST_P(Norms, SumsInSeveralTiles) {
  check({.shape = {2, 41, 43, 72}, .parts = kBias, .shortcut = Statistics::kBatch});
}

// The tensor has more than 32³ pixels, and their number is not a multiple of 32.
TEST_P(Norms, SumsInSeveralPasses) { check({.shape = {3, 101, 109, 8}, .parts = kBias}); }

TEST_P(Norms, ManyChannels) { check({.shape = {1, 5, 7, 2056}}); }

TEST_P(Norms, OnePixelHasNoVariance) { check({.shape = {1, 1, 1, 16}}); }

// A variance taken as mean(x²) − mean(x)² in fp32 would be lost here.
TEST_P(Norms, LargeMeanWithSmallVariance) {
  check(
      {.shape = {2, 31, 33, 16}, .center = 200, .radius = type() == DataType::kFloat32 ? 0.1 : 2});
}

// The squares and sums of these values overflow fp16.
TEST_P(Norms, LargeValues) { check({.shape = {2, 15, 17, 8}, .center = 2e4, .radius = 4e4}); }

DNV2_RUN_ON_EVERY_SUBJECT(Norms);
DNV2_RUN_ON_EVERY_SUBJECT(NormsOfEachKind);

}  // namespace
}  // namespace dnv2::conformance
