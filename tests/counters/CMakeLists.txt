add_library(known_stand_in MODULE stand_in.cpp)
target_link_libraries(known_stand_in PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(known_stand_in PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
add_dependencies(test_counters_machines known_stand_in known_two_cpus)
