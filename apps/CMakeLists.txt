add_executable(detectnet_v2 detectnet_v2/main.cpp)
target_compile_definitions(detectnet_v2
  PRIVATE DNV2_VERSION="${PROJECT_VERSION}" DNV2_LIBRARIES="${DNV2_LIBRARIES}")
target_link_libraries(detectnet_v2 PRIVATE dnv2_commands dnv2_warnings CLI11::CLI11)
# The executable only parses flags, and optimising CLI11 would double its compile time.
target_compile_options(detectnet_v2 PRIVATE -O0)

add_executable(draw_demo_data draw_demo_data/main.cpp)
target_link_libraries(draw_demo_data
  PRIVATE dnv2_base dnv2_warnings opencv_core opencv_imgcodecs opencv_imgproc)

add_dependencies(product detectnet_v2 draw_demo_data)

install(TARGETS detectnet_v2 draw_demo_data DESTINATION bin)
install(FILES completion.bash DESTINATION share/bash-completion/completions RENAME detectnet_v2)
