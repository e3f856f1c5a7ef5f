#include "window/main_window.hpp"

#include "core/known_hosts.hpp"
#include "core/program_budgets.hpp"
#include "core/text.hpp"
#include "core/timing.hpp"
#include "dialogs/small_dialogs.hpp"
#include "import/import.hpp"
#include "model/function_pattern.hpp"

#include "pages/compare_page.hpp"
#include "pages/sessions_page.hpp"
#include "pages/start_page.hpp"

#include "store/library.hpp"
#include "style/theme.hpp"
#include "widgets/editor.hpp"
#include "widgets/flame_panel.hpp"
#include "widgets/sidebar.hpp"
#include "widgets/tables_panel.hpp"
#include "window/banner.hpp"
#include "window/dashboard_commands.hpp"
#include "window/picture_commands.hpp"
#include "window/range_words.hpp"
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

using store::is_same_file;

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
      sessions_(new SessionsPage),
      comparison_(new ComparePage) {
  setWindowIcon(QIcon(":/cyclescope.svg"));
  setAcceptDrops(true);
  setCentralWidget(new QWidget);
  QBoxLayout* layout = column_in(centralWidget());
  layout->addWidget(top_bar_);
  layout->addWidget(recorder_.bar());
  layout->addWidget(puller_.bar());
  layout->addWidget(pages_, 1);
  layout->addWidget(banner_);
  pages_->addWidget(start_);
  pages_->addWidget(sessions_);
  pages_->addWidget(comparison_);
  if (!restoreGeometry(QSettings().value("layout/window").toByteArray()))
    resize(QSize(1600, 900).boundedTo(screen()->availableSize() - QSize(8, 48)));  // Room for the frame.

  connect_actions();
  connect_exports();
  connect_flame();
  connect_recorder();
  connect_puller();
  connect_library();
  for (const LongTask* task : {&importer_, &copier_, &function_checker_})
    connect(task, &LongTask::failed, this, &MainWindow::show_problem);

  connect(start_, &StartPage::open_wanted, this, &MainWindow::ask_for_session);
  connect(&exporter_, &Exporter::done, banner_, &Banner::show_news);
  connect(&exporter_, &Exporter::failed, this, &MainWindow::show_problem);
  connect(top_bar_, &TopBar::losses_wanted, this, [this] {
    show_page(dashboard_);
    dashboard_->tables().show_tab(TableId::losses);
  });
  show_page(start_);
}

// The session's reader goes last, so that it can fold the finished recording into one file.
MainWindow::~MainWindow() {
  recorder_.close();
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
  on(actions_.stop, [this] { recorder_.stop(); });
  on(actions_.run_demo, [this] {
    if (!start_->record_demo()) show_page(start_);
  });
  on(actions_.pause, [this](bool pause) { recorder_.recording().set_paused(pause); });
  on(actions_.run_again, [this] { run_again(); });
  on(actions_.compare, [this] { compare(); });
  on(actions_.set_baseline, [this] {
    OpenSession& session = dashboard_->session();
    before_.mark({session.path(), session.window.figures().within(session.window.whole())});
    banner_->show_offer("This range is 'before'. Select another, or open another session.",
                        "Compare (Ctrl+K)", [this] { compare(); });
  });
  on(actions_.diagnosis, [this] {
    show_diagnosis(this, pages_->currentWidget() == start_       ? start_->machine()
                         : pages_->currentWidget() == dashboard_ ? session_machine_
                                                                 : Machine());
  });
  on(actions_.filter, [this] {
    if (shown_flame() != nullptr &&
        (comparison_->isVisible() || !dashboard_->tables().isAncestorOf(focusWidget())))
      return shown_flame()->focus_search();
    pages_->currentWidget() == sessions_ ? sessions_->focus_search() : dashboard_->tables().focus_filter();
  });
  on(actions_.light_theme,
     [](bool light) { Theme::instance().choose(light ? Theme::Mode::light : Theme::Mode::dark); });
  on(actions_.help, [this] { show_help(this); });
  actions_.light_theme->setChecked(Theme::instance().mode() == Theme::Mode::light);
  offer_recent(*actions_.recent_menu, [this](const std::filesystem::path& path) { try_to_open(path); });
}

