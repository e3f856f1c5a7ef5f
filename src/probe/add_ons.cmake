# What a launched command may load: the Python package, and the ITT and NVTX plug-ins. Each has a copy of the probe,
# needs only the C library, and exports only its entry points. The build tree has them where an install does.
set(add_ons ${CMAKE_CURRENT_LIST_DIR})
set(CYCLESCOPE_PRELOAD_DIR ${CMAKE_INSTALL_LIBDIR}/cyclescope)
file(RELATIVE_PATH CYCLESCOPE_PRELOAD_FROM_BIN ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR}/cyclescope)
cmake_path(SET built_add_ons NORMALIZE ${PROJECT_BINARY_DIR}/bin/${CYCLESCOPE_PRELOAD_FROM_BIN})
target_compile_definitions(cs_record PRIVATE CYCLESCOPE_PRELOAD_FROM_BIN="${CYCLESCOPE_PRELOAD_FROM_BIN}")

function(cyclescope_for_other_programs target)
  set_target_properties(${target} PROPERTIES CXX_STANDARD 17 POSITION_INDEPENDENT_CODE ON
    CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON INTERPROCEDURAL_OPTIMIZATION OFF)
  target_include_directories(${target} PRIVATE ${add_ons}/include)
  target_compile_options(${target} PRIVATE -O2 -fno-exceptions -fno-rtti -fno-sanitize=all -U_GLIBCXX_ASSERTIONS)
endfunction()

set(sources arena_file.cpp events.cpp names.cpp process.cpp ring.cpp scopes.cpp tags.cpp)
list(TRANSFORM sources PREPEND ${add_ons}/core/)
file(GLOB annotation_sources CONFIGURE_DEPENDS ${add_ons}/annotations/*.cpp)
add_library(cyclescope_add_on_core STATIC ${sources} ${annotation_sources})
cyclescope_for_other_programs(cyclescope_add_on_core)

function(cyclescope_add_on folder)
  set(target cyclescope_${folder})
  file(GLOB sources CONFIGURE_DEPENDS ${add_ons}/${folder}/*.cpp)
  add_library(${target} MODULE ${sources})
  cyclescope_for_other_programs(${target})
  target_link_libraries(${target} PRIVATE cyclescope_add_on_core Threads::Threads)
  # A client may unload it while other clients and threads still point into it.
  target_link_options(${target} PRIVATE -fno-sanitize=all LINKER:-z,nodelete,--as-needed,--exclude-libs,ALL)
  add_dependencies(cs_record ${target})
endfunction()

foreach(kind itt nvtx)
  cyclescope_add_on(${kind})
  set_target_properties(cyclescope_${kind} PROPERTIES
    OUTPUT_NAME cyclescope-${kind} LIBRARY_OUTPUT_DIRECTORY ${built_add_ons})
  install(TARGETS cyclescope_${kind} DESTINATION ${CYCLESCOPE_PRELOAD_DIR} COMPONENT tools)
endforeach()

# The headers of any Python from 3.10 on give the same stable ABI.
find_package(Python3 3.10 QUIET COMPONENTS Interpreter Development.Module)
if(NOT Python3_FOUND)
  message(STATUS "The Python package needs the headers of Python 3.10 or later, so it is left out")
  return()
endif()
set(package lib/python3/dist-packages/cyclescope)
cyclescope_add_on(python)
target_include_directories(cyclescope_python SYSTEM PRIVATE ${Python3_INCLUDE_DIRS})
set_target_properties(cyclescope_python PROPERTIES
  PREFIX "" OUTPUT_NAME _probe SUFFIX .abi3.so LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${package})
file(GLOB sources CONFIGURE_DEPENDS ${add_ons}/python/cyclescope/*.py*  ${add_ons}/python/cyclescope/py.typed)
foreach(source ${sources})
  cmake_path(GET source FILENAME name)
  configure_file(${source} ${PROJECT_BINARY_DIR}/${package}/${name} COPYONLY)
endforeach()
install(TARGETS cyclescope_python DESTINATION ${package} COMPONENT python)
install(FILES ${sources} DESTINATION ${package} COMPONENT python)

# `record` puts a folder on PYTHONPATH that holds only a link to the package.
file(MAKE_DIRECTORY ${built_add_ons}/python)
file(CREATE_LINK ${PROJECT_BINARY_DIR}/${package} ${built_add_ons}/python/cyclescope SYMBOLIC)
file(RELATIVE_PATH way ${CMAKE_INSTALL_FULL_LIBDIR}/cyclescope/python ${CMAKE_INSTALL_PREFIX}/${package})
file(CREATE_LINK ${way} ${CMAKE_CURRENT_BINARY_DIR}/python-link SYMBOLIC)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/python-link DESTINATION ${CYCLESCOPE_PRELOAD_DIR}/python RENAME cyclescope
        COMPONENT python)
