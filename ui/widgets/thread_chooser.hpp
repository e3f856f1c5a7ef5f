#pragma once

#include "query/outline.hpp"

#include <QWidget>

namespace cs::ui {

// Asks for one thread, one process, or all. Empty if the user cancels.
std::optional<query::ThreadFilter> ask_for_threads(QWidget* parent, const query::Outline& outline);

}  // namespace cs::ui
