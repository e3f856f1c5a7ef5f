#include "widgets/editor.hpp"

#include "base/error.hpp"
#include "base/shell_words.hpp"
#include "core/text.hpp"
#include "widgets/parts.hpp"

#include <QDesktopServices>
#include <QFileInfo>
#include <QMessageBox>
#include <QMimeDatabase>
#include <QProcess>
#include <QSettings>
#include <QUrl>

namespace cs::ui {
namespace {

QString remembered_editor() { return QSettings().value("editor").toString(); }

// A desktop picks a program by a file's name or by its content, and for a script, a web page or a launcher
// that program runs it. So both must be those of a compiled language.
bool is_safe_for_desktop(const QFileInfo& file) {
  const QStringList suffixes{"c", "h", "cc", "hh", "cpp", "hpp", "cxx", "hxx", "cu", "rs", "go", "zig"};
  const QStringList contents{"text/plain", "text/x-csrc", "text/x-c++src", "text/x-objcsrc"};
  return !file.isExecutable() && file.size() > 0 && suffixes.contains(file.suffix()) &&
         contents.contains(QMimeDatabase().mimeTypeForFile(file, QMimeDatabase::MatchContent).name());
}

void start_editor(QWidget* parent, const std::string& file, std::uint32_t line) {
  const QFileInfo named(from_path(file));
  if (!file.starts_with('/') || !named.isFile())
    throw Error("cannot open '{}', since this machine has no such file", file);
  const QFileInfo real(named.canonicalFilePath());
  if (remembered_editor().isEmpty()) {
    if (is_safe_for_desktop(real) && QDesktopServices::openUrl(QUrl::fromLocalFile(real.filePath()))) return;
    if (!choose_editor(parent) || remembered_editor().isEmpty()) return;
  }
  QStringList words = editor_words(remembered_editor(), real.filePath(), line);
  QProcess editor;
  editor.setProgram(words.takeFirst());
  editor.setArguments(words);
  editor.setStandardInputFile(QProcess::nullDevice());
  if (!editor.startDetached())
    throw Error("cannot start the editor '{}'. Choose another with Edit ▸ Editor for source files",
                editor.program().toStdString());
}

}  // namespace

QStringList editor_words(const QString& command, const QString& absolute_path, std::uint32_t line) {
  QStringList words;
  for (const std::string& word : split_words(command.toStdString())) words.append(from_path(word));
  if (words.isEmpty() || words.front().contains("{file}"))
    throw Error("the command must start with the editor's name");
  if (words.filter("{file}").isEmpty()) words.append("{file}");
  for (QString& word : words) {
    // A word with spaces is a script for a shell or an editor, in which a path could be taken for code.
    if (word.contains("{file}") && word.contains(' '))
      throw Error("{file} must not be inside a quoted script, where a file's name could run as a command");
    word.replace("{line}", QString::number(std::max(line, 1U))).replace("{file}", absolute_path);
  }
  return words;
}

bool choose_editor(QWidget* parent) {
  QDialog dialog(parent);
  QLineEdit* command = make_filter("code -g {file}:{line}");
  command->setAccessibleName("The editor's command");
  command->setText(remembered_editor());
  auto* help = new Label(
      "The command that opens a source file, such as 'code -g {file}:{line}' or 'xterm -e vim +{line} "
      "{file}'. It runs with no shell. With none, the desktop's own choice opens the file, at its top.",
      "", "muted");
  auto* problem = new Label("", "", "alarm");
  for (Label* label : {help, problem}) label->setWordWrap(true);
  QPushButton* save = lay_out_dialog(dialog, "Editor for source files", {help, command, problem}, "Save");
  QObject::connect(command, &QLineEdit::textChanged, &dialog, [&](const QString& text) {
    problem->clear();
    try {
      if (!text.trimmed().isEmpty()) editor_words(text, "/", 1);
    } catch (const Error& error) {
      problem->setText(sentence(error.what()));
    }
    save->setEnabled(problem->text().isEmpty());
  });
  constexpr int width = 560;
  dialog.resize(width, dialog.heightForWidth(width));
  if (dialog.exec() != QDialog::Accepted) return false;
  QSettings().setValue("editor", command->text().trimmed());
  return true;
}

void open_in_editor(QWidget* parent, const std::string& file, std::uint32_t line) {
  try {
    start_editor(parent, file, line);
  } catch (const Error& error) {
    QMessageBox box(QMessageBox::NoIcon, "cyclescope", "", QMessageBox::Close, parent);
    box.setTextFormat(Qt::PlainText);
    box.setText(sentence(error.what()));
    box.exec();
  }
}

}  // namespace cs::ui
