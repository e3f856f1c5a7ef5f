find_package(Threads REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS core/*.cpp)
add_library(cyclescope_probe STATIC ${sources})
add_library(cyclescope::probe ALIAS cyclescope_probe)
set_target_properties(cyclescope_probe PROPERTIES
  EXPORT_NAME probe
  OUTPUT_NAME cyclescope
  POSITION_INDEPENDENT_CODE ON
  CXX_STANDARD 17
  CXX_STANDARD_REQUIRED ON)
target_include_directories(cyclescope_probe PUBLIC
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(cyclescope_probe PUBLIC Threads::Threads)

# The library uses nothing from the C++ runtime, so a C program links it with a C compiler. It is optimised in
# every kind of build, because its cost shows in the numbers.
target_compile_options(cyclescope_probe PRIVATE
  -O2 -fno-exceptions -fno-rtti -fno-semantic-interposition -U_GLIBCXX_ASSERTIONS)

if(NOT PROJECT_IS_TOP_LEVEL)
  return()
endif()

include(CMakePackageConfigHelpers)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/cyclescope)
file(RELATIVE_PATH pkgconfig_to_prefix ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
configure_file(${PROJECT_SOURCE_DIR}/packaging/cyclescope.pc.in cyclescope.pc @ONLY)
write_basic_package_version_file(cyclescope-config-version.cmake COMPATIBILITY AnyNewerVersion)

install(TARGETS cyclescope_probe EXPORT cyclescope-targets COMPONENT probe)
install(DIRECTORY include/ TYPE INCLUDE COMPONENT probe)
install(EXPORT cyclescope-targets NAMESPACE cyclescope:: DESTINATION ${package_dir} COMPONENT probe)
install(FILES ${PROJECT_SOURCE_DIR}/packaging/cyclescope-config.cmake
              ${CMAKE_CURRENT_BINARY_DIR}/cyclescope-config-version.cmake
        DESTINATION ${package_dir} COMPONENT probe)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/cyclescope.pc
        DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig COMPONENT probe)
