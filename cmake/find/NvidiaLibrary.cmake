include_guard()
include(FindPackageHandleStandardArgs)

# Finds an NVIDIA library that is not part of the CUDA toolkit and has no CMake files of its own.
# Defines the target PACKAGE::NAME.
macro(find_nvidia_library package name)
  cmake_parse_arguments(ARG "" "HEADER;SONAME" "" ${ARGN})
  # A conda compiler does not look in the system's folders by itself.
  set(roots ${CUDAToolkit_TARGET_DIR} /usr)
  set(multiarch ${CMAKE_SYSTEM_PROCESSOR}-linux-gnu)
  find_path(${package}_INCLUDE_DIR ${ARG_HEADER}
    HINTS ${roots} PATH_SUFFIXES include include/${multiarch})
  find_library(${package}_LIBRARY NAMES ${name} ${ARG_SONAME}
    HINTS ${roots} PATH_SUFFIXES lib lib64 lib/${multiarch})
  find_package_handle_standard_args(${package}
    REQUIRED_VARS ${package}_LIBRARY ${package}_INCLUDE_DIR)

  if(${package}_FOUND)
    # Link only this library's headers into the build folder. They may be in /usr/include, whose
    # other headers do not suit a conda compiler.
    set(own_headers ${PROJECT_BINARY_DIR}/include/${name})
    file(MAKE_DIRECTORY ${own_headers})
    file(GLOB headers RELATIVE ${${package}_INCLUDE_DIR} ${${package}_INCLUDE_DIR}/${name}*.h)
    foreach(header IN LISTS headers)
      file(CREATE_LINK ${${package}_INCLUDE_DIR}/${header} ${own_headers}/${header} SYMBOLIC)
    endforeach()
    add_library(${package}::${name} SHARED IMPORTED)
    set_target_properties(${package}::${name} PROPERTIES
      IMPORTED_LOCATION ${${package}_LIBRARY} INTERFACE_INCLUDE_DIRECTORIES ${own_headers})
  endif()
endmacro()
