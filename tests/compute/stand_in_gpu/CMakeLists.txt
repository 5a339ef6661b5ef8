# The stand-in GPU: the CUDA module's own code, linked to the fakes in this folder instead of CUDA,
# cuBLAS and NCCL. The real cuDNN plans its convolutions. CONTRIBUTING.md#the-stand-in-gpu describes it.

# The kernels run thread by thread, so they are built for vector and fp16 instructions.
add_library(dnv2_stand_in_kernels OBJECT kernels.cpp)
target_include_directories(dnv2_stand_in_kernels BEFORE PRIVATE include ../..)
target_compile_options(dnv2_stand_in_kernels PRIVATE -march=x86-64-v3 -fno-math-errno)
target_link_libraries(dnv2_stand_in_kernels PRIVATE dnv2_cuda_headers dnv2_warnings)

add_library(stand_in_gpu MODULE
  arithmetic.cpp cublas.cpp cuda_runtime.cpp cudnn.cpp cudnn_descriptors.cpp gpu.cpp memory.cpp
  nccl.cpp settings.cpp streams.cpp)
target_include_directories(stand_in_gpu PRIVATE ../..)
target_compile_options(stand_in_gpu PRIVATE -march=x86-64-v3)
set_target_properties(stand_in_gpu
  PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/stand_ins)

set(wrapped
  cudnnBackendCreateDescriptor cudnnBackendSetAttribute cudnnBackendGetAttribute dlopen dlsym)
list(TRANSFORM wrapped PREPEND LINKER:--wrap=)
target_link_options(stand_in_gpu PRIVATE ${wrapped} LINKER:--no-undefined
  LINKER:--version-script=${PROJECT_SOURCE_DIR}/lib/compute/backend_cuda/module/exports.map)

# The real CUDA runtime is linked only for symbols that cudnn-frontend refers to but never calls.
# Without a driver, a call to one of them would fail.
target_link_libraries(stand_in_gpu PRIVATE
  dnv2_cuda_host dnv2_cuda_engines dnv2_stand_in_kernels dnv2_backend_cpu dnv2_warnings
  DNNL::dnnl OpenMP::OpenMP_CXX CUDNN::cudnn CUDA::nvrtc CUDA::cudart ${CMAKE_DL_LIBS})
