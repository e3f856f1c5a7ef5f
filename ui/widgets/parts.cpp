#include "widgets/parts.hpp"

#include <QApplication>
#include <QMessageBox>
#include <QPainter>
#include <QPushButton>
#include <QStyle>
#include <QTimer>

namespace cs::ui {
namespace {

QBoxLayout* box_in(QBoxLayout::Direction direction, QWidget* parent, QMargins margins, int spacing) {
  auto* layout = new QBoxLayout(direction, parent);
  layout->setContentsMargins(margins);
  layout->setSpacing(spacing);
  return layout;
}

}  // namespace

Label::Label(const QString& text, const char* type, const char* tone) {
  setTextFormat(Qt::PlainText);
  setText(text);
  setProperty("type", type);
  setProperty("tone", tone);
}

QSize Label::minimumSizeHint() const {
  const QSize size = QLabel::minimumSizeHint();
  return wordWrap() ? size : QSize(std::min(size.width(), 40), size.height());
}

void Label::paintEvent(QPaintEvent* event) {
  // The advance can be a pixel more than the width that the label has asked for.
  if (wordWrap() || text().contains('\n') || width() >= sizeHint().width() ||
      fontMetrics().horizontalAdvance(text()) <= contentsRect().width())
    return QLabel::paintEvent(event);
  QPainter painter(this);
  painter.drawText(contentsRect(), static_cast<int>(alignment()),
                   fontMetrics().elidedText(text(), Qt::ElideRight, contentsRect().width()));
}

void set_tone(QWidget* widget, const char* tone) {
  if (widget->property("tone").toString() == tone) return;
  widget->setProperty("tone", tone);
  widget->style()->polish(widget);
}

QFrame* make_card() {
  auto* card = new QFrame;
  card->setProperty("card", true);
  return card;
}

QToolButton* make_link(const QString& text, const char* tone) {
  auto* link = new QToolButton;
  link->setText(text);
  link->setProperty("type", "link");
  link->setProperty("tone", tone);
  link->setCursor(Qt::PointingHandCursor);
  return link;
}

QToolButton* make_button(QAction* action) {
  auto* button = new QToolButton;
  button->setDefaultAction(action);
  button->setObjectName(action->objectName() + "_button");
  return button;
}

QLineEdit* make_filter(const QString& placeholder) {
  auto* filter = new QLineEdit;
  filter->setPlaceholderText(placeholder);
  filter->setAccessibleName(placeholder);
  filter->setClearButtonEnabled(true);
  return filter;
}

QBoxLayout* row_in(QWidget* parent, QMargins margins, int spacing) {
  return box_in(QBoxLayout::LeftToRight, parent, margins, spacing);
}

QBoxLayout* column_in(QWidget* parent, QMargins margins, int spacing) {
  return box_in(QBoxLayout::TopToBottom, parent, margins, spacing);
}

QPushButton* lay_out_dialog(QDialog& dialog, const QString& title, std::initializer_list<QWidget*> content,
                            const QString& yes) {
  dialog.setWindowTitle(title);
  auto* accept = new QPushButton(yes);
  auto* cancel = new QPushButton("Cancel");
  accept->setObjectName("accept");
  cancel->setObjectName("cancel");
  accept->setDefault(true);
  set_tone(accept, "primary");
  QObject::connect(accept, &QPushButton::clicked, &dialog, &QDialog::accept);
  QObject::connect(cancel, &QPushButton::clicked, &dialog, &QDialog::reject);
  QBoxLayout* layout = column_in(&dialog, {16, 16, 16, 14}, 8);
  for (QWidget* part : content) layout->addWidget(part);
  QBoxLayout* buttons = row_in(nullptr, {0, 4, 0, 0}, 8);
  buttons->addStretch();
  buttons->addWidget(cancel);
  buttons->addWidget(accept);
  layout->addLayout(buttons);
  return accept;
}

void after_dialogs(QObject* context, const std::function<void()>& act) {
  if (QApplication::activeModalWidget() == nullptr && QApplication::activePopupWidget() == nullptr)
    return act();
  QTimer::singleShot(100, context, [context, act] { after_dialogs(context, act); });
}

bool confirm(QWidget* parent, const QString& question, const QString& yes) {
  QMessageBox box(QMessageBox::NoIcon, "cyclescope", "", QMessageBox::Cancel, parent);
  box.setTextFormat(Qt::PlainText);
  box.setText(question);
  QPushButton* button = box.addButton(yes, QMessageBox::DestructiveRole);
  set_tone(button, "alarm");
  box.button(QMessageBox::Cancel)->setIcon({});
  box.setDefaultButton(QMessageBox::Cancel);
  box.exec();
  return box.clickedButton() == button;
}

}  // namespace cs::ui
