# libdetectnet_v2_mpi.so. Loading Open MPI takes longer than --help should, so it is not linked in.

add_library(detectnet_v2_mpi MODULE mpi_transport.cpp)
target_include_directories(detectnet_v2_mpi
  PRIVATE $<TARGET_PROPERTY:dnv2_comm,INTERFACE_INCLUDE_DIRECTORIES>)
target_link_libraries(detectnet_v2_mpi PRIVATE MPI::MPI_C fmt::fmt dnv2_warnings)
target_link_options(detectnet_v2_mpi PRIVATE LINKER:--no-undefined)
add_dependencies(product detectnet_v2_mpi)
install(TARGETS detectnet_v2_mpi DESTINATION lib)
