#include "model/io/hdf5_access.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <vector>

#include "base/error.h"

namespace dnv2::model_io {
namespace {

// An HDF5 type conversion callback that leaves the bytes as they are in the file.
herr_t keep_bytes(hid_t from, hid_t to, H5T_cdata_t* state, std::size_t /*count*/,
                  std::size_t /*stride*/, std::size_t /*background_stride*/, void* /*values*/,
                  void* /*background*/, hid_t /*transfer*/) {
  return state->command != H5T_CONV_INIT || H5Tget_size(from) == H5Tget_size(to) ? 0 : -1;
}

}  // namespace

double declared_text_bytes(const H5::Attribute& attribute) {
  const H5::StrType type = attribute.getStrType();
  const std::size_t count = attribute.getSpace().getSimpleExtentNpoints();
  const std::size_t stored = attribute.getStorageSize();
  if (!type.isVariableStr()) return static_cast<double>(count) * type.getSize();

  // A variable-length string is stored as its length, in four bytes, and then its place in a heap.
  std::uint32_t length = 0;
  const std::size_t width = stored / count;
  if (width < sizeof length) throw InputError("attribute {} is damaged", attribute.getName());
  const H5::DataType raw(H5T_OPAQUE, width);
  [[maybe_unused]] static const herr_t once =
      H5Tregister(H5T_PERS_SOFT, "dnv2 raw text", type.getId(), raw.getId(), keep_bytes);
  std::vector<char> references(stored);
  attribute.read(raw, references.data());
  double bytes = 0;
  for (std::size_t i = 0; i < count; ++i) {
    std::memcpy(&length, &references[i * width], sizeof length);
    bytes += length;
  }
  return bytes;
}

void check_storage(const H5::DataSet& dataset) {
  const H5::DSetCreatPropList storage = dataset.getCreatePlist();
  if (storage.getLayout() == H5D_VIRTUAL || storage.getExternalCount() > 0) {
    throw InputError("keeps {} in another file, which is not supported", dataset.getObjName());
  }
  if (storage.getLayout() != H5D_CHUNKED) return;

  const std::vector<hsize_t> extents = extents_of(dataset);
  const auto rank = static_cast<int>(extents.size());
  std::vector<hsize_t> chunk(rank, 1);
  storage.getChunk(rank, chunk.data());
  double values = 1;
  double chunk_values = 1;
  double chunks = 1;
  for (int axis = 0; axis < rank; ++axis) {
    values *= static_cast<double>(extents[axis]);
    chunk_values *= static_cast<double>(chunk[axis]);
    chunks *= std::ceil(static_cast<double>(extents[axis]) / static_cast<double>(chunk[axis]));
  }
  // HDF5 reads each chunk whole, and even a tiny chunk costs about as much as this many values.
  constexpr double kChunkCost = 1024;
  if (chunks * std::max(chunk_values, kChunkCost) > 8 * (values + kChunkCost)) {
    throw InputError("{} has shape {} in chunks of {}, which are far too small or too large",
                     dataset.getObjName(), extents, chunk);
  }
}

}  // namespace dnv2::model_io
