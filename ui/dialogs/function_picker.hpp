// The functions of a command, to search and pick from.
#pragma once

#include "core/worker.hpp"
#include "timed/program.hpp"

#include <QWidget>

namespace cs::ui {

// Returns a pattern, as --time takes it, or nothing if the user cancels. The functions are listed on
// `worker`, which outlives the dialog so that closing it never waits for a large program.
std::string ask_for_function(QWidget* parent, const QString& title, const timed::Command& command,
                             Worker& worker);

}  // namespace cs::ui
