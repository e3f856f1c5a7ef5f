// Opens a line of source in the user's editor. The path comes from a session, and so is not trusted.
#pragma once

#include <QWidget>

#include <cstdint>
#include <string>

namespace cs::ui {

// Runs the remembered command, or else the desktop's program for the file, or else asks for a command. It
// tells the user of any problem itself. A `line` of 0 is unknown.
void open_in_editor(QWidget* parent, const std::string& file, std::uint32_t line);

// Asks for the command, and remembers it. Returns false if the user cancels.
bool choose_editor(QWidget* parent);

// The words of a command such as "code -g {file}:{line}", filled in. Throws Error.
QStringList editor_words(const QString& command, const QString& absolute_path, std::uint32_t line);

}  // namespace cs::ui
