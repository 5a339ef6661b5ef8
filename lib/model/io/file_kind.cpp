#include "model/io/file_kind.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <fstream>
#include <set>
#include <string>
#include <string_view>
#include <system_error>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "model/io/format.h"

namespace dnv2::model_io {
namespace {

namespace fs = std::filesystem;
using namespace std::string_view_literals;

constexpr std::size_t kStartBytes = 512;
constexpr std::string_view kHdf5Signature = "\x89HDF\r\n\x1a\n";

struct ForeignFormat {
  std::size_t offset;
  std::string_view signature;
  std::string_view description;
};

constexpr std::string_view kEngine = "a TensorRT engine; pass the model that it was built from";
constexpr std::array kForeignFormats = {
    ForeignFormat{0, "PK\x03\x04", "a zip archive, such as a download to unpack or a PyTorch file"},
    ForeignFormat{0, "\x1f\x8b\x08", "compressed with gzip; unpack it first"},
    ForeignFormat{0, "ftrt", kEngine},
    ForeignFormat{0, "ptrt", kEngine},
    ForeignFormat{0, "\x89PNG", "an image"},
    ForeignFormat{0, "\xff\xd8\xff", "an image"},
    ForeignFormat{0, "version https://git-lfs", "a Git LFS pointer; run git lfs pull"},
    ForeignFormat{0, "<", "a web page, as a failed download leaves; download the model again"},
    ForeignFormat{4, "\0\0\0\0{"sv,
                  "in the safetensors format, which serves only as pretrained_model_file"},
};

std::string read_start(const fs::path& path) {
  std::error_code failure;
  const fs::file_status status = fs::status(path, failure);
  if (failure) throw InputError("cannot read: {}", failure.message());
  if (!fs::is_regular_file(status)) {
    throw InputError("not a file; give the path of a .hdf5 or .onnx model");
  }
  std::ifstream file(path, std::ios::binary);
  if (!file) throw InputError("cannot read: {}", std::generic_category().message(errno));
  std::string start(kStartBytes, '\0');
  file.read(start.data(), std::ssize(start));
  start.resize(file.gcount());
  return start;
}

// ONNX has no signature. It opens with field 1, a small version number, and then one of the fields
// 2 to 8.
bool starts_like_onnx(std::string_view start) {
  constexpr std::string_view kNextTags = "\x12\x1a\x22\x28\x32\x3a\x42";
  return start[0] == '\x08' && (start.size() < 2 || (start[1] >= 3 && start[1] < 32)) &&
         (start.size() < 3 || kNextTags.find(start[2]) != kNextTags.npos);
}

// 512 random bytes take about 221 values; the headers and names that open a plain file far fewer.
bool looks_random(std::string_view start) {
  return std::set(start.begin(), start.end()).size() > 200;
}

[[noreturn]] void refuse_unknown_file(std::string_view start, const fs::path& path) {
  constexpr std::string_view kNoModel = "not an HDF5 file or an ONNX one";
  for (const auto& [offset, signature, description] : kForeignFormats) {
    if (start.substr(std::min(offset, start.size())).starts_with(signature)) {
      throw InputError("{}: it is {}", kNoModel, description);
    }
  }
  const std::string extension = ascii_lower(path.extension().string());
  if (extension == ".etlt" || start.starts_with("\x07\0\0\0input_1"sv)) {
    throw InputError(
        "an .etlt file is an encrypted export for deployment, which cannot be trained or "
        "evaluated. Use the .hdf5 model that it was exported from, or convert that model's .tlt");
  }
  if (extension == ".tlt" || looks_random(start)) {
    throw InputError(
        "{} is encrypted, and only TAO can open it. Convert it once, keeping every channel, with "
        "TAO 5: tao model detectnet_v2 prune -m MODEL.tlt -k KEY -o MODEL.hdf5 -pth -1",
        extension == ".tlt" ? "a .tlt model"
                            : "its bytes look random. If it is a renamed .tlt, it");
  }
  throw InputError("{}; a model is a .hdf5 or .onnx file from TAO or from this program", kNoModel);
}

}  // namespace

FileKind identify_file(const fs::path& path) {
  const std::string start = read_start(path);
  if (start.empty()) throw InputError("the file is empty; copy or download it again");
  const bool is_hdf5 = kHdf5Signature.starts_with(start.substr(0, kHdf5Signature.size()));
  if (!is_hdf5 && !starts_like_onnx(start)) refuse_unknown_file(start, path);
  // Keras files may hold the optimiser's state too. ONNX ones hold only weights, of four bytes
  // each.
  const std::uintmax_t limit = is_hdf5 ? kMaxFileBytes : 4 * graph::kMaxWeights;
  if (fs::file_size(path) > limit) {
    throw InputError("larger than the limit of {} MiB; is it a model?", limit / kMebibyte);
  }
  return is_hdf5 ? FileKind::kHdf5 : FileKind::kOnnx;
}

}  // namespace dnv2::model_io
