// The fixture that lets one test body run on every backend and precision.
#pragma once

#include <gtest/gtest.h>

#include <cstring>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <ostream>
#include <span>
#include <string>
#include <vector>

#include "compute/conformance/values.h"
#include "compute/device/backend.h"

namespace dnv2::conformance {

struct Subject {
  std::string name;
  device::DataType type = device::DataType::kFloat32;
  std::function<std::unique_ptr<device::Backend>()> open;
  // Returns the reason to skip this backend's tests, if there is one.
  std::function<std::optional<std::string>()> why_absent = [] { return std::nullopt; };
  // The size of the guard region that detects stray writes on each side of every array. The default
  // leaves arrays aligned to 32 bytes and no more.
  std::size_t guard_bytes = 288;
  // The error allowed in a convolution, as a fraction of its largest result. See is_close().
  double convolution_error = kFloatError;
};

// Returns the backends and precisions to test. Each test program defines this function.
std::vector<Subject> subjects();

// Prints the backend and precision, which GoogleTest also uses as a test's suffix, such as
// cuda_fp16.
inline void PrintTo(const Subject& subject, std::ostream* stream) {
  *stream << subject.name << '_' << name_of(subject.type);
}

// Guards and outputs start as NaNs, which spoil any result that reads them. A test fails if a guard
// or an input has changed when it ends.
class Fixture : public testing::TestWithParam<Subject> {
 protected:
  enum class Access { kRead, kWrite };

  void SetUp() override;
  void TearDown() override;

  device::Backend& backend() { return *backend_; }
  static device::DataType type() { return GetParam().type; }
  Random& random() { return random_; }

  // These upload values to the device. For empty values they return an empty tensor, or null.
  device::Tensor input(const Values& values, device::DataType data_type = type(),
                       Access access = Access::kRead);
  float* floats(const Values& values, Access access = Access::kRead);

  device::Tensor output(device::Shape shape, device::DataType data_type = type());
  float* output_floats(int count);

  template <typename T>
  T* array(std::vector<T> items, Access access = Access::kRead) {
#if __has_builtin(__builtin_clear_padding)
    // The stand-in GPU's digest covers every byte that is read back, even a struct's padding.
    for (T& item : items) __builtin_clear_padding(&item);
#endif
    return static_cast<T*>(place(std::as_bytes(std::span(items)), access));
  }

  Values read(const device::Tensor& tensor);
  Values read(const float* data);  // reads the whole array

  template <typename T>
  T read_one(const T* data) {
    T item;
    std::memcpy(&item, bytes_at(data).data(), sizeof item);
    return item;
  }

  // Prepares the operation, and restores any arrays that the backend overwrote while tuning.
  device::PreparedOperation prepare(const device::Operation& operation);
  // Prepares the operation, runs it once, and waits for it.
  void run(const device::Operation& operation);

 private:
  struct Array {
    device::Buffer buffer;
    std::vector<std::byte> initial;  // initial contents, including the guards
    Access access = Access::kRead;
  };

  void* place(std::span<const std::byte> bytes, Access access);
  std::vector<std::byte> contents(const device::Buffer& buffer);
  std::vector<std::byte> bytes_at(const void* data);

  Random random_{2};
  std::unique_ptr<device::Backend> backend_;
  std::map<const void*, Array> arrays_;
};

#define DNV2_RUN_ON_EVERY_SUBJECT(suite)                                   \
  INSTANTIATE_TEST_SUITE_P(Backends, suite, testing::ValuesIn(subjects()), \
                           testing::PrintToStringParamName())

}  // namespace dnv2::conformance
