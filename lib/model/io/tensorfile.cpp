#include "model/io/tensorfile.h"

#include <H5Cpp.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <limits>
#include <string>

#include "base/error.h"
#include "base/ledger.h"
#include "model/io/format.h"
#include "model/io/hdf5_access.h"

namespace dnv2::model_io {
namespace {

using BatchExtents = std::array<hsize_t, 4>;  // a batch's shape: images, channels, rows, columns

constexpr int kGzipLevel = 4;

std::string batch_path(hsize_t batch) {
  return fmt::format("/_tensorfile_array_key__{}/_tensorfile_array_key_", batch);
}

BatchExtents one_image_of(const BatchExtents& batch) { return {1, batch[1], batch[2], batch[3]}; }

H5::DataSpace space_of(const BatchExtents& extents) { return {4, extents.data()}; }

H5::DataSpace select_image(const BatchExtents& batch, hsize_t image) {
  const H5::DataSpace space = space_of(batch);
  const BatchExtents start = {image, 0, 0, 0};
  space.selectHyperslab(H5S_SELECT_SET, one_image_of(batch).data(), start.data());
  return space;
}

void write_batches(const H5::H5File& file, const ImageStream& images, hsize_t batch_size) {
  const auto [channels, size, stride] = images.shape;
  const BatchExtents extents = {batch_size, static_cast<hsize_t>(channels),
                                static_cast<hsize_t>(size.height),
                                static_cast<hsize_t>(size.width)};
  const hsize_t batches = images.count / batch_size;
  const hsize_t rank = extents.size();
  file.createAttribute("count", H5::PredType::STD_I64LE, H5::DataSpace())
      .write(H5::PredType::NATIVE_HSIZE, &batches);
  file.createAttribute("shape", H5::PredType::STD_I64LE, H5::DataSpace(1, &rank))
      .write(H5::PredType::NATIVE_HSIZE, extents.data());

  const H5::LinkCreatPropList with_parents;
  with_parents.setCreateIntermediateGroup(true);
  const H5::DSetCreatPropList compressed;
  compressed.setChunk(4, one_image_of(extents).data());
  compressed.setDeflate(kGzipLevel);
  for (hsize_t batch = 0; batch < batches; ++batch) {
    H5::DataSet dataset =
        file.createDataSet(batch_path(batch), H5::PredType::IEEE_F32LE, space_of(extents),
                           compressed, H5::DSetAccPropList::DEFAULT, with_parents);
    for (hsize_t image = 0; image < batch_size; ++image) {
      dataset.write(images.next().data(), H5::PredType::NATIVE_FLOAT,
                    space_of(one_image_of(extents)), select_image(extents, image));
    }
    dataset.close();  // closed explicitly, since a destructor could not report a full disk
  }
}

template <std::size_t kCount>
std::array<hsize_t, kCount> read_counts(const H5::H5File& file, const char* name, hsize_t most) {
  std::array<hsize_t, kCount> counts{};
  if (!file.attrExists(name) ||
      file.openAttribute(name).getSpace().getSimpleExtentNpoints() != kCount) {
    throw InputError("an HDF5 file, but not a tensorfile: it has no {} of {} numbers", name,
                     kCount);
  }
  file.openAttribute(name).read(H5::PredType::NATIVE_HSIZE, counts.data());
  if (std::ranges::min(counts) < 1 || std::ranges::max(counts) > most) {
    throw InputError("its {} is {}, and each number may be 1 to {}", name, counts, most);
  }
  return counts;
}

std::vector<float> read_image(const H5::H5File& file, const BatchExtents& extents, hsize_t index) {
  const H5::DataSet batch = file.openDataSet(batch_path(index / extents[0]));
  if (!std::ranges::equal(extents_of(batch), extents)) {
    throw InputError("batch {} is not of shape {}", index / extents[0], extents);
  }
  check_storage(batch);
  std::vector<float> image(extents[1] * extents[2] * extents[3]);
  batch.read(image.data(), H5::PredType::NATIVE_FLOAT, space_of(one_image_of(extents)),
             select_image(extents, index % extents[0]));
  constexpr float kRounding = 1e-3F;
  const auto is_pixel = [](float value) { return value >= -kRounding && value <= 1 + kRounding; };
  if (const auto odd = std::ranges::find_if_not(image, is_pixel); odd != image.end()) {
    throw InputError("holds the value {}, and a detector's input is 0 to 1", *odd);
  }
  return image;
}

auto with_tensorfile_errors(const std::filesystem::path& path, const auto& read) {
  const auto failure = [&](std::string_view reason) {
    return InputError(Location{path}, "{}; make one with calibration_tensorfile", reason);
  };
  try {
    return read();
  } catch (const InputError& error) {
    throw failure(error.what());
  } catch (const H5::Exception& error) {
    throw failure(fmt::format("not a tensorfile, or a damaged one ({})", error.getDetailMsg()));
  }
}

}  // namespace

void write_tensorfile(const std::filesystem::path& path, const ImageStream& images,
                      int batch_size) {
  Ledger ledger(path.parent_path(), "calibration", "give the tensorfile another name");
  StagedFile staged(path, [&](const std::filesystem::path& temporary) {
    try {
      H5::H5File file = open_unlocked(temporary, H5F_ACC_TRUNC);
      write_batches(file, images, batch_size);
      file.close();
    } catch (const H5::Exception& failure) {
      throw Error("cannot write {} ({}); check the folder's permissions and free space",
                  path.string(), failure.getDetailMsg());
    }
  });
  ledger.commit({&staged, 1});
}

ImageStream read_tensorfile(const std::filesystem::path& path) {
  return with_tensorfile_errors(path, [&]() -> ImageStream {
    constexpr hsize_t kMostImages = std::numeric_limits<int>::max();
    const H5::H5File file = open_unlocked(path, H5F_ACC_RDONLY);
    const hsize_t batches = read_counts<1>(file, "count", kMostImages)[0];
    const BatchExtents extents = read_counts<4>(file, "shape", kMaxExtent);
    if (extents[1] * extents[2] * extents[3] > graph::kMaxLayerOutput) {
      throw InputError("its shape is {}, past the limit of {} values an image", extents,
                       graph::kMaxLayerOutput);
    }
    const auto side = [&](int axis) { return static_cast<int>(extents[axis]); };
    return {.shape = {side(1), {side(3), side(2)}},
            .count = static_cast<int>(std::min(batches * extents[0], kMostImages)),
            .next = [=, index = hsize_t{0}]() mutable {
              return with_tensorfile_errors(path,
                                            [&] { return read_image(file, extents, index++); });
            }};
  });
}

}  // namespace dnv2::model_io
