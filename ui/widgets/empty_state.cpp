#include "widgets/empty_state.hpp"

#include "style/theme.hpp"

namespace cs::ui {

EmptyState::EmptyState()
    : heading_(new Label("", "heading")),
      explanation_(new Label("", "", "muted")),
      code_(new Label("", "code")) {
  setObjectName("empty_state");
  setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Ignored);
  heading_->setAlignment(Qt::AlignCenter);
  explanation_->setAlignment(Qt::AlignCenter);
  explanation_->setWordWrap(true);
  code_->setFont(code_font());
  code_->setTextInteractionFlags(Qt::TextSelectableByMouse);
  QBoxLayout* layout = column_in(this, {24, 8, 24, 8}, 8);
  layout->addStretch();
  layout->addWidget(heading_);
  layout->addWidget(explanation_);
  layout->addWidget(code_, 0, Qt::AlignHCenter);
  layout->addStretch();
}

void EmptyState::add_below(QWidget* widget) {
  auto* column = static_cast<QBoxLayout*>(layout());
  column->insertWidget(column->count() - 1, widget, 0, Qt::AlignHCenter);
}

void EmptyState::show_text(const Text& text) {
  heading_->setText(text.heading);
  explanation_->setText(text.explanation);
  explanation_->setVisible(!text.explanation.isEmpty());
  code_->setText(text.code);
  code_->setVisible(!text.code.isEmpty());
}

}  // namespace cs::ui
