#include "model/pretrained/safetensors.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>
#include <bit>
#include <cerrno>
#include <climits>
#include <cstdint>
#include <cstring>
#include <fstream>
#include <string_view>
#include <system_error>
#include <vector>

#include "base/error.h"
#include "base/files.h"
#include "base/json_depth.h"
#include "base/liveness.h"
#include "model/graph/limits.h"
#include "model/io/finite.h"

namespace dnv2::pretrained {
namespace {

constexpr std::size_t kLengthBytes = 8;

static_assert(std::endian::native == std::endian::little);

template <typename Number>
Number number_at(const char* bytes) {
  Number number;
  std::memcpy(&number, bytes, sizeof number);
  return number;
}

struct FloatType {
  std::string_view name;
  std::size_t bytes;
  float (*read)(const char*);
};

constexpr std::array<FloatType, 4> kFloatTypes = {{
    {"F64", 8, [](const char* at) { return static_cast<float>(number_at<double>(at)); }},
    {"F32", 4, number_at<float>},
    {"F16", 2, [](const char* at) { return static_cast<float>(number_at<_Float16>(at)); }},
    {"BF16", 2,
     [](const char* at) {
       return std::bit_cast<float>(std::uint32_t{number_at<std::uint16_t>(at)} << 16);
     }},
}};

[[noreturn]] void refuse_truncated_file(std::size_t size) {
  throw InputError("cut short at {} bytes; copy or download it again", size);
}

// A tensor's entry in the header, already checked against the file's size.
struct TensorEntry {
  std::string name;
  const FloatType* type;
  std::vector<int> shape;
  std::uint64_t begin;  // byte offset from the end of the header
  std::uint64_t end;
};

class SafetensorsReader {
 public:
  explicit SafetensorsReader(const std::filesystem::path& path)
      : path_(path),
        file_(path, std::ios::binary),
        file_size_(file_size(path)),
        allowance_(file_size_) {}

  // The whole header is checked before any tensor is read.
  NamedTensors run() && {
    std::vector<TensorEntry> entries;
    const nlohmann::json header = read_header();
    for (const auto& [name, entry] : header.items()) {
      if (name == "__metadata__") continue;
      const std::string type_name = entry.at("dtype");
      const auto* type = std::ranges::find(kFloatTypes, type_name, &FloatType::name);
      if (type != kFloatTypes.end()) entries.push_back(parse_entry(name, entry, *type));
    }
    NamedTensors tensors;
    for (const TensorEntry& entry : entries) tensors[entry.name] = read_tensor(entry);
    return tensors;
  }

 private:
  nlohmann::json read_header() {
    if (file_size_ > graph::kMaxFileBytes) {
      throw InputError("larger than the limit of {} MiB; is it a ResNet?",
                       graph::kMaxFileBytes / kMebibyte);
    }
    const auto length = number_at<std::uint64_t>(read(0, kLengthBytes).data());
    if (length > graph::kMaxTextBytes) {
      throw InputError("its header is past the limit of {} MiB", graph::kMaxTextBytes / kMebibyte);
    }
    data_start_ = kLengthBytes + length;
    const std::string text = read(kLengthBytes, length);
    check_json_depth(text);
    return nlohmann::json::parse(text);
  }

  TensorEntry parse_entry(const std::string& name, const nlohmann::json& entry,
                          const FloatType& type) {
    const auto damage = [&] {
      return InputError("its header is damaged: the bytes of {:.300} do not fit its shape", name);
    };
    const auto whole = [&](const nlohmann::json& number, std::uint64_t most) -> std::uint64_t {
      if (!number.is_number_unsigned() || number > most) throw damage();
      return number;
    };
    TensorEntry tensor{.name = name,
                       .type = &type,
                       .begin = whole(entry.at("data_offsets").at(0), UINT64_MAX),
                       .end = whole(entry.at("data_offsets").at(1), UINT64_MAX)};
    double count = 1;  // counts elements in a double, since an integer could overflow
    for (const nlohmann::json& extent : entry.at("shape")) {
      count *= tensor.shape.emplace_back(static_cast<int>(whole(extent, INT_MAX)));
    }
    if (tensor.end < tensor.begin ||
        static_cast<double>(tensor.end - tensor.begin) != count * type.bytes) {
      throw damage();
    }
    if (tensor.end > file_size_ - data_start_) refuse_truncated_file(file_size_);
    allowance_.spend(count, name);
    return tensor;
  }

  model_io::StoredTensor read_tensor(const TensorEntry& entry) {
    const std::string bytes = read(data_start_ + entry.begin, entry.end - entry.begin);
    model_io::StoredTensor tensor{.shape = entry.shape};
    tensor.values.reserve(bytes.size() / entry.type->bytes);
    for (std::size_t at = 0; at < bytes.size(); at += entry.type->bytes) {
      tensor.values.push_back(entry.type->read(&bytes[at]));
    }
    if (!model_io::all_finite(tensor.values)) {
      throw InputError("{} holds NaN or infinity, as after a run that diverged", entry.name);
    }
    return tensor;
  }

  std::string read(std::uint64_t offset, std::uint64_t count) {
    if (offset + count > file_size_) refuse_truncated_file(file_size_);
    std::string bytes(count, '\0');
    if (!file_.seekg(static_cast<std::streamoff>(offset)).read(bytes.data(), std::ssize(bytes))) {
      throw Error("{}: cannot read: {}", path_.string(), std::generic_category().message(errno));
    }
    note_progress();
    return bytes;
  }

  std::filesystem::path path_;
  std::ifstream file_;
  std::uint64_t file_size_;
  std::uint64_t data_start_ = 0;
  graph::WeightAllowance allowance_;
};

}  // namespace

// A safetensors file starts with a 64-bit header length, whose top half is 0, and then a brace.
bool is_safetensors(const std::filesystem::path& path) {
  std::error_code ignored;
  std::array<char, kLengthBytes + 1> start{};
  return std::filesystem::is_regular_file(path, ignored) &&
         std::ifstream(path, std::ios::binary).read(start.data(), start.size()) &&
         start.back() == '{' && number_at<std::uint64_t>(start.data()) <= UINT32_MAX;
}

NamedTensors read_safetensors(const std::filesystem::path& path) {
  try {
    return SafetensorsReader(path).run();
  } catch (const nlohmann::json::exception& failure) {
    throw InputError("its header is damaged ({:.300}); copy or download it again", failure.what());
  }
}

}  // namespace dnv2::pretrained
