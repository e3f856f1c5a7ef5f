# Many machines have no PMU, so the checks of hardware counters also run in an emulated one that has.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|aarch64)$")
  add_executable(pmu_checks checks.cpp)
  target_link_libraries(pmu_checks PRIVATE cs_counters)
  add_dependencies(tests pmu_checks)
  add_test(NAME pmu_native COMMAND pmu_checks)
  set_tests_properties(pmu_native PROPERTIES SKIP_RETURN_CODE 77 RUN_SERIAL TRUE)
endif()

find_program(CYCLESCOPE_ARM64_CXX aarch64-linux-gnu-g++)
find_program(CYCLESCOPE_QEMU qemu-system-aarch64)
find_program(CYCLESCOPE_CPIO cpio)
if(NOT (CYCLESCOPE_ARM64_CXX AND CYCLESCOPE_QEMU AND CYCLESCOPE_CPIO))
  add_test(NAME pmu_emulated COMMAND ${CMAKE_COMMAND} -E echo
    "Skipped: there is no emulator. Install qemu-system-arm, g++-aarch64-linux-gnu and cpio.")
  if(CYCLESCOPE_REQUIRE_EMULATOR)
    set_tests_properties(pmu_emulated PROPERTIES FAIL_REGULAR_EXPRESSION Skipped)
  else()
    set_tests_properties(pmu_emulated PROPERTIES SKIP_REGULAR_EXPRESSION Skipped)
  endif()
  return()
endif()

# arm64_objects(VARIABLE SOURCES files... FOLDERS names...)
#
# Compiles for the emulated machine, with fmt's headers in place of its library, and without libpfm4. As in the native
# build, a folder of src is one unit. The other libraries' headers are the host's, which are the same for any processor.
find_path(CYCLESCOPE_FMT_HEADERS fmt/format.h REQUIRED)
function(arm64_objects variable)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;FOLDERS")
  set(src ${PROJECT_SOURCE_DIR}/src)
  foreach(folder ${arg_FOLDERS})
    file(GLOB files CONFIGURE_DEPENDS RELATIVE ${src} ${src}/${folder}/*.cpp)
    list(REMOVE_ITEM files counters/diagnosis.cpp)
    list(TRANSFORM files REPLACE ".+" "#include \"\\0\"\n")
    string(JOIN "" text ${files})
    file(CONFIGURE OUTPUT ${folder}.cpp CONTENT "${text}" @ONLY)
    list(APPEND arg_SOURCES ${CMAKE_CURRENT_BINARY_DIR}/${folder}.cpp)
  endforeach()
  set(objects)
  foreach(source ${arg_SOURCES})
    file(RELATIVE_PATH object ${PROJECT_SOURCE_DIR} ${source})
    string(MAKE_C_IDENTIFIER ${object} object)
    set(object ${CMAKE_CURRENT_BINARY_DIR}/${object}.o)
    if(source MATCHES "/src/probe/")
      set(flags -std=c++17 -O2 -fno-exceptions -fno-rtti)
    else()
      set(flags -std=c++20 -O0 -Wno-subobject-linkage -DFMT_HEADER_ONLY -DEMULATED -idirafter ${CYCLESCOPE_FMT_HEADERS}
                -I${PROJECT_SOURCE_DIR}/tests -I${CMAKE_CURRENT_BINARY_DIR})
    endif()
    add_custom_command(OUTPUT ${object} DEPENDS ${source} DEPFILE ${object}.d VERBATIM
      COMMAND ${CMAKE_CXX_COMPILER_LAUNCHER} ${CYCLESCOPE_ARM64_CXX} ${flags} -Wall -ffunction-sections
              -I${src} -I${src}/probe/include -MD -MF ${object}.d -c ${source} -o ${object})
    list(APPEND objects ${object})
  endforeach()
  set(${variable} ${objects} PARENT_SCOPE)
endfunction()

cyclescope_list_system_calls(${CYCLESCOPE_ARM64_CXX} system_calls.inc)
file(GLOB sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/probe/core/*.cpp ${PROJECT_SOURCE_DIR}/src/base/text.cpp)
arm64_objects(shared_objects SOURCES ${sources} FOLDERS kernel)
set(arm64_shared_objects ${shared_objects} PARENT_SCOPE)  # for tests/symbols
arm64_objects(objects SOURCES ${CMAKE_CURRENT_SOURCE_DIR}/checks.cpp FOLDERS counters)
list(APPEND objects ${shared_objects})
set(program ${CMAKE_CURRENT_BINARY_DIR}/checks-arm64)
add_custom_command(OUTPUT ${program} DEPENDS ${objects} VERBATIM
  COMMAND ${CYCLESCOPE_ARM64_CXX} -static -s -pthread -Wl,--gc-sections ${objects} -o ${program})
add_custom_target(pmu_checks_arm64 DEPENDS ${program})
add_dependencies(tests pmu_checks_arm64)

function(emulated_test name mode setting)
  add_test(NAME ${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run-in-guest ${program} ${mode})
  # Whichever test runs first fetches the guest's kernel.
  set_tests_properties(${name} PROPERTIES TIMEOUT 900 RESOURCE_LOCK guest ENVIRONMENT "GUEST_TIMEOUT=500;${setting}")
endfunction()
emulated_test(pmu_emulated all GUEST_USER_ACCESS=1)
emulated_test(pmu_emulated_by_system_calls system-calls GUEST_USER_ACCESS=0)
emulated_test(pmu_emulated_and_refused refused GUEST_PARANOID=3)
