# Declares the modules of lib/. scripts/check_includes.py checks them against the sources.

# dnv2_module(PATH [USES path...] [PUBLIC library...] [PRIVATE library...])
#
# Builds lib/PATH as a library named after its last folder: model/graph becomes dnv2_graph. USES
# lists every module whose headers it includes.
function(dnv2_module path)
  cmake_parse_arguments(PARSE_ARGV 1 ARG "" "" "USES;PUBLIC;PRIVATE")
  list(TRANSFORM ARG_USES REPLACE "^.*/" "")
  list(TRANSFORM ARG_USES PREPEND dnv2_)
  cmake_path(GET path FILENAME name)

  file(GLOB sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/lib/${path}/*.cpp)
  if(path MATCHES "^commands/")
    # CLI11 is slow to compile, so the files that include it form one unit, in the executable.
    set(flag_sources ${sources})
    list(FILTER flag_sources INCLUDE REGEX "/commands/(cli/[^/]*|[^/]*/flags.cpp)$")
    list(REMOVE_ITEM sources ${flag_sources})
    target_sources(dnv2_commands INTERFACE ${flag_sources})
    target_link_libraries(dnv2_commands INTERFACE dnv2_${name})
  endif()

  if(sources)
    add_library(dnv2_${name} STATIC ${sources})
    target_link_libraries(dnv2_${name} PRIVATE dnv2_warnings ${ARG_PRIVATE})
    set(scope PUBLIC)
  else()
    add_library(dnv2_${name} INTERFACE)
    set(scope INTERFACE)
  endif()
  target_include_directories(dnv2_${name} ${scope} ${PROJECT_SOURCE_DIR}/lib)
  target_link_libraries(dnv2_${name} ${scope} ${ARG_USES} ${ARG_PUBLIC})
endfunction()

# dnv2_embed_text(MODULE FILE NAME)
#
# Lets the module's sources #include "NAME" to get the text of FILE as a string literal.
function(dnv2_embed_text module file name)
  set(folder ${PROJECT_BINARY_DIR}/embedded/${module})
  file(READ ${PROJECT_SOURCE_DIR}/${file} text)
  file(CONFIGURE OUTPUT ${folder}/${name} CONTENT "R\"embedded(@text@)embedded\"\n" @ONLY)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${file})
  target_include_directories(dnv2_${module} PRIVATE ${folder})
endfunction()
