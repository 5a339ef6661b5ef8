# The fuzz targets. Every build replays their seeds and past findings, as fuzz_test. With DNV2_FUZZ,
# which scripts/fuzz.sh sets, they also become a libFuzzer program.

set(fuzzed dnv2_checkpoint dnv2_graph dnv2_image dnv2_io dnv2_labels dnv2_pretrained dnv2_records)

file(GLOB targets CONFIGURE_DEPENDS targets/*.cpp)
add_library(dnv2_fuzz STATIC ${targets})
target_link_libraries(dnv2_fuzz
  PUBLIC dnv2_test_support PRIVATE ${fuzzed} Crc32c::crc32c)

add_library(dnv2_fuzzer_hooks OBJECT fuzzer.cpp mutators.cpp)
target_link_libraries(dnv2_fuzzer_hooks PUBLIC dnv2_fuzz protobuf::libprotobuf)

if(DNV2_FUZZ)
  foreach(module IN LISTS fuzzed)
    target_compile_options(${module} PRIVATE -fsanitize=fuzzer-no-link)
  endforeach()
  # These libraries are linked but not fuzzed. They compile several times faster without
  # optimisation and sanitizers.
  foreach(bystander IN ITEMS dnv2_spec dnv2_proto_tao dnv2_test_support)
    target_compile_options(${bystander} PRIVATE -O0 -fno-sanitize=all)
  endforeach()
  add_executable(fuzzer)
  target_link_libraries(fuzzer PRIVATE dnv2_fuzzer_hooks)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
endif()
