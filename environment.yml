# Everything that builds detectnet_v2. scripts/setup.sh creates it in .env/.
channels:
  - conda-forge
dependencies:
  # Toolchain. The old sysroot lets a packaged build run on glibc 2.28 and later.
  - gxx=14.4
  - gxx_linux-64=14.4
  - sysroot_linux-64=2.28
  - cmake=4.4
  - ninja=1
  - ccache=4
  - patchelf=0
  # Libraries. OpenCV decides the protobuf version; netlib keeps its BLAS small.
  - onednn=3.13=omp*
  - libprotobuf=6.33
  - libopencv=4.13=headless*
  - libblas=*=*netlib
  - openmpi=5.0.11
  - hdf5=2.2=nompi*
  - cli11=2.7
  - spdlog=1.17
  - nlohmann_json=3
  - libcrc32c=1
  - libcurl=8
  - openssl=3
  - libtiff=4
  - libutf8proc=2
  - pugixml=1
  - yaml-cpp=0.8
  - gtest=1
  - gmock=1
  # For the headers of cudnn-frontend, which come in a wheel.
  - python=3.12
  - pip
