#include "pages/dashboard_page.hpp"

#include "core/timing.hpp"
#include "plots/overview_strip.hpp"
#include "plots/timeline_plot.hpp"
#include "widgets/budget_bar.hpp"
#include "widgets/distribution_panel.hpp"
#include "widgets/filter_bar.hpp"
#include "widgets/flame_panel.hpp"
#include "widgets/headlines.hpp"
#include "widgets/sidebar.hpp"
#include "widgets/tables_panel.hpp"

#include <QScrollArea>
#include <QSettings>

namespace cs::ui {
namespace {

QSplitter* make_splitter(const char* name, Qt::Orientation orientation) {
  auto* splitter = new QSplitter(orientation);
  splitter->setObjectName(name);
  splitter->setHandleWidth(8);
  splitter->setChildrenCollapsible(false);
  return splitter;
}

}  // namespace

DashboardPage::DashboardPage(const std::filesystem::path& path, const LiveRecording* live, QWidget* parent)
    : QWidget(parent),
      session_(path),
      sidebar_(new Sidebar(session_.outline_feed, session_.readings, session_.subjects, session_.lanes)),
      timeline_(make_timeline(live)),
      tables_(new TablesPanel(session_.table_feed, session_.outline_feed, session_.window, session_.subjects,
                              session_.tags, session_.spotlight, session_.profile, live)),
      distribution_(new DistributionPanel(session_.distribution_feed, session_.tags, session_.spotlight,
                                          session_.window, session_.outline())),
      below_(make_splitter("below", Qt::Horizontal)),
      main_(make_splitter("main", Qt::Vertical)),
      across_(make_splitter("across", Qt::Horizontal)) {
  // A new parent makes Qt style all that is in a widget again, so the page is put together from the outside
  // in.
  auto* right = new QWidget;
  row_in(this)->addWidget(across_);
  across_->addWidget(sidebar_);
  across_->addWidget(right);
  column_in(right, {2, 9, 10, 10})->addWidget(main_);
  main_->addWidget(timeline_);
  main_->addWidget(below_);
  below_->addWidget(tables_);
  below_->addWidget(distribution_);
  below_->setSizes({6100, 3900});
  main_->setSizes({5700, 4300});
  across_->setSizes({232, 1000});
  across_->setStretchFactor(1, 1);
  setFocusProxy(lanes_);
  connect(tables_, &TablesPanel::function_chosen, this, [this](const std::string& function) {
    show_flame(true);
    flame_->find_function(function);
  });
  if (session_.outline().digest.imported && session_.outline().counters.empty()) {
    sidebar_->hide();
    right->layout()->setContentsMargins(10, 9, 10, 10);
  }
  for (const Part part : {Part::timeline, Part::tables, Part::distribution, Part::counters}) {
    QWidget* widget = widget_of(part);
    widget->setContextMenuPolicy(Qt::CustomContextMenu);
    connect(widget, &QWidget::customContextMenuRequested, this, [this, part, widget](QPoint position) {
      const std::optional<query::Subject> counter =
          part == Part::timeline ? lanes_->subject_at(lanes_->mapFrom(widget, position)) : std::nullopt;
      if (counter) session_.subjects.choose(*counter);
      Q_EMIT menu_wanted(counter ? Part::counters : part, widget->mapToGlobal(position));
    });
  }
}

// The widgets refer to parts of the session, so they are deleted before it.
DashboardPage::~DashboardPage() { delete across_; }

QWidget* DashboardPage::make_timeline(const LiveRecording* live) {
  lanes_ = new TimelinePlot({session_.window, session_.outline_feed, session_.subjects, session_.lanes,
                             session_.spotlight, session_.timeline_feed, session_.readings,
                             session_.distribution_feed});
  auto* scroll = new QScrollArea;
  scroll->setWidget(lanes_);
  scroll->setWidgetResizable(true);
  scroll->setFocusPolicy(Qt::NoFocus);
  connect(
      lanes_, &TimelinePlot::wants_in_sight, scroll,
      [scroll](int y, int last_y) {
        scroll->ensureVisible(0, last_y, 0, 24);  // The time axis covers the view's last pixels.
        scroll->ensureVisible(0, y, 0, 36);
      },
      Qt::QueuedConnection);
  scroll->setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
  auto* timeline = new QWidget;
  QBoxLayout* layout = column_in(timeline, {}, 8);
  layout->addWidget(new OverviewStrip(session_.window, session_.outline(), session_.timeline_feed));
  budgets_ =
      new BudgetBar(session_.readers.figures, session_.outline_feed, session_.subjects, session_.spotlight);
  layout->addWidget(budgets_);
  headlines_ = {new DeadlockHeadline(session_.outline_feed, session_.spotlight),
                new TimingHeadline(session_.readers.figures, session_.outline_feed,
                                   live == nullptr ? std::vector<std::string>() : live->notices(),
                                   [this](const auto& patterns) { Q_EMIT leaving_out_wanted(patterns); }),
                new WorstTurnHeadline(session_.distribution_feed, session_.outline(), session_.spotlight)};
  for (Headline* headline : headlines_) layout->addWidget(headline);
  layout->addWidget(scrolled_lanes_ = scroll, 1);
  flame_ = new FlamePanel(session_.flame_feed, session_.profile, session_.window, session_.outline());
  layout->addWidget(flame_, 1);
  flame_->hide();
  // The bar takes its room from the timeline, so that the row that was clicked stays under the pointer.
  layout->addWidget(new FilterBar(session_.tags));
  return timeline;
}

void DashboardPage::show_flame(bool on) {
  if (flame_->isHidden() != on) return;
  const bool tables_have_focus = tables_->isAncestorOf(focusWidget());
  scrolled_lanes_->setVisible(!on);
  flame_->setVisible(on);
  setFocusProxy(on ? static_cast<QWidget*>(flame_) : lanes_);
  if (isVisible() && !tables_have_focus) setFocus();
  Q_EMIT flame_shown(on);
}

QWidget* DashboardPage::widget_of(Part part) const {
  if (part == Part::flame) return flame_;
  if (part == Part::timeline) return timeline_;
  if (part == Part::counters) return sidebar_;
  return part == Part::tables ? static_cast<QWidget*>(tables_) : distribution_;
}

QPixmap DashboardPage::picture_of(Part part) {
  return part == Part::timeline ? lanes_->picture() : widget_of(part)->grab();
}

void DashboardPage::show_only(Part part) {
  if (part == Part::flame) {
    show_flame(true);
    flame_->hide_controls();
    timeline_->findChild<OverviewStrip*>()->hide();
    part = Part::timeline;
  }
  sidebar_->hide();
  below_->setVisible(part != Part::timeline);
  for (const Part other : {Part::timeline, Part::tables, Part::distribution})
    widget_of(other)->setVisible(other == part);
  main_->parentWidget()->layout()->setContentsMargins(10, 10, 10, 10);
}

void DashboardPage::hide_links() {
  sidebar_->hide_links();
  budgets_->hide_link();
  for (Headline* headline : headlines_) headline->hide_link();
}

std::string DashboardPage::why_not_timeable(const Frame& frame) const {
  return ui::why_not_timeable(session_.outline(), frame);
}

DashboardPage::Views DashboardPage::views() const {
  return {session_.subjects.to_keep(),
          session_.lanes.by_name(),
          session_.tags.split_key(),
          distribution_->shows_percentiles(),
          distribution_->shows_clock_cycles(),
          tables_->shows_tree(),
          !flame_->isHidden()};
}

void DashboardPage::take_over(const Views& earlier) {
  session_.subjects.await_namesake(earlier.subject);
  session_.lanes.take_over(earlier.lanes);
  session_.tags.split_by(earlier.split_key);
  if (earlier.percentiles != distribution_->shows_percentiles()) distribution_->toggle_percentiles();
  if (earlier.clock_cycles != distribution_->shows_clock_cycles()) distribution_->toggle_clock_cycles();
  tables_->show_tree(earlier.tree);
  show_flame(earlier.flame);
}

void DashboardPage::restore_layout() {
  for (QSplitter* splitter : {below_, main_, across_})
    splitter->restoreState(QSettings().value("layout/" + splitter->objectName()).toByteArray());
}

void DashboardPage::save_layout() const {
  for (const QSplitter* splitter : {below_, main_, across_})
    QSettings().setValue("layout/" + splitter->objectName(), splitter->saveState());
}

}  // namespace cs::ui
