# What is installed beside the programs, and the Debian packages.

# The manual pages are made from each program's --help, so they cannot go stale.
add_custom_target(manuals ALL)
function(install_manuals program component)
  if(CMAKE_CROSSCOMPILING)
    return()
  endif()
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/${program})
  file(MAKE_DIRECTORY ${folder})
  add_custom_command(OUTPUT ${folder}/${program}.1.gz DEPENDS ${program} help-to-man VERBATIM
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/help-to-man $<TARGET_FILE:${program}> ${PROJECT_VERSION} ${folder})
  add_custom_target(manual_of_${program} DEPENDS ${folder}/${program}.1.gz)
  add_dependencies(manuals manual_of_${program})
  install(DIRECTORY ${folder}/ DESTINATION ${CMAKE_INSTALL_MANDIR}/man1 COMPONENT ${component})
endfunction()

set(data ${CMAKE_INSTALL_DATADIR})
install_manuals(cyclescope tools)
install_manuals(cyclescope-demo tools)
add_executable(cyclescope-follow IMPORTED)
set_target_properties(cyclescope-follow PROPERTIES IMPORTED_LOCATION ${CMAKE_CURRENT_SOURCE_DIR}/cyclescope-follow)
install_manuals(cyclescope-follow tools)
install(PROGRAMS cyclescope-follow TYPE BIN COMPONENT tools)
install(FILES cyclescope@.service DESTINATION lib/systemd/system COMPONENT tools)
install(FILES completion.bash DESTINATION ${data}/bash-completion/completions RENAME cyclescope COMPONENT tools)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs/ TYPE DOC COMPONENT tools)
set(components tools probe)

if(TARGET cyclescope_python)
  list(APPEND components python)
endif()

if(CYCLESCOPE_GUI)
  install_manuals(cyclescope-gui dashboard)
  install(FILES completion.bash DESTINATION ${data}/bash-completion/completions RENAME cyclescope-gui COMPONENT dashboard)
  install(FILES cyclescope.desktop DESTINATION ${data}/applications COMPONENT dashboard)
  install(FILES org.cyclescope.Dashboard.metainfo.xml DESTINATION ${data}/metainfo COMPONENT dashboard)
  install(FILES mime-type.xml DESTINATION ${data}/mime/packages RENAME cyclescope.xml COMPONENT dashboard)
  install(FILES ${PROJECT_SOURCE_DIR}/resources/cyclescope.svg
          DESTINATION ${data}/icons/hicolor/scalable/apps COMPONENT dashboard)
  list(APPEND components dashboard)
endif()

set(CPACK_PACKAGE_CONTACT "The cyclescope maintainers <maintainers@cyclescope.example>"
    CACHE STRING "The maintainer that the packages name")
set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR}/packages)
set(CPACK_COMPONENTS_ALL ${components})
set(CPACK_STRIP_FILES ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_COMPRESSION_TYPE xz)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "live performance counters and worst-case latency")
set(CPACK_VERBATIM_VARIABLES ON)

set(about "cyclescope keeps every call of the scopes that a program marks, next to its
performance counters, in one SQLite file. It needs no root.\n\n")
set(CPACK_DEBIAN_TOOLS_PACKAGE_NAME cyclescope)
set(CPACK_DEBIAN_TOOLS_PACKAGE_SUGGESTS "cyclescope-gui, libcyclescope-dev, libc6-dbg, libdebuginfod1")
set(CPACK_DEBIAN_TOOLS_PACKAGE_CONTROL_EXTRA ${CMAKE_CURRENT_SOURCE_DIR}/tools/prerm)
set(CPACK_DEBIAN_TOOLS_DESCRIPTION "${about}This package has the command line, a systemd unit, the demo and the manual.")
set(CPACK_DEBIAN_TOOLS_PACKAGE_RECOMMENDS "python3-cyclescope, openssh-client")

set(CPACK_DEBIAN_DASHBOARD_PACKAGE_NAME cyclescope-gui)
# Qt loads its platforms and its reader of SVG icons at run time.
set(CPACK_DEBIAN_DASHBOARD_PACKAGE_DEPENDS "cyclescope (= ${PROJECT_VERSION}), qt6-qpa-plugins, libqt6svg6")
set(CPACK_DEBIAN_DASHBOARD_PACKAGE_RECOMMENDS "fonts-inter")
set(CPACK_DEBIAN_DASHBOARD_DESCRIPTION "${about}This package has the dashboard.")

set(CPACK_DEBIAN_PROBE_PACKAGE_NAME libcyclescope-dev)
set(CPACK_DEBIAN_PROBE_PACKAGE_SECTION libdevel)
set(CPACK_DEBIAN_PROBE_PACKAGE_SHLIBDEPS OFF)
set(CPACK_DEBIAN_PROBE_PACKAGE_DEPENDS "libc6-dev | libc-dev")
set(CPACK_DEBIAN_PROBE_PACKAGE_SUGGESTS cyclescope)
set(CPACK_DEBIAN_PROBE_DESCRIPTION "${about}This package has the probe's headers and static library, for C and C++.")

set(CPACK_DEBIAN_PYTHON_PACKAGE_NAME python3-cyclescope)
set(CPACK_DEBIAN_PYTHON_PACKAGE_SECTION python)
set(CPACK_DEBIAN_PYTHON_PACKAGE_DEPENDS "python3 (>= 3.10)")
set(CPACK_DEBIAN_PYTHON_PACKAGE_RECOMMENDS cyclescope)
set(CPACK_DEBIAN_PYTHON_PACKAGE_CONTROL_EXTRA
    ${CMAKE_CURRENT_SOURCE_DIR}/python/postinst ${CMAKE_CURRENT_SOURCE_DIR}/python/prerm)
set(CPACK_DEBIAN_PYTHON_DESCRIPTION "${about}This package has the Python package, which marks scopes and reads sessions.")

# Debian wants a copyright file and a changelog in each package.
file(READ ${PROJECT_SOURCE_DIR}/src/probe/LICENSE probe_licence)
configure_file(copyright.in copyright @ONLY)
string(TIMESTAMP now "%a, %d %b %Y %H:%M:%S +0000" UTC)
file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/changelog "cyclescope (${PROJECT_VERSION}) unstable; urgency=medium

  * Version ${PROJECT_VERSION}, built from its source tree.

 -- ${CPACK_PACKAGE_CONTACT}  ${now}
")
execute_process(COMMAND gzip -9nf changelog WORKING_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR} COMMAND_ERROR_IS_FATAL ANY)
foreach(component ${components})
  string(TOUPPER ${component} key)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/copyright ${CMAKE_CURRENT_BINARY_DIR}/changelog.gz
          DESTINATION ${data}/doc/${CPACK_DEBIAN_${key}_PACKAGE_NAME} COMPONENT ${component})
endforeach()

include(CPack)
