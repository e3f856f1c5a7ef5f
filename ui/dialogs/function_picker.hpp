// The functions of a command, to search and pick from.
#pragma once

#include "core/machine.hpp"
#include "timed/program.hpp"

#include <QWidget>

namespace cs::ui {

// Returns a pattern, as --time takes it, or nothing if the user cancels.
std::string ask_for_function(QWidget* parent, const QString& title, const timed::Command& command,
                             const Machine& machine);

}  // namespace cs::ui
