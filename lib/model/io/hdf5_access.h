// What models and tensorfiles both need of HDF5.
#pragma once

#include <H5Cpp.h>

#include <filesystem>
#include <vector>

namespace dnv2::model_io {

// Locks fail on many network file systems, and files are never changed in place.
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

// The bytes of all the texts in an attribute, of fixed or variable length.
double declared_text_bytes(const H5::Attribute& attribute);

// Throws InputError if the values lie in another file, or in chunks out of all proportion to them.
void check_storage(const H5::DataSet& dataset);

}  // namespace dnv2::model_io