// These cover the comparison and the whole window. `connect_commands` covers the dashboard's tables.
void MainWindow::connect_exports() {
  const auto on = [this](const QAction* action, auto act) {
    connect(action, &QAction::triggered, this, act);
  };
  on(actions_.export_table, [this] {
    if (comparison_->isVisible()) exporter_.save_table({"comparison"}, comparison_->table());
  });
  on(actions_.copy_table, [this] {
    if (comparison_->isVisible()) exporter_.copy_table(comparison_->table());
  });
  connect_pictures(actions_, exporter_, *comparison_, [this]() -> DashboardPage& { return *dashboard_; });
  connect(actions_.export_menu, &QMenu::aboutToShow, this,
          [this] { say_ranges(actions_, comparison_->isVisible() ? nullptr : dashboard_); });
}

void MainWindow::connect_flame() {
  const auto on = [this](const QAction* action, auto act) {
    connect(action, &QAction::triggered, this, act);
  };
  connect(actions_.flame_graph, &QAction::toggled, this, [this](bool wanted) {
    comparison_->show_flame(wanted);
    if (dashboard_ != nullptr) dashboard_->show_flame(wanted);
    show_state();
  });
  on(actions_.bottom_up, [this] { shown_flame()->toggle_direction(); });
  on(actions_.editor, [this] { choose_editor(this); });
}

FlameView* MainWindow::shown_flame() const {
  if (!actions_.flame_graph->isChecked()) return nullptr;
  if (pages_->currentWidget() == comparison_) return &comparison_->flame();
  return dashboard_ != nullptr && pages_->currentWidget() == dashboard_ ? &dashboard_->flame() : nullptr;
}

bool MainWindow::shows_own_recording() const {
  return dashboard_ != nullptr && recorder_.of(dashboard_->session().path()) != nullptr;
}

void MainWindow::open_session(const std::filesystem::path& path) {
  std::error_code ignored;
  std::filesystem::is_regular_file(path, ignored) && !importing::is_session(path) ? import_session(path)
                                                                                  : show_session(path);
}

void MainWindow::start_recording(const record::Options& options) {
  if (options.host) choose_host(options.host);
  recorder_.start(options);
}

void MainWindow::choose_host(const record::Host& host) { start_->choose_host(host); }

void MainWindow::import_session(const std::filesystem::path& path) {
  importer_.run("Importing " + shown(path.filename().string()) + "…",
                [this, path](const LongTask::Progress& progress) -> Worker::Delivery {
                  const std::filesystem::path output = store::new_library_path(path.stem().string());
                  const std::string account =
                      importing::import_file({.input = path, .output = output, .progress = progress});
                  return [this, output, account] {
                    try_to_open(output);
                    QStringList lines;
                    for (const QString& line : QString::fromStdString(account).trimmed().split('\n'))
                      lines.append(shown(line.toStdString()));
                    banner_->show_offer(lines.join(' '));
                  };
                });
}

void MainWindow::show_session(const std::filesystem::path& path) {
  auto* page = new DashboardPage(path, recorder_.of(path), pages_);
  const Machine machine = recorder_.of(path) != nullptr ? recorder_.of(path)->machine()
                                                        : Machine(known_host(host_of_copy(path)).host);
  close_session();
  dashboard_ = page;
  session_machine_ = machine;
  top_bar_->show_host(shown(machine.host().name));
  page->sidebar().set_host(machine.host());
  puller_.note_opened(path);
  pages_->addWidget(page);
  page->restore_layout();
  actions_.flame_graph->setChecked(false);
  page->flame().add_to_menu(
      {actions_.copy_flame_picture, actions_.export_flame_picture, actions_.export_folded});
  connect(page, &DashboardPage::flame_shown, actions_.flame_graph, &QAction::setChecked);
  connect(page, &DashboardPage::timing_wanted, this, &MainWindow::time_function);
  // The next run deletes the page, so it starts only once the click is over.
  connect(page, &DashboardPage::leaving_out_wanted, this,
          [this, page](const std::vector<std::string>& patterns) {
            QTimer::singleShot(0, this, [this, page, patterns] {
              if (dashboard_ == page) run_again(patterns);
            });
          });
  connect_commands(
      *page,
      {actions_, exporter_,
       [this] { return recorder_.running() && shows_own_recording() ? &recorder_.recording() : nullptr; },
       [this](const QString& message) { show_problem(message); }});
  connect(&page->session().outline_feed, &OutlineFeed::changed, this, &MainWindow::show_state);
  connect(&page->session().subjects, &SubjectChoice::changed, this, &MainWindow::show_state);
  connect(&page->session().tags, &TagChoice::filter_changed, this, &MainWindow::show_state);
  for (const auto signal : {&LaneChoice::changed, &LaneChoice::heat_map_changed})
    connect(&page->session().lanes, signal, this, &MainWindow::show_state);
  connect(&page->session(), &OpenSession::failed, this, &MainWindow::show_problem);
  connect(&page->session().window, &TimeWindow::changed, this, &MainWindow::show_state);
  remember_budgets_of(page->session().outline(), shows_own_recording());
  remember_recent(page->session().path());
  banner_->hide();
  show_page(page);
}

