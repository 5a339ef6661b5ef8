# Third-party libraries. environment.yml pins the versions that we test.

# Without this, -pthread is added only by the second CMake run, which then rebuilds everything.
set(THREADS_PREFER_PTHREAD_FLAG ON)
find_package(Threads REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)
find_package(CLI11 CONFIG REQUIRED)
find_package(Crc32c CONFIG REQUIRED)
find_package(CURL REQUIRED)
find_package(dnnl CONFIG REQUIRED)
find_package(fmt CONFIG REQUIRED)
find_package(HDF5 REQUIRED COMPONENTS C CXX)
set(MPI_DETERMINE_LIBRARY_VERSION ON)
find_package(MPI REQUIRED COMPONENTS C)
find_package(nlohmann_json CONFIG REQUIRED)
find_package(OpenCV CONFIG REQUIRED COMPONENTS core imgcodecs imgproc)
find_package(OpenSSL REQUIRED COMPONENTS Crypto)
find_package(Protobuf CONFIG REQUIRED)
find_package(pugixml CONFIG REQUIRED)
find_package(spdlog CONFIG REQUIRED)
find_package(TIFF 4.5 REQUIRED)
find_package(utf8proc CONFIG REQUIRED)
find_package(yaml-cpp CONFIG REQUIRED)

# The library versions that --version shows. The backends report their own libraries.
string(REGEX MATCH "^[^,\n]*" mpi_version "${MPI_C_LIBRARY_VERSION_STRING}")
set(DNV2_LIBRARIES
  "OpenCV ${OpenCV_VERSION}, HDF5 ${HDF5_VERSION}, protobuf ${Protobuf_VERSION}, ${mpi_version}")
