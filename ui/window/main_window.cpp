#include "window/main_window.hpp"

#include "core/text.hpp"
#include "pages/sessions_page.hpp"
#include "pages/start_page.hpp"
#include "widgets/tables_panel.hpp"
#include "widgets/theme.hpp"
#include "window/banner.hpp"
#include "window/dashboard_commands.hpp"
#include "window/recent_files.hpp"
#include "window/top_bar.hpp"

#include <QDragEnterEvent>
#include <QFileDialog>
#include <QMessageBox>
#include <QMimeData>
#include <QScreen>
#include <QSettings>

namespace cs::ui {
namespace {

constexpr const char* help_text = R"(<h3>cyclescope )" CYCLESCOPE_VERSION R"(</h3>
<table cellspacing="5">
<tr><td>Wheel, W, S</td><td>Zoom, at the pointer for the wheel</td></tr>
<tr><td>Drag, A, D</td><td>Move through time</td></tr>
<tr><td>Shift+drag, or drag the time axis &nbsp;</td><td>Select a range for the tables and the histogram</td></tr>
<tr><td>Esc</td><td>Clear the selection</td></tr>
<tr><td>Double-click, Home</td><td>Show the whole session</td></tr>
<tr><td>Alt+Left, Alt+Right</td><td>Undo and redo a zoom</td></tr>
<tr><td>L</td><td>Follow the live edge</td></tr>
<tr><td>N, Shift+N</td><td>Step through the worst calls</td></tr>
<tr><td>Ctrl+F</td><td>Filter the table</td></tr>
<tr><td>Right-click a table's header</td><td>Choose its columns</td></tr>
</table>)";

std::optional<std::filesystem::path> dropped_file(const QMimeData& data) {
  const QList<QUrl> urls = data.urls();
  return urls.size() == 1 && urls.front().isLocalFile() ? std::optional(to_path(urls.front().toLocalFile()))
                                                        : std::nullopt;
}

}  // namespace

MainWindow::MainWindow()
    : actions_(*menuBar()),
      top_bar_(new TopBar(actions_)),
      banner_(new Banner),
      pages_(new QStackedWidget),
      start_(new StartPage),
      sessions_(new SessionsPage) {
  setWindowIcon(QIcon(":/cyclescope.svg"));
  setAcceptDrops(true);
  setCentralWidget(new QWidget);
  QBoxLayout* layout = column_in(centralWidget());
  layout->addWidget(top_bar_);
  layout->addWidget(pages_, 1);
  layout->addWidget(banner_);
  pages_->addWidget(start_);
  pages_->addWidget(sessions_);
  if (!restoreGeometry(QSettings().value("layout/window").toByteArray()))
    resize(QSize(1600, 900).boundedTo(screen()->availableSize()));

  connect_actions();
  connect(start_, &StartPage::record_wanted, this, &MainWindow::try_to_record);
  connect(start_, &StartPage::open_wanted, this, &MainWindow::ask_for_session);
  connect(sessions_, &SessionsPage::open_wanted, this, &MainWindow::try_to_open);
  connect(sessions_, &SessionsPage::failed, this, &MainWindow::show_problem);
  connect(sessions_, &SessionsPage::about_to_change, this, [this](const std::filesystem::path& path) {
    std::error_code ignored;
    if (dashboard_ != nullptr && !dashboard_->view().window().live() &&
        std::filesystem::equivalent(path, dashboard_->view().path(), ignored))
      close_session();
  });
  connect(&exporter_, &Exporter::done, banner_, &Banner::show_news);
  connect(&exporter_, &Exporter::failed, this, &MainWindow::show_problem);
  connect(top_bar_, &TopBar::losses_wanted, this, [this] {
    show_page(dashboard_);
    dashboard_->tables().show_tab("losses");
  });
  show_page(start_);
}

// The session's reader goes last, so that it can fold the finished recording into one file.
MainWindow::~MainWindow() {
  live_.reset();
  delete dashboard_;
}

void MainWindow::connect_actions() {
  const auto on = [this](const QAction* action, auto act) {
    connect(action, &QAction::triggered, this, act);
  };
  on(actions_.new_recording, [this] { show_page(start_); });
  on(actions_.open, [this] { ask_for_session(); });
  on(actions_.sessions, [this] { show_page(sessions_); });
  on(actions_.dashboard, [this] { show_page(dashboard_); });
  on(actions_.quit, [this] { close(); });
  on(actions_.stop, [this] { live_->recording().stop(); });
  on(actions_.run_demo, [this] { try_to_record(start_->demo_options()); });
  on(actions_.run_again, [this] {
    record::Options options = live_->options();
    options.output.clear();  // The earlier run is kept, to compare with.
    try_to_record(options);
  });
  on(actions_.filter, [this] {
    pages_->currentWidget() == sessions_ ? sessions_->focus_search() : dashboard_->tables().focus_filter();
  });
  on(actions_.light_theme,
     [](bool light) { Theme::instance().choose(light ? Theme::Mode::light : Theme::Mode::dark); });
  on(actions_.help, [this] { QMessageBox::about(this, "Mouse and keys", help_text); });
  actions_.light_theme->setChecked(Theme::instance().mode() == Theme::Mode::light);
  offer_recent(*actions_.recent_menu, [this](const std::filesystem::path& path) { try_to_open(path); });
}