void MainWindow::close_session() {
  if (dashboard_ == nullptr) return;
  dashboard_->save_layout();
  delete std::exchange(dashboard_, nullptr);
  session_machine_ = {};
  top_bar_->show_host({});
  show_state();
}

void MainWindow::connect_recorder() {
  connect(start_, &StartPage::record_wanted, &recorder_, &Recorder::try_to_start);
  connect(&recorder_, &Recorder::connecting, this, [this] {
    start_->show_problem({});
    show_state();
  });
  connect(&recorder_, &Recorder::started, this, [this](const std::filesystem::path& path) {
    closing_.reset();
    actions_.pause->setChecked(false);
    offers_comparison_ = false;
    start_->show_problem({});
    try_to_open(path);
  });
  connect(&recorder_, &Recorder::refused, this, [this](const QString& message) {
    pages_->currentWidget() == start_ ? start_->show_problem(message) : show_problem(message);
    show_state();
  });
  connect(&recorder_, &Recorder::failed, this, [this](const QString& message) {
    offers_comparison_ = false;
    if (!closing_) return show_problem(message);
    closing_ = message;
  });
  connect(&recorder_, &Recorder::ended, this, &MainWindow::note_end_of_recording);
}

void MainWindow::connect_puller() {
  connect(sessions_, &SessionsPage::pull_wanted, this,
          [this](const Machine& machine, const FarSession& session) {
            banner_->hide();
            puller_.pull(machine, session, recorder_.running() ? recorder_.recording().path() : "");
          });
  connect(&puller_, &Puller::ready, this, &MainWindow::try_to_open);
  connect(&puller_, &Puller::failed, this, &MainWindow::show_problem);
}

void MainWindow::connect_library() {
  using Path = std::filesystem::path;
  connect(sessions_, &SessionsPage::open_wanted, this, &MainWindow::try_to_open);
  connect(sessions_, &SessionsPage::failed, this, &MainWindow::show_problem);
  connect(sessions_, &SessionsPage::done, banner_, &Banner::show_news);
  connect(sessions_, &SessionsPage::comparison_wanted, this, [this](const Path& before, const Path& after) {
    show_comparison({ComparedSide{before}, ComparedSide{after}});
  });
  connect(sessions_, &SessionsPage::copy_wanted, this, [this](const Path& from, const Path& to) {
    copier_.run("Saving a copy…", [this, from, to](const LongTask::Progress& progress) -> Worker::Delivery {
      store::copy_session(from, to, progress);
      return [this, to] {
        banner_->show_news("Saved " + shown(to.string()));
        sessions_->rescan_library();
      };
    });
  });
  connect(sessions_, &SessionsPage::about_to_change, this, [this](const Path& path) {
    const bool is_open = dashboard_ != nullptr && !dashboard_->session().window.live() &&
                         is_same_file(path, dashboard_->session().path());
    closed_for_change_.reset();
    if (!is_open) return;
    closed_for_change_ = dashboard_->views();
    close_session();
  });
  connect(sessions_, &SessionsPage::renamed, this, [this](const Path& from, const Path& to) {
    before_.note_rename(from, to);
    recorder_.note_rename(from, to);
    if (!closed_for_change_) return;
    try_to_open(to);
    if (dashboard_ != nullptr) dashboard_->take_over(*closed_for_change_);
    show_page(sessions_);
  });
}

