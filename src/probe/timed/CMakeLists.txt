# The library that `record --time` preloads. It has a copy of the probe, needs only the C library, and exports nothing.
enable_language(ASM)
file(GLOB sources CONFIGURE_DEPENDS *.cpp *.S)
list(APPEND sources ../core/arena_file.cpp ../core/names.cpp ../core/process.cpp ../core/ring.cpp ../core/scopes.cpp)
add_library(cyclescope_timed MODULE ${sources})
set_target_properties(cyclescope_timed PROPERTIES
  OUTPUT_NAME cyclescope-timed
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin
  LINKER_LANGUAGE C
  CXX_STANDARD 17
  CXX_VISIBILITY_PRESET hidden
  INTERPROCEDURAL_OPTIMIZATION OFF)
target_include_directories(cyclescope_timed PRIVATE ../include)
target_compile_definitions(cyclescope_timed PRIVATE CYCLESCOPE_CONNECTS_ON_DEMAND)
target_compile_options(cyclescope_timed PRIVATE
  "$<$<COMPILE_LANGUAGE:CXX>:-O2;-fno-exceptions;-fno-rtti;-fno-lto;-fno-sanitize=all;-fcf-protection=none>"
  -mno-sse -mno-mmx -fno-stack-protector -ftls-model=initial-exec -U_GLIBCXX_ASSERTIONS -U_FORTIFY_SOURCE)
target_link_options(cyclescope_timed PRIVATE -fno-sanitize=all
  LINKER:-z,initfirst,-z,now,-z,defs,--as-needed,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
install(TARGETS cyclescope_timed DESTINATION ${CYCLESCOPE_PRELOAD_DIR} COMPONENT tools)
