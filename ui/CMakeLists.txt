find_package(Qt6 6.2 REQUIRED COMPONENTS Widgets PrintSupport)
find_package(QCustomPlotQt6 REQUIRED)
find_package(CLI11 REQUIRED)

set(CMAKE_AUTOMOC ON)
set(CMAKE_AUTOUIC ON)
set(CMAKE_AUTORCC ON)

# The state of the views and the item models, which know nothing of widgets.
file(GLOB core_sources CONFIGURE_DEPENDS core/*.cpp core/*.hpp)
add_library(cs_ui_core STATIC ${core_sources})
target_include_directories(cs_ui_core PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(cs_ui_core PUBLIC cs_record cs_import Qt6::Core)
target_precompile_headers(cs_ui_core PRIVATE <QAbstractItemModel> <QTimer> <filesystem> <fmt/format.h>)

file(GLOB sources CONFIGURE_DEPENDS plots/* widgets/* dialogs/* pages/* window/*)
add_library(cs_ui STATIC ${sources} ${PROJECT_SOURCE_DIR}/resources/resources.qrc)
target_link_libraries(cs_ui PUBLIC cs_ui_core Qt6::Widgets Qt6::PrintSupport QCustomPlotQt6::QCustomPlotQt6)
target_precompile_headers(cs_ui PRIVATE <QtWidgets> <qcustomplot.h> <filesystem> <fmt/format.h>)

add_executable(cyclescope-gui main.cpp)
target_link_libraries(cyclescope-gui PRIVATE cs_ui CLI11::CLI11)
install(TARGETS cyclescope-gui COMPONENT dashboard)
