// Holds the pages and the open session, and moves between them.
#pragma once

#include "core/before_choice.hpp"
#include "model/stacks.hpp"

#include "pages/dashboard_page.hpp"
#include "window/actions.hpp"
#include "window/exporter.hpp"
#include "window/puller.hpp"
#include "window/recorder.hpp"

#include <QMainWindow>
#include <QStackedWidget>

namespace cs::ui {

class Banner;
class ComparePage;
class FlameView;
class SessionsPage;
class StartPage;
class TopBar;

class MainWindow : public QMainWindow {
  Q_OBJECT

 public:
  MainWindow();
  ~MainWindow() override;

  // These two throw Error. A file of another tool is imported into the library first, in the background.
  void open_session(const std::filesystem::path& path);
  // One on a host starts in the background, and the window shows what goes wrong.
  void start_recording(const record::Options& options);
  // Puts the start page on that machine.
  void choose_host(const record::Host& host);
  // For a program that exits without its window's consent. Returns where a host's recording was left, if it
  // had to be.
  std::string end_recording() { return recorder_.close(); }

  void show_problem(const QString& message);
  [[nodiscard]] DashboardPage* dashboard() const { return dashboard_; }

 protected:
  void closeEvent(QCloseEvent* event) override;
  void dragEnterEvent(QDragEnterEvent* event) override;
  void dropEvent(QDropEvent* event) override;

 private:
  void connect_actions();
  void connect_exports();
  void connect_flame();
  // That of the page in view, if it shows one.
  [[nodiscard]] FlameView* shown_flame() const;
  void connect_recorder();
  void connect_puller();
  void connect_library();
  void show_session(const std::filesystem::path& path);
  void import_session(const std::filesystem::path& path);
  void try_to_open(const std::filesystem::path& path);

  // The patterns are left out as well as those that the session left out.
  void run_again(const std::vector<std::string>& left_out = {});
  void time_function(const Frame& frame);
  void await_calls_of(const Frame& frame);
  void note_end_of_recording();
  void finish_closing();
  void compare();
  void show_comparison(const ComparisonView::Sides& sides);
  void ask_for_session();
  void close_session();
  void show_page(QWidget* page);
  void show_state();
  [[nodiscard]] bool shows_own_recording() const;

  Actions actions_;
  Exporter exporter_{*this};
  LongTask importer_{*this};
  LongTask copier_{*this};
  LongTask function_checker_{*this};
  Recorder recorder_{*this};
  Puller puller_;
  Machine session_machine_;  // that of the open session
  // While the window waits for a host before it closes: where the recording was left, if it had to be.
  std::optional<QString> closing_;
  BeforeChoice before_;
  std::optional<DashboardPage::Views>
      closed_for_change_;  // of the open session, while it is renamed or deleted
  bool offers_comparison_ = false;
  TopBar* top_bar_;
  Banner* banner_;
  QStackedWidget* pages_;
  StartPage* start_;
  SessionsPage* sessions_;
  ComparePage* comparison_;
  DashboardPage* dashboard_ = nullptr;
};

}  // namespace cs::ui
