# Two shared libraries, each with a private copy of the probe, for known_awkward to load.
foreach(name known_first_plugin known_second_plugin)
  add_library(${name} MODULE plugin.cpp)
  target_link_libraries(${name} PRIVATE cyclescope::probe)
  target_link_options(${name} PRIVATE LINKER:--exclude-libs,ALL)
  set_target_properties(${name} PROPERTIES
    PREFIX "" CXX_VISIBILITY_PRESET hidden LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
  add_dependencies(known_awkward ${name})
endforeach()

add_library(known_shared_folder MODULE shared_folder.c)
set_target_properties(known_shared_folder PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
add_dependencies(test_programs known_shared_folder)
