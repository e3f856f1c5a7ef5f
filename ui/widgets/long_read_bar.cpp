#include "widgets/long_read_bar.hpp"

#include "widgets/parts.hpp"

#include <QProgressBar>

namespace cs::ui {

QWidget* make_long_read_bar(LongRead& read) {
  auto* bar = new QWidget;
  bar->setObjectName("long_read");
  auto* text = new Label("Reading the whole range", "small", "muted");
  auto* progress = new QProgressBar;
  progress->setAccessibleName(text->text());
  progress->setTextVisible(false);
  progress->setFixedHeight(6);
  QToolButton* cancel = make_link("Cancel", "accent");
  cancel->setObjectName("cancel_long_read");
  cancel->setProperty("scale", "small");
  QBoxLayout* row = row_in(bar, {9, 2, 9, 0}, 10);
  row->addWidget(text);
  row->addWidget(progress, 1);
  row->addWidget(cancel);
  bar->hide();
  QObject::connect(cancel, &QToolButton::clicked, &read, &LongRead::cancel);
  QObject::connect(&read, &LongRead::progressed, bar, [&read, bar, progress] {
    progress->setValue(qRound(read.progress().value_or(0) * progress->maximum()));
    bar->setVisible(read.progress().has_value());
  });
  return bar;
}

}  // namespace cs::ui
