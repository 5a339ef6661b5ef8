# Looks for what the CUDA module needs. Sets DNV2_WITH_CUDA, or says in one line why not.

set(DNV2_WITH_CUDA OFF)

macro(dnv2_without_cuda reason)
  message(NOTICE "The CUDA module is left out: ${reason}")
  return()
endmacro()

if(NOT DNV2_CUDA)
  dnv2_without_cuda("DNV2_CUDA is OFF")
endif()

find_package(CUDAToolkit QUIET)
if(NOT CUDAToolkit_FOUND OR NOT CUDAToolkit_NVCC_EXECUTABLE)
  dnv2_without_cuda("no CUDA toolkit was found; put nvcc on PATH, or see docs/install.md")
elseif(CUDAToolkit_VERSION VERSION_LESS 12)
  dnv2_without_cuda("CUDA ${CUDAToolkit_VERSION} is older than 12")
elseif(NOT TARGET CUDA::cublas OR NOT TARGET CUDA::nvrtc)
  dnv2_without_cuda("the CUDA toolkit lacks cuBLAS or NVRTC")
endif()

list(APPEND CMAKE_MODULE_PATH ${CMAKE_CURRENT_LIST_DIR}/find)
find_package(CUDNN QUIET)
find_package(NCCL QUIET)
find_package(CUDNNFrontend QUIET)
if(NOT CUDNN_FOUND)
  dnv2_without_cuda("cuDNN 9 was not found; set CUDNN_ROOT to the folder above its include/")
elseif(NOT NCCL_FOUND)
  dnv2_without_cuda("NCCL was not found; set NCCL_ROOT to the folder above its include/")
elseif(NOT CUDNNFrontend_FOUND)
  dnv2_without_cuda("cudnn-frontend's headers were not found; scripts/setup.sh installs them")
endif()

set(CMAKE_CUDA_COMPILER ${CUDAToolkit_NVCC_EXECUTABLE})
if(NOT CMAKE_CUDA_HOST_COMPILER)
  set(CMAKE_CUDA_HOST_COMPILER ${CMAKE_CXX_COMPILER})
endif()
# Before 12.8, nvcc refuses GCC 14.
if(CUDAToolkit_VERSION VERSION_LESS 12.8 AND CMAKE_CUDA_HOST_COMPILER STREQUAL CMAKE_CXX_COMPILER
   AND CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 14)
  dnv2_without_cuda("CUDA ${CUDAToolkit_VERSION} needs an older GCC as CMAKE_CUDA_HOST_COMPILER")
endif()
set(CMAKE_CUDA_STANDARD 20)
enable_language(CUDA)

# A GPU's machine code also runs on later minor versions: 80 covers 86 and 89, and 100 covers 103.
set(architectures 75 80 90)
if(CUDAToolkit_VERSION VERSION_LESS 13)
  list(PREPEND architectures 70)
endif()
if(CUDAToolkit_VERSION VERSION_GREATER_EQUAL 12.8)
  list(APPEND architectures 100 120)
endif()
set(DNV2_CUDA_ARCHITECTURES ${architectures} CACHE STRING "GPUs to compile for, oldest first")

set(DNV2_WITH_CUDA ON)
