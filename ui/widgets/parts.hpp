// Small widgets in the house style. `type` and `tone` are properties that style.qss knows.
#pragma once

#include <QBoxLayout>
#include <QDialog>
#include <QLabel>
#include <QLineEdit>
#include <QPushButton>
#include <QToolButton>

namespace cs::ui {

// A label that shows its text as it is, and cuts it short if there is no room.
class Label : public QLabel {
 public:
  explicit Label(const QString& text = {}, const char* type = "", const char* tone = "");

  [[nodiscard]] QSize minimumSizeHint() const override;

 protected:
  void paintEvent(QPaintEvent* event) override;
};

void set_tone(QWidget* widget, const char* tone);

QFrame* make_card();
QToolButton* make_link(const QString& text, const char* tone = "");
QToolButton* make_button(QAction* action);
QLineEdit* make_filter(const QString& placeholder);

QBoxLayout* row_in(QWidget* parent, QMargins margins = {}, int spacing = 0);
QBoxLayout* column_in(QWidget* parent, QMargins margins = {}, int spacing = 0);

// Fills a dialog with `content` above Cancel and a default button, which it returns.
QPushButton* lay_out_dialog(QDialog& dialog, const QString& title, std::initializer_list<QWidget*> content,
                            const QString& yes);

// Calls `act` at once, or when no dialog or menu is open, for what would take the page away from under one.
void after_dialogs(QObject* context, const std::function<void()>& act);

// A question whose default answer is no.
bool confirm(QWidget* parent, const QString& question, const QString& yes);

}  // namespace cs::ui
