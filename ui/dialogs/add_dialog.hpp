// Adds a counter to a recording, or a formula to a session.
#pragma once

#include "core/formula_preview.hpp"
#include "core/outline_feed.hpp"
#include "record/recording.hpp"

#include <QWidget>

namespace cs::ui {

enum class Addition : std::uint8_t { counter, formula };

// `recording` is null unless this window is recording the session. A formula that is edited starts as
// `start`. Throws Error if the session cannot be changed.
void ask_what_to_add(QWidget* parent, OutlineFeed& feed, FormulaPreview& preview,
                     record::Recording* recording, Addition first, const Formula& start = {});

}  // namespace cs::ui
