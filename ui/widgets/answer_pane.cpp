#include "widgets/answer_pane.hpp"

namespace cs::ui {

AnswerPane::AnswerPane(QWidget* list) : notice_(new EmptyState), action_(make_link("", "accent")) {
  notice_->setObjectName("answer_notice");
  action_->setObjectName("answer_action");
  notice_->add_below(action_);
  addWidget(list);
  addWidget(notice_);
  connect(action_, &QToolButton::clicked, this, [this] {
    if (!errand_.running()) return run();
    errand_.cancel();
    show_instead({"Cancelled"});
  });
}

void AnswerPane::ask(const Machine& machine, Job job) {
  machine_ = machine;
  job_ = std::move(job);
  run();
}

void AnswerPane::cancel() {
  errand_.cancel();
  machine_ = {};
  setCurrentIndex(0);
}

void AnswerPane::show_instead(const EmptyState::Text& text) {
  notice_->show_text(text);
  action_->setText("Ask again");
  setCurrentWidget(notice_);
}

void AnswerPane::run() {
  notice_->show_text({"Connecting to " + machine_.name() + "…"});
  action_->setText("Cancel");
  setCurrentIndex(machine_ ? 1 : 0);
  errand_.run(
      [this, machine = machine_, job = job_](const remote::CancelCheck& cancelled) -> Errand::Delivery {
        return [this, deliver = job(machine, cancelled)] {
          setCurrentIndex(0);
          deliver();
        };
      },
      [this](const std::string& message) {
        show_instead({"No answer from " + machine_.name(), machine_.sentence_of(message)});
      });
}

}  // namespace cs::ui
