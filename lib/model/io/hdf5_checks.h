// HDF5 takes the memory that a file declares before it finds out whether the data is there. These
// look at the declarations first.
#pragma once

#include <H5Cpp.h>

namespace dnv2::model_io {

// The bytes of all the texts in an attribute, of fixed or variable length.
double declared_text_bytes(const H5::Attribute& attribute);

// Throws InputError if the values lie in another file, or in chunks out of all proportion to them.
void check_storage(const H5::DataSet& dataset);

}  // namespace dnv2::model_io
