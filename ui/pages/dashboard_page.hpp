// The main page: counters at the left, the timeline above, the tables and the distribution below.
#pragma once

#include "core/live_recording.hpp"
#include "core/open_session.hpp"
#include "widgets/function_menu.hpp"

#include <QSplitter>

namespace cs::ui {

class BudgetBar;
class DistributionPanel;
class FlamePanel;
class Headline;
class Sidebar;
class TablesPanel;
class TimelinePlot;

class DashboardPage : public QWidget, public FunctionTimer {
  Q_OBJECT

 public:
  enum class Part : std::uint8_t { timeline, tables, distribution, counters, flame };

  // How the user has set up the page, which the program's next run keeps.
  struct Views {
    std::optional<query::Subject> subject;
    LaneChoice::ByName lanes;
    std::optional<std::string> split_key;
    bool percentiles = false;
    bool clock_cycles = false;
    bool tree = false;
    bool flame = false;
  };

  // `live` is null unless this window records the session. Throws Error if the session does not open.
  DashboardPage(const std::filesystem::path& path, const LiveRecording* live, QWidget* parent);
  ~DashboardPage() override;

  OpenSession& session() { return session_; }
  Sidebar& sidebar() { return *sidebar_; }
  BudgetBar& budgets() { return *budgets_; }
  TimelinePlot& lanes() { return *lanes_; }
  FlamePanel& flame() { return *flame_; }
  TablesPanel& tables() { return *tables_; }
  DistributionPanel& distribution() { return *distribution_; }

  // The flame graph takes the place of the timeline's lanes, below the overview.
  void show_flame(bool on);

  // The timeline's picture has every lane, even those that are scrolled out of view.
  QPixmap picture_of(Part part);
  // Gives the whole page to one part.
  void show_only(Part part);
  // For a picture, in which they could not be used.
  void hide_links();

  [[nodiscard]] std::string why_not_timeable(const Frame& frame) const override;
  void time_function(const Frame& frame) override { Q_EMIT timing_wanted(frame); }

  [[nodiscard]] Views views() const;
  void take_over(const Views& earlier);

  void restore_layout();
  void save_layout() const;

 Q_SIGNALS:
  void flame_shown(bool on);
  // These two ask for the command to be run again.
  void timing_wanted(const cs::Frame& frame);
  void leaving_out_wanted(const std::vector<std::string>& patterns);
  void menu_wanted(cs::ui::DashboardPage::Part part, QPoint on_screen);

 private:
  QWidget* make_timeline(const LiveRecording* live);
  [[nodiscard]] QWidget* widget_of(Part part) const;

  OpenSession session_;
  Sidebar* sidebar_;
  TimelinePlot* lanes_ = nullptr;
  QWidget* scrolled_lanes_ = nullptr;
  FlamePanel* flame_ = nullptr;
  BudgetBar* budgets_ = nullptr;
  std::vector<Headline*> headlines_;
  QWidget* timeline_;
  TablesPanel* tables_;
  DistributionPanel* distribution_;
  QSplitter* below_;
  QSplitter* main_;
  QSplitter* across_;
};

}  // namespace cs::ui
