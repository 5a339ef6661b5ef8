cmake_minimum_required(VERSION 3.25)
project(detectnet_v2 VERSION 0.1.0 LANGUAGES C CXX)

option(DNV2_CUDA "Build the CUDA module if a CUDA toolkit is found" ON)
option(DNV2_TESTS "Build the tests" ON)
option(DNV2_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)

include(cmake/Options.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Cuda.cmake)
include(cmake/Modules.cmake)

# Builds the programs that users need, without the tests.
add_custom_target(product)

add_subdirectory(proto)
add_subdirectory(lib)
add_subdirectory(apps)

# The program finds its modules in the lib/ beside its bin/, so the install folders are fixed.
install(DIRECTORY specs DESTINATION share/detectnet_v2)
install(DIRECTORY docs DESTINATION share/doc/detectnet_v2)
install(FILES README.md CHANGELOG.md CONTRIBUTING.md LICENSE NOTICE
  DESTINATION share/doc/detectnet_v2)

if(DNV2_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
