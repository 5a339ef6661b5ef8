# libdetectnet_v2_cuda.so, which the executable loads at run time.
#
# Its parts link no NVIDIA library, so tests/compute/stand_in_gpu can link them to fakes instead.

add_library(dnv2_cuda_headers INTERFACE)
target_link_libraries(dnv2_cuda_headers INTERFACE dnv2_backend_cuda)
foreach(library CUDNN::cudnn NCCL::nccl CUDA::cudart_static CUDA::cublas CUDA::nvrtc)
  get_target_property(folders ${library} INTERFACE_INCLUDE_DIRECTORIES)
  target_include_directories(dnv2_cuda_headers SYSTEM INTERFACE ${folders})
endforeach()

# cudnn-frontend is slow to compile, and slower still to optimise. Its work is done at start-up.
add_library(dnv2_cuda_engines OBJECT engines.cpp)
target_compile_definitions(dnv2_cuda_engines PRIVATE CUDNN_FRONTEND_SKIP_JSON_LIB)
target_compile_options(dnv2_cuda_engines PRIVATE -O0)
target_link_libraries(dnv2_cuda_engines
  PUBLIC dnv2_cuda_headers PRIVATE CUDNNFrontend::headers dnv2_warnings)

# Our kernels use nothing that is new since sm_70, so one PTX serves every architecture.
list(GET DNV2_CUDA_ARCHITECTURES 0 oldest)
list(TRANSFORM DNV2_CUDA_ARCHITECTURES PREPEND sm_ OUTPUT_VARIABLE machine_codes)
list(JOIN machine_codes "," machine_codes)
add_library(dnv2_cuda_launcher OBJECT launcher.cu)
set_target_properties(dnv2_cuda_launcher PROPERTIES CUDA_ARCHITECTURES OFF UNITY_BUILD OFF)
target_compile_options(dnv2_cuda_launcher PRIVATE
  "--generate-code=arch=compute_${oldest},code=[compute_${oldest},${machine_codes}]"
  --expt-relaxed-constexpr --Werror=all-warnings -Wno-deprecated-gpu-targets)
target_link_libraries(dnv2_cuda_launcher PRIVATE dnv2_cuda_headers)

add_library(dnv2_cuda_host OBJECT
  backend.cpp blas.cpp dnn.cpp double_buffer.cpp entry_point.cpp nccl_library.cpp nccl_reducer.cpp
  recording.cpp resources.cpp status.cpp tuner.cpp)
target_compile_definitions(dnv2_cuda_host PRIVATE DNV2_OLDEST_ARCHITECTURE=${oldest})
# The tests' fake GPU reads the call stack to tell stream waits apart, so keep every stack frame.
target_compile_options(dnv2_cuda_host PRIVATE -fno-inline -fno-optimize-sibling-calls)
target_link_libraries(dnv2_cuda_host PRIVATE dnv2_cuda_headers dnv2_warnings)

add_library(detectnet_v2_cuda MODULE)
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(detectnet_v2_cuda PROPERTIES LINK_DEPENDS ${exports} LINKER_LANGUAGE CXX)
target_link_options(detectnet_v2_cuda
  PRIVATE LINKER:--version-script=${exports} LINKER:--no-undefined)
target_link_libraries(detectnet_v2_cuda
  PRIVATE dnv2_cuda_host dnv2_cuda_engines dnv2_cuda_launcher
    CUDNN::cudnn CUDA::cublas CUDA::nvrtc CUDA::cudart_static ${CMAKE_DL_LIBS})
if(CMAKE_INSTALL_RPATH_USE_LINK_PATH)
  # Set the run path by hand. CMake's own would omit libraries installed inside the checkout, and
  # would hold an empty entry, which the loader takes for the working directory.
  set(folders ${CUDNN_LIBRARY} ${NCCL_LIBRARY} ${CUDA_cublas_LIBRARY})
  list(TRANSFORM folders REPLACE "/[^/]*$" "")
  set_target_properties(detectnet_v2_cuda
    PROPERTIES INSTALL_RPATH "${folders}" BUILD_WITH_INSTALL_RPATH ON)
endif()
add_dependencies(product detectnet_v2_cuda)
install(TARGETS detectnet_v2_cuda DESTINATION lib)
