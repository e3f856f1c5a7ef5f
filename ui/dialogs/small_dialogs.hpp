#pragma once

#include "core/machine.hpp"
#include "core/outline_feed.hpp"

#include <QWidget>

namespace cs::ui {

// What 'cyclescope doctor' says.
void show_diagnosis(QWidget* parent, const Machine& machine);
void show_help(QWidget* parent);

// These two throw Error if the session cannot be changed.
void edit_budgets(QWidget* parent, OutlineFeed& feed);
void edit_bookmark(QWidget* parent, OutlineFeed& feed, Nanos time_ns);

}  // namespace cs::ui
