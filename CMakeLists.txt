cmake_minimum_required(VERSION 3.21)
project(cyclescope VERSION 0.1.0 LANGUAGES C CXX
  DESCRIPTION "Live performance counters and worst-case latency for Linux")

include(GNUInstallDirs)

# A project that takes cyclescope through add_subdirectory or FetchContent gets the probe and nothing else.
option(CYCLESCOPE_TOOLS "Build the command line and the demo" ${PROJECT_IS_TOP_LEVEL})
option(CYCLESCOPE_GUI "Build the dashboard, which needs Qt" ${CYCLESCOPE_TOOLS})
option(CYCLESCOPE_TESTS "Add the targets 'tests' and 'benchmarks'" ${CYCLESCOPE_GUI})
option(CYCLESCOPE_FUZZ "Build the fuzz targets with libFuzzer, in place of the tests" OFF)
option(CYCLESCOPE_SANITIZED "Leave out the tests that cannot run under a sanitizer" OFF)
option(CYCLESCOPE_REQUIRE_EMULATOR "Fail the emulated PMU's tests, and do not skip them, if it is not installed" OFF)
option(CYCLESCOPE_WERROR "Treat compiler warnings as errors" OFF)

if(PROJECT_IS_TOP_LEVEL)
  if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release)
  endif()
  set(CMAKE_CXX_STANDARD 20)
  set(CMAKE_CXX_STANDARD_REQUIRED ON)
  set(CMAKE_CXX_EXTENSIONS OFF)
  set(CMAKE_AUTOGEN_ORIGIN_DEPENDS OFF)  # moc needs no library to be built first
  set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
  add_compile_options(-Wall -Wextra -Wconversion -Wshadow -Wno-missing-field-initializers
                      $<$<BOOL:${CYCLESCOPE_WERROR}>:-Werror>)
endif()

add_subdirectory(src/probe)
if(CYCLESCOPE_TOOLS)
  add_subdirectory(src)
endif()
if(CYCLESCOPE_GUI)
  add_subdirectory(ui)
endif()
if(CYCLESCOPE_TOOLS AND PROJECT_IS_TOP_LEVEL)
  add_subdirectory(packaging)
endif()
if(CYCLESCOPE_FUZZ)
  add_subdirectory(tests/fuzz)
elseif(CYCLESCOPE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
