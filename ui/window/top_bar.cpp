#include "window/top_bar.hpp"

#include "base/units.hpp"
#include "core/text.hpp"

namespace cs::ui {

TopBar::TopBar(const Actions& actions)
    : buttons_(new QWidget),
      title_(new Label("", "title")),
      host_(new Label("", "host")),
      state_(new Label),
      totals_(new Label("", "", "muted")),
      lost_(make_link("")) {
  setObjectName("top_bar");
  title_->setObjectName("title");
  host_->setObjectName("host");
  state_->setObjectName("state");
  totals_->setObjectName("totals");
  lost_->setObjectName("lost");
  for (Label* label : {host_, state_, totals_})
    label->setSizePolicy(QSizePolicy::Fixed, QSizePolicy::Preferred);

  QBoxLayout* buttons = row_in(buttons_, {0, 0, 8, 0}, 7);
  const auto add_while_enabled = [&](QAction* action) {
    QToolButton* button = make_button(action);
    buttons->addWidget(button);
    button->setVisible(action->isEnabled());
    connect(action, &QAction::enabledChanged, button, &QWidget::setVisible);
    return button;
  };
  set_tone(add_while_enabled(actions.stop), "alarm");
  add_while_enabled(actions.pause);
  add_while_enabled(actions.run_again);
  buttons->addWidget(make_button(actions.new_recording));
  buttons->addWidget(make_button(actions.sessions));
  add_while_enabled(actions.dashboard);
  add_while_enabled(actions.compare);
  actions.export_menu->menuAction()->setIconText("Export ▾");
  add_while_enabled(actions.export_menu->menuAction())->setPopupMode(QToolButton::InstantPopup);
  add_while_enabled(actions.flame_graph);
  add_while_enabled(actions.follow);

  QBoxLayout* layout = row_in(this, {11, 5, 10, 8}, 14);
  layout->addWidget(buttons_);
  layout->addWidget(title_);
  layout->addWidget(host_, 0, Qt::AlignVCenter);
  layout->addWidget(state_);
  layout->addStretch();
  QBoxLayout* figures = row_in(nullptr);
  figures->addWidget(totals_);
  figures->addWidget(lost_);
  layout->addLayout(figures);
  connect(lost_, &QToolButton::clicked, this, &TopBar::losses_wanted);
  show_session(nullptr);
  show_host({});
}

void TopBar::show_host(const QString& name) {
  constexpr int widest_name = 110;
  host_->setText(fontMetrics().elidedText(name.section('@', -1), Qt::ElideRight, widest_name));
  host_->setToolTip(as_tooltip("Recorded on " + name));
  host_->setVisible(!name.isEmpty());
}

void TopBar::show_session(const query::Digest* digest) {
  for (QWidget* part : std::initializer_list<QWidget*>{title_, state_, totals_, lost_})
    part->setVisible(digest != nullptr);
  if (digest == nullptr) return;
  // Laying the bar out again for every batch would cost more than it tells.
  const std::pair what{digest->start_time + digest->title + digest->state(),
                       digest->progress.end_ns / (500 * millisecond)};
  if (std::exchange(shown_, what) == what && digest->progress.state == store::SessionState::recording) return;
  title_->setText(short_title(digest->title));
  title_->setToolTip(as_tooltip(shown(digest->title)));

  const store::Progress& progress = digest->progress;
  const bool live = progress.state == store::SessionState::recording;
  state_->setText(
      shown(live ? (digest->paused ? "❚❚ paused " : "● recording ") + format_time(progress.end_ns, second)
            : !digest->axis.is_time()
                ? "imported, with no times"
                : digest->state() + (digest->imported || digest->lead_in_ns ? ", " : " after ") +
                      format_duration(static_cast<double>(progress.end_ns))));
  const bool failed = !digest->stopped && digest->exit_status.value_or(0) != 0;
  set_tone(state_, (live && !digest->paused) || digest->crashed()                         ? "alarm"
                   : live || failed || progress.state == store::SessionState::ended_early ? "warning"
                                                                                          : "muted");

  totals_->setText(shown(digest->describe_work() + "  ·  " +
                         format_bytes(static_cast<double>(digest->size_bytes)) + "  ·"));
  lost_->setText(shown(digest->describe_losses()));
  lost_->setEnabled(!digest->losses.empty());
  set_tone(lost_, digest->losses.empty() ? "" : "warning");
}

}  // namespace cs::ui
