# Compiler settings for every target.

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
option(CMAKE_INSTALL_RPATH_USE_LINK_PATH "Installed programs find the libraries of the build" ON)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")

# A unity build parses each heavy header once per target, for the compiler and for clang-tidy.
set(CMAKE_UNITY_BUILD ON CACHE BOOL "Compile each target as one translation unit")
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)

find_program(CCACHE ccache)
if(CCACHE)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CCACHE})
  set(CMAKE_CUDA_COMPILER_LAUNCHER ${CCACHE})
endif()

add_library(dnv2_warnings INTERFACE)
target_compile_options(dnv2_warnings INTERFACE
  "$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wshadow;-Wnon-virtual-dtor;-Werror>"
  # Designated initialisers may leave out members that have defaults.
  "$<$<COMPILE_LANGUAGE:CXX>:-Wno-missing-field-initializers>")

set(DNV2_SANITIZER_FLAGS -fsanitize=address,undefined -fno-sanitize-recover=all)
if(DNV2_SANITIZE)
  add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:${DNV2_SANITIZER_FLAGS};-g1;-O1>")
  # Under ASan, Abseil's hash tables would change layout, unlike those in the prebuilt protobuf.
  add_compile_definitions(NDEBUG_SANITIZER)
  add_link_options(${DNV2_SANITIZER_FLAGS})
endif()
option(DNV2_FUZZ "Build the libFuzzer program; needs Clang and DNV2_SANITIZE" OFF)
if(DNV2_FUZZ)
  # The prebuilt libraries come from GCC, which mangles some template names as Clang did up to 17.
  # Warnings are left to the ordinary build.
  add_compile_options(-fclang-abi-compat=17 -w)
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
endif()
add_link_options(LINKER:--as-needed)
