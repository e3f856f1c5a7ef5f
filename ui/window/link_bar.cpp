#include "window/link_bar.hpp"

#include "core/text.hpp"

namespace cs::ui {

LinkBar::LinkBar(const QString& name, std::function<void()> act)
    : text_(new Label),
      detail_(new Label("", "", "muted")),
      progress_(new QProgressBar),
      action_(make_link("", "accent")) {
  setObjectName(name);
  setProperty("type", "link_bar");
  text_->setObjectName(name + "_text");
  detail_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
  action_->setObjectName(name + "_action");
  progress_->setObjectName(name + "_progress");
  progress_->setTextVisible(false);
  progress_->setFixedSize(220, 6);
  QBoxLayout* layout = row_in(this, {14, 5, 10, 5}, 12);
  layout->addWidget(text_);
  layout->addWidget(detail_, 1);
  layout->addWidget(progress_);
  layout->addWidget(action_);
  connect(action_, &QToolButton::clicked, this, std::move(act));
  hide();
}

void LinkBar::show_notice(const Notice& notice) {
  text_->setText(notice.text);
  set_tone(text_, notice.is_trouble ? "warning" : "");
  detail_->setText(notice.detail);
  detail_->setToolTip(as_tooltip(notice.detail));
  action_->setText(notice.action);
  action_->setVisible(!notice.action.isEmpty());
  progress_->setValue(qRound(std::clamp(notice.share.value_or(0), 0.0, 1.0) * progress_->maximum()));
  progress_->setVisible(notice.share.has_value());
  setVisible(!notice.text.isEmpty());
}

}  // namespace cs::ui
