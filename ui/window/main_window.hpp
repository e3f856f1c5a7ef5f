// Holds the pages, the open session and the running recording, and moves between them.
#pragma once

#include "core/live_recording.hpp"
#include "window/actions.hpp"
#include "window/exporter.hpp"

#include <QMainWindow>
#include <QStackedWidget>

namespace cs::ui {

class Banner;
class DashboardPage;
class SessionsPage;
class StartPage;
class TopBar;

class MainWindow : public QMainWindow {
  Q_OBJECT

 public:
  MainWindow();
  ~MainWindow() override;

  // These two throw Error.
  void open_session(const std::filesystem::path& path);
  void start_recording(const record::Options& options);

  void show_problem(const QString& message);
  [[nodiscard]] DashboardPage* dashboard() const { return dashboard_; }

 protected:
  void closeEvent(QCloseEvent* event) override;
  void dragEnterEvent(QDragEnterEvent* event) override;
  void dropEvent(QDropEvent* event) override;

 private:
  void connect_actions();
  void try_to_open(const std::filesystem::path& path);
  void try_to_record(record::Options options);
  void ask_for_session();
  void close_session();
  void show_page(QWidget* page);
  void show_state();
  [[nodiscard]] bool recording() const { return live_ && live_->running(); }

  Actions actions_;
  Exporter exporter_{*this};
  std::unique_ptr<LiveRecording> live_;
  TopBar* top_bar_;
  Banner* banner_;
  QStackedWidget* pages_;
  StartPage* start_;
  SessionsPage* sessions_;
  DashboardPage* dashboard_ = nullptr;
};

}  // namespace cs::ui
