#include "dialogs/askpass.hpp"

#include "core/text.hpp"
#include "widgets/parts.hpp"

#include <QIcon>

namespace cs::ui {

std::optional<QString> ask_for_ssh(const QString& prompt, const QString& hint) {
  // ssh gives no hint with its question about a new host key.
  const bool is_yes_or_no = hint == "confirm" || prompt.contains("(yes/no");
  const bool is_secret = !is_yes_or_no && hint != "none";
  QStringList lines;
  for (const QString& line : prompt.trimmed().split('\n')) lines.append(shown(line.trimmed().toStdString()));

  QDialog dialog;
  auto* question = new Label(lines.join('\n'));
  question->setObjectName("prompt");
  question->setWordWrap(true);
  question->setTextInteractionFlags(Qt::TextSelectableByMouse);
  auto* secret = new QLineEdit;
  secret->setEchoMode(QLineEdit::Password);
  secret->setAccessibleName(question->text());
  QPushButton* accept =
      lay_out_dialog(dialog, "ssh – cyclescope",
                     {new Label(hint == "none" ? "ssh says" : "ssh asks", "heading"), question, secret},
                     is_yes_or_no ? "&Yes" : "OK");
  secret->setVisible(is_secret);
  if (is_secret) secret->setFocus();
  if (auto* refuse = dialog.findChild<QPushButton*>("cancel"); is_yes_or_no) {
    // The dialog comes unasked, so a Return that was meant for another window must not trust a key.
    refuse->setText("&No");
    refuse->setDefault(true);
    refuse->setFocus();
    set_tone(accept, "");
  }
  constexpr int width = 640;
  dialog.setWindowIcon(QIcon(":/cyclescope.svg"));
  dialog.setWindowFlag(Qt::WindowStaysOnTopHint);
  dialog.resize(width, dialog.heightForWidth(width));
  if (dialog.exec() != QDialog::Accepted) return std::nullopt;
  return is_yes_or_no ? "yes" : secret->text();
}

}  // namespace cs::ui