void MainWindow::note_end_of_recording() {
  if (closing_) return finish_closing();
  if (pages_->currentWidget() == sessions_) sessions_->rescan_library();
  if (offers_comparison_ && shows_own_recording())
    banner_->show_offer("The run has ended.", "Compare it with the one before (Ctrl+K)",
                        [this] { compare(); });
  show_state();
}

void MainWindow::run_again(const std::vector<std::string>& left_out) {
  const std::filesystem::path earlier = dashboard_->session().path();
  const query::Outline& outline = dashboard_->session().outline();
  try {
    record::Options options = recorder_.options_like(earlier, outline);
    options.not_timed.insert(options.not_timed.end(), left_out.begin(), left_out.end());
    recorder_.repeat(earlier, outline, options, [this, earlier, views = dashboard_->views()] {
      if (!shows_own_recording()) return;
      dashboard_->take_over(views);
      before_.note_repeat(earlier, dashboard_->session().path());
      offers_comparison_ = true;
    });
  } catch (const Error& error) {
    show_problem(sentence(error.what()));
  }
}

// The function is checked first, so that no recording is stopped for one that cannot be timed.
void MainWindow::time_function(const Frame& frame) {
  const std::filesystem::path earlier = dashboard_->session().path();
  const query::Outline outline = dashboard_->session().outline();
  const auto then = [this, frame, lanes = dashboard_->session().lanes.by_name()] {
    if (!shows_own_recording()) return;
    dashboard_->session().lanes.take_over(lanes);
    await_calls_of(frame);
  };
  try {
    function_checker_.run(
        "Reading " + shown(frame.module) + "…",
        [=, this, machine = session_machine_, like = recorder_.options_like(earlier, outline)](
            const LongTask::Progress& progress) -> Worker::Delivery {
          return
              [=, this, options = with_function_timed(like, frame, machine, [&] { return !progress(-1); })] {
                recorder_.repeat(earlier, outline, options, then);
              };
        });
  } catch (const Error& error) {
    show_problem(sentence(error.what()));
  }
}

void MainWindow::await_calls_of(const Frame& frame) {
  OpenSession& session = dashboard_->session();
  const std::string pattern = pattern_for(frame.module, frame.function);
  const QString name = shown(frame.function);
  const QString promise = "This run times " + name + ". Its histogram opens at its first call.";
  session.subjects.await_function(pattern);
  banner_->show_offer(promise);
  auto* watcher = new QObject(&session);
  const auto look = [=, this, &session] {
    const bool was_called = scope_timed_by(session.outline(), pattern).has_value();
    if (!was_called && session.window.live()) return;
    watcher->deleteLater();
    if (!banner_->shows(promise)) return;
    was_called ? banner_->hide() : banner_->show_offer("The run has ended, with no call of " + name + ".");
  };
  connect(&session.outline_feed, &OutlineFeed::changed, watcher, look);
  look();  // A short run may be over already.
}

void MainWindow::compare() {
  if (pages_->currentWidget() == sessions_ && sessions_->compare_selected()) return;
  show_comparison(before_.sides(dashboard_ == nullptr ? nullptr : &dashboard_->session()));
}

void MainWindow::show_comparison(const ComparisonView::Sides& sides) {
  if (dashboard_ != nullptr && dashboard_->session().subjects.subject())
    comparison_->prefer(dashboard_->session().subjects.subject().value_or(query::Subject()).name);
  comparison_->compare(sides);
  banner_->hide();
  show_page(comparison_);
}

void MainWindow::try_to_open(const std::filesystem::path& path) {
  try {
    open_session(path);
  } catch (const Error& error) {
    show_problem(sentence(error.what()));
  }
}

