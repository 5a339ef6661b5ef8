# libdetectnet_v2_cuda.so, which the executable loads at run time.

# cudnn-frontend is slow to compile, and slower still to optimise. Its work is done at start-up.
add_library(dnv2_cuda_engines OBJECT engines.cpp)
target_compile_definitions(dnv2_cuda_engines PRIVATE CUDNN_FRONTEND_SKIP_JSON_LIB)
target_compile_options(dnv2_cuda_engines PRIVATE -O0)
target_link_libraries(dnv2_cuda_engines
  PUBLIC dnv2_backend_cuda CUDNN::cudnn CUDA::cudart_static
  PRIVATE CUDNNFrontend::headers CUDA::nvrtc dnv2_warnings)

# Our kernels use nothing that is new since sm_70, so one PTX serves every architecture.
list(GET DNV2_CUDA_ARCHITECTURES 0 oldest)
list(TRANSFORM DNV2_CUDA_ARCHITECTURES PREPEND sm_ OUTPUT_VARIABLE machine_codes)
list(JOIN machine_codes "," machine_codes)
add_library(dnv2_cuda_launcher OBJECT launcher.cu)
set_target_properties(dnv2_cuda_launcher PROPERTIES CUDA_ARCHITECTURES OFF UNITY_BUILD OFF)
target_compile_options(dnv2_cuda_launcher PRIVATE
  "--generate-code=arch=compute_${oldest},code=[compute_${oldest},${machine_codes}]"
  --expt-relaxed-constexpr --Werror=all-warnings -Wno-deprecated-gpu-targets)
target_link_libraries(dnv2_cuda_launcher PRIVATE dnv2_backend_cuda CUDNN::cudnn)

add_library(detectnet_v2_cuda MODULE
  backend.cpp blas.cpp dnn.cpp double_buffer.cpp entry_point.cpp nccl_reducer.cpp recording.cpp
  resources.cpp status.cpp)
target_compile_definitions(detectnet_v2_cuda PRIVATE DNV2_OLDEST_ARCHITECTURE=${oldest})
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(detectnet_v2_cuda PROPERTIES LINK_DEPENDS ${exports} LINKER_LANGUAGE CXX)
target_link_options(detectnet_v2_cuda
  PRIVATE LINKER:--version-script=${exports} LINKER:--no-undefined)
target_link_libraries(detectnet_v2_cuda
  PRIVATE dnv2_cuda_engines dnv2_cuda_launcher CUDA::cublas NCCL::nccl dnv2_warnings)
if(CMAKE_INSTALL_RPATH_USE_LINK_PATH)
  # CMake would leave out an environment inside the checkout, and would pad the build's own path
  # with an empty entry, which the loader takes for the working directory.
  set(folders ${CUDNN_LIBRARY} ${NCCL_LIBRARY} ${CUDA_cublas_LIBRARY})
  list(TRANSFORM folders REPLACE "/[^/]*$" "")
  set_target_properties(detectnet_v2_cuda
    PROPERTIES INSTALL_RPATH "${folders}" BUILD_WITH_INSTALL_RPATH ON)
endif()
add_dependencies(product detectnet_v2_cuda)
install(TARGETS detectnet_v2_cuda DESTINATION lib)
