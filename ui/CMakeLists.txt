find_package(Qt6 6.2 REQUIRED COMPONENTS Widgets PrintSupport)
find_package(QCustomPlotQt6 REQUIRED)
find_package(CLI11 REQUIRED)

# The sanitizers find as much without optimisation, and the build is far shorter.
if(CYCLESCOPE_SANITIZED)
  add_compile_options(-O0)
endif()

# The state of the views and the item models, which know nothing of widgets.
file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS core/*.[ch]pp)
add_library(cs_ui_core STATIC)
cyclescope_sources(cs_ui_core SOURCES ${core_sources})
target_include_directories(cs_ui_core PUBLIC ${CMAKE_CURRENT_SOURCE_DIR} PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(cs_ui_core PUBLIC cs_remote cs_import cs_export Qt6::Core)

# What is drawn for each frame, and then the widgets around it.
file(GLOB_RECURSE drawing_sources CONFIGURE_DEPENDS style/*.[ch]pp plots/*.[ch]pp)
file(GLOB_RECURSE widget_sources CONFIGURE_DEPENDS widgets/*.[ch]pp dialogs/*.[ch]pp pages/*.[ch]pp window/*.[ch]pp)
file(GLOB_RECURSE forms CONFIGURE_DEPENDS *.ui)
qt6_wrap_ui(form_headers ${forms})
qt6_add_resources(resources ${PROJECT_SOURCE_DIR}/resources/resources.qrc)
add_library(cs_ui STATIC ${form_headers} ${resources})
cyclescope_sources(cs_ui SOURCES ${drawing_sources})
cyclescope_sources(cs_ui COLD SOURCES ${widget_sources})
target_include_directories(cs_ui SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(cs_ui PUBLIC cs_ui_core Qt6::Widgets Qt6::PrintSupport QCustomPlotQt6::QCustomPlotQt6)
target_precompile_headers(cs_ui PRIVATE <QApplication> <qcustomplot.h> <filesystem> <fmt/format.h>)
cyclescope_generated(cs_ui_forms ${form_headers})

add_executable(cyclescope-gui main.cpp)
target_link_libraries(cyclescope-gui PRIVATE cs_ui CLI11::CLI11)
target_compile_options(cyclescope-gui PRIVATE $<$<CONFIG:Release>:-O1>)
target_precompile_headers(cyclescope-gui REUSE_FROM cs_ui)
install(TARGETS cyclescope-gui COMPONENT dashboard)
