# The GoogleTest programs. Their folders mirror lib/, except that lib/data is tested in datasets/,
# since data/ holds the test files. pytest runs cli/, docs/, oracles/ and scripts/.

find_package(GTest CONFIG REQUIRED)
include(GoogleTest)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(dnv2_test_support STATIC ${support_sources})
target_include_directories(dnv2_test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(dnv2_test_support PRIVATE DNV2_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(dnv2_test_support
  PUBLIC dnv2_base dnv2_warnings GTest::gmock nlohmann_json::nlohmann_json)
# Tests spend their time in the libraries, so optimising them only slows the build.
target_compile_options(dnv2_test_support PUBLIC -O0)

# dnv2_test(FOLDER library...) builds every *_test.cpp under tests/FOLDER as one program, which is
# named after the last folder: compute/runtime becomes runtime_test.
function(dnv2_test folder)
  cmake_path(GET folder FILENAME name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*_test.cpp)
  add_executable(${name}_test ${sources})
  target_link_libraries(${name}_test PRIVATE dnv2_test_support GTest::gmock_main ${ARGN})
  gtest_discover_tests(${name}_test TEST_PREFIX ${name}. DISCOVERY_MODE PRE_TEST)
endfunction()

dnv2_test(base)

dnv2_test(image dnv2_image opencv_core opencv_imgcodecs)

dnv2_test(model dnv2_backbones dnv2_io HDF5::HDF5)

dnv2_test(spec dnv2_spec)

add_subdirectory(compute/conformance)

dnv2_test(compute/backend_cuda
  dnv2_backend_cuda dnv2_conformance dnv2_runtime dnv2_backbones dnv2_io)
if(DNV2_WITH_CUDA)
  add_subdirectory(compute/stand_in_gpu)
  add_dependencies(conformance_test stand_in_gpu)
  target_link_libraries(backend_cuda_test
    PRIVATE dnv2_cuda_engines CUDNN::cudnn CUDA::nvrtc CUDA::cudart_static)
  target_compile_definitions(backend_cuda_test PRIVATE DNV2_WITH_CUDA)
endif()

dnv2_test(compute/backend_choice dnv2_backend_choice)
add_library(cudnn_stand_in SHARED compute/backend_choice/stand_in_cudnn.cpp)
add_library(module_stand_in MODULE compute/backend_choice/stand_in_module.cpp)
target_link_libraries(module_stand_in PRIVATE cudnn_stand_in dnv2_backend_cuda dnv2_warnings)
set_target_properties(cudnn_stand_in module_stand_in PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/stand_ins SKIP_BUILD_RPATH ON)
add_dependencies(backend_choice_test module_stand_in)

dnv2_test(compute/runtime dnv2_runtime dnv2_backbones dnv2_backend_choice dnv2_io dnv2_records)

dnv2_test(distributed dnv2_launch)

dnv2_test(detect dnv2_inference dnv2_detector dnv2_metrics dnv2_targets)

dnv2_test(datasets dnv2_loader dnv2_backend_cpu dnv2_proto_tensorflow opencv_core opencv_imgcodecs)

dnv2_test(evaluation dnv2_evaluation)

dnv2_test(report dnv2_report)

dnv2_test(training dnv2_checkpoint dnv2_preflight dnv2_backend_cpu Crc32c::crc32c)
target_sources(training_test PRIVATE training/checkpoint/faulty_disk.cpp)
target_link_options(training_test PRIVATE LINKER:--wrap=write,--wrap=fsync,--wrap=rename)

dnv2_test(commands dnv2_init dnv2_export dnv2_backend_cpu)

add_subdirectory(fuzz)
dnv2_test(fuzz dnv2_fuzz)

# dnv2_oracle_tool(NAME library...) builds tests/oracles/NAME.cpp. It writes out what a module
# produces, for a Python test to compare with an independent implementation.
function(dnv2_oracle_tool name)
  add_executable(${name} oracles/${name}.cpp)
  target_link_libraries(${name} PRIVATE dnv2_test_support ${ARGN})
endfunction()

dnv2_oracle_tool(rewrite_hdf5 dnv2_io)
dnv2_oracle_tool(write_events dnv2_report)
dnv2_oracle_tool(initial_model dnv2_setup)
dnv2_oracle_tool(int8_ranges dnv2_export)
dnv2_oracle_tool(network_input dnv2_image)
dnv2_oracle_tool(quality_loss dnv2_backend_cpu)
dnv2_oracle_tool(training_steps dnv2_backbones dnv2_backend_cpu dnv2_io dnv2_runtime)

add_executable(faulty_train cli/faulty_train.cpp)
target_link_libraries(faulty_train PRIVATE dnv2_loop dnv2_launch dnv2_backend_cpu dnv2_test_support)