void MainWindow::ask_for_session() {
  const QString path = QFileDialog::getOpenFileName(
      this, "Open a session, or import a file", {},
      "Sessions, traces and logs (*.cyclescope *.json *.gz *.csv *.txt *.log);;All files (*)");
  if (!path.isEmpty()) try_to_open(to_path(path));
}

void MainWindow::show_problem(const QString& message) { banner_->show_problem(message); }

void MainWindow::show_page(QWidget* page) {
  pages_->setCurrentWidget(page);
  if (page == sessions_) sessions_->rescan();
  page->setFocus();
  show_state();
}

void MainWindow::show_state() {
  const bool on_dashboard = dashboard_ != nullptr && pages_->currentWidget() == dashboard_;
  const bool has_table = on_dashboard || pages_->currentWidget() == comparison_;
  const bool is_own = shows_own_recording();
  std::map<QAction*, bool> usable =
      on_dashboard ? usable_commands(*dashboard_, actions_, is_own && recorder_.running())
                   : std::map<QAction*, bool>();
  for (QAction* action : actions_.on_dashboard) usable.try_emplace(action, on_dashboard);
  for (QAction* action :
       {actions_.export_menu->menuAction(), actions_.export_table, actions_.copy_table,
        actions_.export_dashboard_picture, actions_.copy_dashboard_picture, actions_.flame_graph})
    usable[action] = has_table;
  for (QAction* action : {actions_.bottom_up, actions_.export_flame_picture, actions_.copy_flame_picture})
    usable[action] = shown_flame() != nullptr;
  for (QAction* action : {actions_.export_chart_picture, actions_.copy_chart_picture})
    usable[action] = pages_->currentWidget() == comparison_ && shown_flame() == nullptr;
  usable.insert(
      {{actions_.filter, on_dashboard || pages_->currentWidget() == sessions_ || shown_flame() != nullptr},
       {actions_.dashboard, dashboard_ != nullptr && !on_dashboard},
       {actions_.compare, pages_->currentWidget() != comparison_},
       {actions_.stop, recorder_.running()},
       {actions_.pause, recorder_.running()},
       {actions_.run_again, dashboard_ != nullptr && !recorder_.running() &&
                                (is_own || dashboard_->session().outline().launched)}});
  for (const auto& [action, enabled] : usable) action->setEnabled(enabled);
  actions_.pause->setIconText(actions_.pause->isChecked() ? "Resume" : "Pause");

  top_bar_->show_session(dashboard_ == nullptr ? nullptr : &dashboard_->session().outline().digest);
  setWindowTitle(
      dashboard_ == nullptr
          ? "cyclescope"
          : shown(dashboard_->session().path().stem().string()).replace("[*]", "[*][*]") +
                (session_machine_ ? " on " + session_machine_.name().replace("[*]", "[*][*]") : "") +
                " – cyclescope");
}

void MainWindow::closeEvent(QCloseEvent* event) {
  QSettings().setValue("layout/window", saveGeometry());
  if (dashboard_ != nullptr) dashboard_->save_layout();
  if (!recorder_.runs_on_host()) return QMainWindow::closeEvent(event);
  // The window stays until the host has stopped, or can be said not to have. Closing it again ends the wait.
  event->ignore();
  if (closing_) return recorder_.recording().give_up();
  closing_ = QString();
  recorder_.stop_for_good();
}

void MainWindow::finish_closing() {
  if (const QString left = std::exchange(closing_, {}).value_or(""); !left.isEmpty()) {
    QMessageBox box(QMessageBox::NoIcon, "cyclescope", "", QMessageBox::Close, this);
    box.setTextFormat(Qt::PlainText);
    box.setText(QString(left).replace(". To stop", ".\n\nTo stop").replace(". To get", "\n\nTo get"));
    box.setTextInteractionFlags(Qt::TextSelectableByMouse);
    box.button(QMessageBox::Close)->setIcon({});
    box.exec();
  }
  close();
}

void MainWindow::dragEnterEvent(QDragEnterEvent* event) {
  if (dropped_file(*event->mimeData())) event->acceptProposedAction();
}

void MainWindow::dropEvent(QDropEvent* event) {
  if (const std::optional<std::filesystem::path> path = dropped_file(*event->mimeData())) try_to_open(*path);
}

}  // namespace cs::ui
