// An open session, what the user has chosen in it, and the answers to that. Every view draws from one of
// these.
#pragma once

#include "core/results.hpp"
#include "core/time_window.hpp"
#include "core/worker.hpp"

#include <QElapsedTimer>
#include <QTimer>

namespace cs::ui {

class SessionView : public QObject {
  Q_OBJECT

 public:
  static constexpr std::size_t max_log_rows = 5000;

  // Throws Error if the session does not open.
  explicit SessionView(const std::filesystem::path& path);
  ~SessionView() override;

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  TimeWindow& window() { return window_; }
  [[nodiscard]] const TimeWindow& window() const { return window_; }

  [[nodiscard]] const Outline& outline() const { return outline_; }
  [[nodiscard]] const TimelineData& timeline() const { return timeline_; }
  [[nodiscard]] const TimelineData& overview() const { return overview_; }
  [[nodiscard]] const Distribution& distribution() const { return distribution_; }
  [[nodiscard]] const std::map<CounterId, query::ValuePoint>& readings() const { return readings_; }

  // Whether any answer is still on its way.
  [[nodiscard]] bool busy() const { return plots_.worker.busy() || figures_.worker.busy(); }

  [[nodiscard]] const std::optional<Subject>& subject() const { return subject_; }
  // The scope or event type that was chosen last. It keeps its lane while a counter is chosen.
  [[nodiscard]] const std::optional<Subject>& timed_subject() const { return timed_subject_; }
  void choose(const Subject& subject);

  [[nodiscard]] const std::set<CounterId>& lanes() const { return lanes_; }
  void show_lane(CounterId counter, bool on);

  // One call or sample, which the timeline marks.
  [[nodiscard]] const std::optional<TimeRange>& moment() const { return moment_; }
  // Zooms to it, and keeps the figures on the range that they had.
  void show_moment(TimeRange moment);
  void clear_marks();

  // Shows a live session as it is now, whole, and asks for no more.
  void freeze();

  void set_plot_width(int pixels);
  // Only one table is in view at a time, and only that one is kept up to date. `filter` is for the events.
  void watch_table(std::string name, std::string filter = {});

 Q_SIGNALS:
  void outline_changed();
  void choice_changed();
  void timeline_changed();
  void overview_changed();
  void distribution_changed();
  void readings_changed();
  void table_changed(const std::string& name, const cs::Table& table);
  void failed(const QString& message);

 private:
  // A connection, and the one thread that uses it.
  struct Reader {
    explicit Reader(const std::filesystem::path& path);
    store::Session session;
    query::Timelines timelines{session};
    Worker worker;
  };
  enum Slot : std::uint8_t {
    outline_slot,
    timeline_slot,
    refine_slot,
    overview_slot,
    table_slot,
    distribution_slot,
    readings_slot
  };

  template <typename Read, typename Use>
  void ask(Reader& reader, Slot slot, Worker::Earlier earlier, Read read, Use use);

  void poll();
  void take_outline(Outline outline);
  void adopt(const Subject& subject);
  void advance();
  void refresh_timeline(int effort = 1);
  void refresh_overview();
  void refresh_figures(Worker::Earlier earlier);
  void refresh_table(Worker::Earlier earlier);
  void refresh_distribution(Worker::Earlier earlier);

  std::filesystem::path path_;
  TimeWindow window_;
  Outline outline_;
  TimelineData timeline_;
  TimelineData overview_;
  Distribution distribution_;
  std::map<CounterId, query::ValuePoint> readings_;

  std::optional<Subject> subject_;
  std::optional<Subject> timed_subject_;
  bool user_has_chosen_ = false;
  std::set<CounterId> lanes_;
  std::size_t counters_seen_ = 0;
  std::optional<TimeRange> moment_;
  int columns_ = 600;
  std::string table_;
  std::string filter_;
  TimeRange figures_range_;

  QTimer poll_timer_;
  QTimer frame_timer_;
  QElapsedTimer live_clock_;
  QElapsedTimer since_figures_;
  Nanos live_offset_ns_ = 0;

  // Last, so that their threads stop first. A slow table then never holds up the plots.
  Reader plots_;
  Reader figures_;
};

}  // namespace cs::ui
