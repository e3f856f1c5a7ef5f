# How sources are grouped and compiled, so that a first build is quick.

# cyclescope_sources(TARGET [COLD] SOURCES files...)
#
# Most of the compiler's time goes on the libraries' templates, again for every file. So the sources of one folder are
# compiled as one unit, which includes them all. A unit is always a whole folder, so that two files which share a
# private name clash as soon as the second is written, and never because some third file was added.
#
# moc runs on each header among the files. COLD is for code whose speed no user can notice. It gets -O1 and not -O0,
# because the linker keeps one copy of each template, and hot code may end up calling the cold code's copy.
function(cyclescope_sources target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "COLD" "" "SOURCES")
  foreach(file ${arg_SOURCES})
    cmake_path(RELATIVE_PATH file OUTPUT_VARIABLE source)
    cmake_path(GET source PARENT_PATH folder)
    string(MAKE_C_IDENTIFIER "${target}/${folder}" unit)
    if(file MATCHES "\\.hpp$")
      set(source moc/${source}.cpp)
      cyclescope_moc(${target} ${file} ${CMAKE_CURRENT_BINARY_DIR}/${source})
      set(file ${CMAKE_CURRENT_BINARY_DIR}/${source})
    endif()
    list(APPEND units ${unit})
    list(APPEND files_of_${unit} ${file})
    string(APPEND text_of_${unit} "#include \"${source}\"\n")
  endforeach()

  list(REMOVE_DUPLICATES units)
  foreach(unit ${units})
    set(compiled ${files_of_${unit}})
    target_sources(${target} PRIVATE ${compiled})
    if(CYCLESCOPE_JOINT_UNITS)
      set_source_files_properties(${compiled} PROPERTIES HEADER_FILE_ONLY ON)
      set(compiled ${CMAKE_CURRENT_BINARY_DIR}/${unit}.cpp)
      file(CONFIGURE OUTPUT ${compiled} CONTENT "${text_of_${unit}}" @ONLY)
      target_sources(${target} PRIVATE ${compiled})
      # In a unit, these warnings would come from a neighbour's private names. The lint checks each file alone.
      set_source_files_properties(${compiled} PROPERTIES COMPILE_OPTIONS
        "-Wno-shadow;$<$<CXX_COMPILER_ID:GNU>:-Wshadow=local>;$<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>")
    endif()
    if(arg_COLD)
      set_property(SOURCE ${compiled} APPEND PROPERTY COMPILE_OPTIONS $<$<CONFIG:Release>:-O1>)
    endif()
  endforeach()
endfunction()

# CMake's AUTOMOC has moc parse every header of Qt and of the standard library, which takes about a second a file. Given
# no include path, moc reads only its input. Its output is empty where there is no Q_OBJECT.
function(cyclescope_moc target input output)
  cmake_path(GET output PARENT_PATH folder)
  file(MAKE_DIRECTORY ${folder})
  add_custom_command(OUTPUT ${output} DEPENDS ${input} VERBATIM COMMAND Qt6::moc --no-notes ${input} -o ${output})
  target_sources(${target} PRIVATE ${output})
endfunction()

# Adds files to the target 'generated_code', which makes what the sources include and compiles nothing. The lint needs it.
function(cyclescope_generated name)
  if(NOT TARGET generated_code)
    add_custom_target(generated_code)
  endif()
  add_custom_target(${name} DEPENDS ${ARGN})
  add_dependencies(generated_code ${name})
endfunction()

# The names of the system calls come from the kernel's headers, since each processor numbers them its own way.
function(cyclescope_list_system_calls compiler output)
  execute_process(COMMAND ${compiler} -dM -E -include sys/syscall.h -x c /dev/null
    OUTPUT_VARIABLE macros COMMAND_ERROR_IS_FATAL ANY)
  string(REGEX MATCHALL "#define __NR_[a-z0-9_]+" system_calls "${macros}")
  list(TRANSFORM system_calls REPLACE "#define __NR_(.*)" "{__NR_\\1, \"\\1\"},")
  list(JOIN system_calls "\n" system_calls)
  file(CONFIGURE OUTPUT ${output} CONTENT "@system_calls@\n" @ONLY)
endfunction()
