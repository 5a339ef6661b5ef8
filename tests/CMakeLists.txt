# One GoogleTest program for each module of lib/. tests/cli and tests/oracles are run by pytest.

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

# dnv2_test(MODULE [library...]) builds tests/MODULE/*_test.cpp as MODULE_test.
function(dnv2_test module)
  file(GLOB sources CONFIGURE_DEPENDS ${module}/*_test.cpp)
  add_executable(${module}_test ${sources})
  target_link_libraries(${module}_test
    PRIVATE dnv2_${module} dnv2_test_support GTest::gmock_main ${ARGN})
  gtest_discover_tests(${module}_test TEST_PREFIX ${module}. DISCOVERY_MODE PRE_TEST)
endfunction()

dnv2_test(base)

dnv2_test(spec)

dnv2_test(graph)

dnv2_test(dataset dnv2_proto_tensorflow opencv_core opencv_imgcodecs)

dnv2_test(backbones dnv2_model_io)

dnv2_test(model_io HDF5::HDF5)

dnv2_test(detect)

dnv2_test(checkpoint Crc32c::crc32c)
target_sources(checkpoint_test PRIVATE checkpoint/faulty_disk.cpp)
target_link_options(checkpoint_test PRIVATE LINKER:--wrap=write,--wrap=fsync,--wrap=rename)

dnv2_test(comm)

dnv2_test(launch)

dnv2_test(loader dnv2_backend_cpu opencv_core opencv_imgcodecs)

dnv2_test(report)

add_subdirectory(conformance)

dnv2_test(backend_cuda dnv2_conformance dnv2_runtime dnv2_backbones dnv2_model_io)
if(DNV2_WITH_CUDA)
  add_subdirectory(stand_in_gpu)
  add_dependencies(conformance_test stand_in_gpu)
  target_link_libraries(backend_cuda_test
    PRIVATE dnv2_cuda_engines CUDNN::cudnn CUDA::nvrtc CUDA::cudart_static)
  target_compile_definitions(backend_cuda_test PRIVATE DNV2_WITH_CUDA)
endif()

dnv2_test(devices)
add_library(cudnn_stand_in SHARED devices/stand_in_cudnn.cpp)
add_library(module_stand_in MODULE devices/stand_in_module.cpp)
target_link_libraries(module_stand_in PRIVATE cudnn_stand_in dnv2_backend_cuda dnv2_warnings)
set_target_properties(cudnn_stand_in module_stand_in PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/stand_ins SKIP_BUILD_RPATH ON)
add_dependencies(devices_test module_stand_in)

dnv2_test(runtime dnv2_backbones dnv2_backend_cpu dnv2_dataset dnv2_devices dnv2_model_io)

dnv2_test(evaluate)

dnv2_test(infer)

dnv2_test(init)

dnv2_test(train dnv2_backend_cpu)

add_subdirectory(fuzz)
dnv2_test(fuzz)

# dnv2_oracle_tool(NAME library...) builds tests/oracles/NAME.cpp. It writes out what a module
# produces, for a Python test to compare with an independent implementation.
function(dnv2_oracle_tool name)
  add_executable(${name} oracles/${name}.cpp)
  target_link_libraries(${name} PRIVATE dnv2_test_support ${ARGN})
endfunction()

dnv2_oracle_tool(rewrite_hdf5 dnv2_model_io)
dnv2_oracle_tool(write_events dnv2_report)
dnv2_oracle_tool(initial_model dnv2_train)
dnv2_oracle_tool(network_input dnv2_infer)
dnv2_oracle_tool(quality_loss dnv2_backend_cpu)
dnv2_oracle_tool(training_steps dnv2_backbones dnv2_backend_cpu dnv2_model_io dnv2_runtime)

add_executable(faulty_train cli/faulty_train.cpp)
target_link_libraries(faulty_train PRIVATE dnv2_train dnv2_launch dnv2_backend_cpu dnv2_test_support)
