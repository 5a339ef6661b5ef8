// HDF5 helpers shared by model files and tensorfiles. HDF5 allocates the memory that a file
// declares before checking that the data exists, so some of them check the declarations first.
#pragma once

#include <H5Cpp.h>

#include <filesystem>
#include <vector>

namespace dnv2::model_io {

// Opens a file without locking, which fails on many network file systems. No lock is needed, since
// files are never changed in place.
inline H5::H5File open_unlocked(const std::filesystem::path& path, unsigned mode) {
  H5::Exception::dontPrint();
  const H5::FileAccPropList access;
  access.setFileLocking(/*use_file_locking=*/false, /*ignore_when_disabled=*/true);
  return {path.string(), mode, H5::FileCreatPropList::DEFAULT, access};
}

inline std::vector<hsize_t> extents_of(const H5::DataSet& dataset) {
  const H5::DataSpace space = dataset.getSpace();
  std::vector<hsize_t> extents(space.getSimpleExtentNdims());
  space.getSimpleExtentDims(extents.data());
  return extents;
}

// Returns the total size that an attribute declares for its strings, of fixed or variable length.
double declared_text_bytes(const H5::Attribute& attribute);

// Throws InputError if a dataset is stored in another file, or in far too small or large chunks.
void check_storage(const H5::DataSet& dataset);

}  // namespace dnv2::model_io
