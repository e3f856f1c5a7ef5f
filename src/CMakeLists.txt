find_package(PkgConfig REQUIRED)
find_package(SQLite3 REQUIRED)
find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)
find_package(fmt REQUIRED)
find_package(CLI11 REQUIRED)
find_package(yaml-cpp REQUIRED)
find_path(RAPIDJSON_INCLUDE_DIR rapidjson/reader.h REQUIRED)
pkg_check_modules(zstd REQUIRED IMPORTED_TARGET libzstd)
pkg_check_modules(elfutils REQUIRED IMPORTED_TARGET libdw libelf)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)
pkg_check_modules(lzma REQUIRED IMPORTED_TARGET liblzma)
pkg_check_modules(httplib REQUIRED IMPORTED_TARGET cpp-httplib)
find_library(IBERTY_LIBRARY iberty REQUIRED)
find_library(ZYDIS_LIBRARY Zydis REQUIRED)

# One library for each folder. Its links say what that folder may use.
function(cyclescope_library folder)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "USES;PRIVATELY")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_library(cs_${folder} STATIC)
  cyclescope_sources(cs_${folder} SOURCES ${sources})
  target_link_libraries(cs_${folder} PUBLIC ${arg_USES} PRIVATE ${arg_PRIVATELY})
  if(NOT folder STREQUAL "base")
    target_precompile_headers(cs_${folder} REUSE_FROM cs_base)
  endif()
endfunction()

cyclescope_library(base USES fmt::fmt)
target_include_directories(cs_base PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_include_directories(cs_base SYSTEM PRIVATE ${RAPIDJSON_INCLUDE_DIR})
target_compile_definitions(cs_base PUBLIC CYCLESCOPE_VERSION="${PROJECT_VERSION}")
target_precompile_headers(cs_base PRIVATE <algorithm> <chrono> <cmath> <filesystem> <functional> <map> <mutex>
  <optional> <set> <span> <variant> <vector> <fmt/format.h>)
cyclescope_library(model USES cs_base)
target_include_directories(cs_model SYSTEM PRIVATE ${RAPIDJSON_INCLUDE_DIR})

# The presets are compiled in, so that the programs work from anywhere.
set(presets_file ${PROJECT_SOURCE_DIR}/resources/presets.txt)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${presets_file})
file(READ ${presets_file} presets)
file(CONFIGURE OUTPUT generated/presets.inc CONTENT "R\"presets(@presets@)presets\"" @ONLY)
cyclescope_library(formula USES cs_model)
target_include_directories(cs_formula PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)

cyclescope_library(store USES cs_model PRIVATELY cyclescope::probe SQLite::SQLite3 PkgConfig::zstd ZLIB::ZLIB)

cyclescope_list_system_calls(${CMAKE_C_COMPILER} generated/system_calls.inc)
cyclescope_library(kernel USES cs_base cyclescope::probe)
target_include_directories(cs_kernel PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)

cyclescope_library(counters USES cs_model cs_kernel)
cyclescope_library(symbols USES cs_model cs_kernel
  PRIVATELY PkgConfig::elfutils PkgConfig::lzma ${IBERTY_LIBRARY} ${CMAKE_DL_LIBS})

# Installed programs find the library that `record --time` preloads by this path from their own folder.
set(CYCLESCOPE_PRELOAD_DIR ${CMAKE_INSTALL_LIBDIR}/cyclescope)
file(RELATIVE_PATH CYCLESCOPE_PRELOAD_FROM_BIN ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR}/cyclescope)
cyclescope_library(timed USES cs_symbols PRIVATELY PkgConfig::elfutils ${ZYDIS_LIBRARY})
target_compile_definitions(cs_timed PRIVATE CYCLESCOPE_PRELOAD_FROM_BIN="${CYCLESCOPE_PRELOAD_FROM_BIN}")
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  add_subdirectory(probe/timed)
  add_dependencies(cs_timed cyclescope_timed)
endif()

cyclescope_library(record USES cs_counters cs_formula cs_store cs_timed Threads::Threads PRIVATELY CLI11::CLI11)
cyclescope_library(query USES cs_store cs_formula)
cyclescope_library(remote USES cs_record cs_query PRIVATELY SQLite::SQLite3 PkgConfig::zstd PkgConfig::xxhash)
cyclescope_library(export USES cs_query)
target_include_directories(cs_export SYSTEM PRIVATE ${RAPIDJSON_INCLUDE_DIR})
cyclescope_library(metrics USES cs_query Threads::Threads)
# The target's name has a namespace from yaml-cpp 0.8 on.
cyclescope_library(import USES cs_store cs_formula PRIVATELY SQLite::SQLite3 ZLIB::ZLIB
  $<IF:$<TARGET_EXISTS:yaml-cpp::yaml-cpp>,yaml-cpp::yaml-cpp,yaml-cpp>)
target_include_directories(cs_import SYSTEM PRIVATE ${RAPIDJSON_INCLUDE_DIR})

include(probe/add_ons.cmake)

find_library(PFM_LIBRARY pfm)
find_path(PFM_INCLUDE_DIR perfmon/pfmlib.h)
if(PFM_LIBRARY AND PFM_INCLUDE_DIR)
  target_include_directories(cs_counters SYSTEM PRIVATE ${PFM_INCLUDE_DIR})
  target_link_libraries(cs_counters PRIVATE ${PFM_LIBRARY})
  target_compile_definitions(cs_counters PRIVATE CYCLESCOPE_HAS_LIBPFM)
endif()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS cli/*.cpp)
add_executable(cyclescope)
cyclescope_sources(cyclescope COLD SOURCES ${sources})
target_link_libraries(cyclescope PRIVATE cs_remote cs_import cs_export cs_metrics CLI11::CLI11)

file(GLOB sources CONFIGURE_DEPENDS listen/*.cpp)
add_executable(cyclescope-listen)
cyclescope_sources(cyclescope-listen COLD SOURCES ${sources})
target_link_libraries(cyclescope-listen PRIVATE cs_metrics PkgConfig::httplib)
set_target_properties(cyclescope-listen PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${built_add_ons})
add_dependencies(cyclescope cyclescope-listen)
install(TARGETS cyclescope-listen DESTINATION ${CYCLESCOPE_PRELOAD_DIR} COMPONENT tools)

file(GLOB sources CONFIGURE_DEPENDS demo/*.cpp)
add_executable(cyclescope-demo ${sources})
target_link_libraries(cyclescope-demo PRIVATE cyclescope::probe)
target_compile_options(cyclescope-demo PRIVATE -g)  # so that its stalls have lines

install(TARGETS cyclescope cyclescope-demo COMPONENT tools)
