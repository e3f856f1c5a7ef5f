#pragma once

#include "core/long_read.hpp"

#include <QWidget>

namespace cs::ui {

// A row that shows how far a read has come, and cancels it. It is hidden while there is none.
QWidget* make_long_read_bar(LongRead& read);

}  // namespace cs::ui