void MainWindow::open_session(const std::filesystem::path& path) {
  std::error_code ignored;
  const bool is_ours = live_ && std::filesystem::equivalent(path, live_->recording().path(), ignored);
  auto* page = new DashboardPage(path, is_ours ? live_.get() : nullptr);
  close_session();
  dashboard_ = page;
  pages_->addWidget(page);
  page->restore_layout();
  connect_commands(*page, actions_, exporter_, *centralWidget());
  connect(&page->view(), &SessionView::outline_changed, this, &MainWindow::show_state);
  connect(&page->view(), &SessionView::failed, this, &MainWindow::show_problem);
  connect(&page->view().window(), &TimeWindow::changed, this, &MainWindow::show_state);
  remember_recent(page->view().path());
  banner_->hide();
  show_page(page);
}

void MainWindow::close_session() {
  if (dashboard_ == nullptr) return;
  dashboard_->save_layout();
  delete std::exchange(dashboard_, nullptr);
  show_state();
}

void MainWindow::start_recording(const record::Options& options) {
  live_ = std::make_unique<LiveRecording>(options);
  connect(live_.get(), &LiveRecording::failed, this, &MainWindow::show_problem);
  connect(live_.get(), &LiveRecording::ended, this, [this] {
    if (pages_->currentWidget() == sessions_) sessions_->rescan();
    show_state();
  });
  open_session(live_->recording().path());
}

void MainWindow::try_to_open(const std::filesystem::path& path) {
  try {
    open_session(path);
  } catch (const Error& error) {
    show_problem(sentence(error.what()));
  }
}

void MainWindow::try_to_record(record::Options options) {
  if (recording()) {
    if (!confirm(this, "A recording is running. Stop it, and start the new one?", "&Stop it")) return;
    live_.reset();
  }
  try {
    start_recording(options);
    start_->show_problem({});
  } catch (const Error& error) {
    pages_->currentWidget() == start_ ? start_->show_problem(sentence(error.what()))
                                      : show_problem(sentence(error.what()));
    show_state();
  }
}

void MainWindow::ask_for_session() {
  const QString path =
      QFileDialog::getOpenFileName(this, "Open a session", {}, "Sessions (*.cyclescope);;All files (*)");
  if (!path.isEmpty()) try_to_open(to_path(path));
}

void MainWindow::show_problem(const QString& message) { banner_->show_problem(message); }

void MainWindow::show_page(QWidget* page) {
  if (page == sessions_) sessions_->rescan();
  pages_->setCurrentWidget(page);
  page->setFocus();
  show_state();
}

void MainWindow::show_state() {
  const TimeWindow* window =
      dashboard_ != nullptr && pages_->currentWidget() == dashboard_ ? &dashboard_->view().window() : nullptr;
  const bool live = window != nullptr && window->live();
  std::map<QAction*, bool> needs{{actions_.follow, live},
                                 {actions_.reset_statistics, live},
                                 {actions_.back, window != nullptr && window->can_go_back()},
                                 {actions_.forward, window != nullptr && window->can_go_forward()},
                                 {actions_.zoom_to_selection, window != nullptr && window->selection()},
                                 {actions_.export_menu->menuAction(), window != nullptr},
                                 {actions_.filter, pages_->currentWidget() != start_},
                                 {actions_.dashboard, dashboard_ != nullptr && window == nullptr},
                                 {actions_.stop, recording()},
                                 {actions_.run_again, live_ && !recording()}};
  for (QAction* action : actions_.on_dashboard) needs.try_emplace(action, window != nullptr);
  for (const auto& [action, enabled] : needs) action->setEnabled(enabled);
  actions_.follow->setChecked(live && window->following());

  top_bar_->show_session(dashboard_ == nullptr ? nullptr : &dashboard_->view().outline().digest);
  setWindowTitle(dashboard_ == nullptr
                     ? "cyclescope"
                     : shown(dashboard_->view().path().stem().string()).replace("[*]", "[*][*]") +
                           " – cyclescope");
}

void MainWindow::closeEvent(QCloseEvent* event) {
  QSettings().setValue("layout/window", saveGeometry());
  if (dashboard_ != nullptr) dashboard_->save_layout();
  QMainWindow::closeEvent(event);
}

void MainWindow::dragEnterEvent(QDragEnterEvent* event) {
  if (dropped_file(*event->mimeData())) event->acceptProposedAction();
}

void MainWindow::dropEvent(QDropEvent* event) {
  if (const std::optional<std::filesystem::path> path = dropped_file(*event->mimeData())) try_to_open(*path);
}

}  // namespace cs::ui
