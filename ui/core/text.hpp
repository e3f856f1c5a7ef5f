// Text on its way to Qt, which must never take a user's name for markup.
#pragma once

#include "model/records.hpp"

#include <QString>

#include <filesystem>

namespace cs::ui {

// A user's text on one line, with control characters escaped.
QString shown(std::string_view text);

// An error's message, with a capital and a full stop.
QString sentence(std::string_view message);

// Tooltips guess at their format, so this makes rich text that shows `plain` as it is.
QString as_tooltip(const QString& plain);

// Buttons and menus take & for the start of a mnemonic, so this doubles it.
QString without_mnemonics(QString plain);

std::filesystem::path to_path(const QString& text);
QString from_path(const std::filesystem::path& path);

// A command without its program's folder, which is mostly noise in a heading.
QString short_title(std::string_view command);
// "worker-1 (4242)"
QString title_of(const Thread& thread);

// What the dashboard calls a counter, and how it writes a plotted value: a count's for each second, or a
// gauge's own.
QString title_of(const Counter& counter);
QString format_reading(const Counter& counter, double value, bool estimated = false);
// A reading without its "/s" or "cores", for an axis.
QString format_tick(const Counter& counter, double value);

// Drops the zeros after the point: "2.50 ms" becomes "2.5 ms".
QString without_trailing_zeros(std::string text);

}  // namespace cs::ui
