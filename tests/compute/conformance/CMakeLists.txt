# One suite in two programs: conformance_test has the real backends, and simulated_gpu_test runs
# the GPU's threads on the host. They are separate because CUDA does not run under ASan.

add_library(dnv2_conformance STATIC
  fixture.cpp reference_convolution.cpp reference_norm.cpp values.cpp)
target_link_libraries(dnv2_conformance PUBLIC dnv2_device dnv2_test_support)

add_library(dnv2_kernel_tests OBJECT
  assign_test.cpp carry_test.cpp convert_test.cpp depthwise_test.cpp loss_test.cpp norm_test.cpp
  orthogonalize_test.cpp pool_test.cpp quality_loss_test.cpp quantize_test.cpp rearrange_test.cpp
  update_test.cpp warp_test.cpp whole_images_test.cpp)
target_link_libraries(dnv2_kernel_tests PUBLIC dnv2_conformance GTest::gmock_main)

add_executable(conformance_test convolution_test.cpp queue_test.cpp real_subjects.cpp)
target_link_libraries(conformance_test PRIVATE dnv2_kernel_tests dnv2_backend_choice)

add_executable(simulated_gpu_test simulated_subjects.cpp)
target_compile_options(simulated_gpu_test PRIVATE ${DNV2_SANITIZER_FLAGS} -g1)
target_link_options(simulated_gpu_test PRIVATE ${DNV2_SANITIZER_FLAGS})
target_link_libraries(simulated_gpu_test PRIVATE dnv2_kernel_tests dnv2_backend_cuda)

foreach(suite conformance simulated_gpu)
  gtest_discover_tests(${suite}_test TEST_PREFIX ${suite}. DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES)
endforeach()

# With AVX-512, oneDNN takes over some convolutions from our own code. Run the tests again with only
# AVX2, to cover that code.
add_test(NAME conformance.convolutions_with_avx2
  COMMAND conformance_test --gtest_filter=*Convolutions*/cpu_*)
set_tests_properties(conformance.convolutions_with_avx2
  PROPERTIES ENVIRONMENT ONEDNN_MAX_CPU_ISA=AVX2)
