#include "window/banner.hpp"

namespace cs::ui {

Banner::Banner() : text_(new Label), action_(make_link("", "accent")) {
  action_->setObjectName("banner_action");
  setObjectName("banner");
  text_->setObjectName("banner_text");
  text_->setWordWrap(true);
  text_->setTextInteractionFlags(Qt::TextSelectableByMouse);
  QToolButton* dismiss = make_link("Dismiss");
  QBoxLayout* layout = row_in(this, {14, 6, 10, 6}, 10);
  layout->addWidget(text_, 1);
  layout->addWidget(action_);
  layout->addWidget(dismiss);
  connect(action_, &QToolButton::clicked, this, [this] {
    hide();
    act_();
  });
  timer_.setSingleShot(true);
  connect(dismiss, &QToolButton::clicked, this, &QWidget::hide);
  connect(&timer_, &QTimer::timeout, this, &QWidget::hide);
  hide();
}

void Banner::show_message(const QString& message, const char* tone) {
  timer_.stop();
  action_->hide();
  text_->setText(message);
  set_tone(text_, tone);
  show();
}

void Banner::show_offer(const QString& message, const QString& action, std::function<void()> act) {
  show_message(message, "");
  action_->setText(action);
  action_->setVisible(!action.isEmpty());
  act_ = std::move(act);
}

void Banner::show_news(const QString& message) {
  show_message(message, "");
  timer_.start(4000);
}

}  // namespace cs::ui
