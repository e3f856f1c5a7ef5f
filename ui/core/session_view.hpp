// An open session, what the user has chosen in it, and the answers to that. Every view draws from one of
// these.
#pragma once

#include "core/distribution.hpp"
#include "core/inspection.hpp"
#include "core/session_reader.hpp"
#include "core/time_window.hpp"

#include <QElapsedTimer>
#include <QTimer>

namespace cs::ui {

class SessionView : public QObject {
  Q_OBJECT
 public:
  // Throws Error if the session does not open.
  explicit SessionView(const std::filesystem::path& path);
  ~SessionView() override;

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  TimeWindow& window() { return window_; }
  [[nodiscard]] const TimeWindow& window() const { return window_; }

  [[nodiscard]] const Outline& outline() const { return outline_; }
  [[nodiscard]] const TimelineData& timeline() const { return timeline_; }
  [[nodiscard]] const TimelineData& overview() const { return overview_; }
  [[nodiscard]] const query::CallLanes& call_lanes() const { return call_lanes_; }
  [[nodiscard]] const Distribution& distribution() const { return distribution_; }
  [[nodiscard]] const query::Tail& tail() const { return tail_; }
  [[nodiscard]] const std::optional<Inspection>& inspection() const { return inspection_; }
  [[nodiscard]] const std::map<CounterId, query::ValuePoint>& readings() const { return readings_; }
  // Whether the timeline's data is for what is in view, although finer data may follow.
  [[nodiscard]] bool timeline_is_current() const {
    return timeline_.range == window_.visible() &&
           (!wants_call_lanes() || call_lanes_.range == window_.visible());
  }
  // Whether any answer is still on its way.
  [[nodiscard]] bool busy() const { return plots_.worker.busy() || figures_.worker.busy(); }

  [[nodiscard]] const std::optional<Subject>& subject() const { return subject_; }
  // The last one that was not a counter. It keeps its lane while a counter is chosen.
  [[nodiscard]] const std::optional<Subject>& timed_subject() const { return timed_subject_; }
  void choose(const Subject& subject);
  // Lists calls of these durations in place of the worst ones.
  void pick_durations(std::optional<query::Bins> bins);

  [[nodiscard]] const std::set<CounterId>& lanes() const { return lanes_; }
  void show_lane(CounterId counter, bool on);
  [[nodiscard]] const std::set<CounterId>& lanes_by_instance() const { return by_instance_; }
  void show_instances(CounterId counter, bool on);
  [[nodiscard]] bool shows_heat_map() const { return heat_map_; }
  void show_heat_map(bool on);

  // One call or sample, which the timeline marks.
  [[nodiscard]] const std::optional<TimeRange>& moment() const { return moment_; }
  // Zooms to it, and keeps the figures on the range that they had.
  void show_moment(TimeRange moment);
  // Inspects it, and zooms to it unless it is `in_view` already.
  void open_call(const query::WorstCall& call, bool in_view = false);
  void clear_marks();
  // A call's cause in a few words. It is empty until `brief_changed` says that it has been worked out.
  std::string brief_of(const query::WorstCall& call);

  // After the session's formulas, bookmarks or budgets have been changed.
  void reload();
  // Gives a formula's value over the range, or what is wrong with it, in words.
  void preview(const Formula& formula, QObject& receiver, std::function<void(QString)> use);
  // Shows a live session as it is now, whole, and asks for no more.
  void freeze();

  void set_plot_width(int pixels);
  // Only one table is in view at a time, and only that one is kept up to date.
  void watch_table(TableRequest request);

 Q_SIGNALS:
  void outline_changed();
  void choice_changed();
  void timeline_changed();
  void overview_changed();
  void distribution_changed();
  void tail_changed();
  void inspection_changed();
  void brief_changed();
  void readings_changed();
  void table_changed(const std::string& name, const cs::ui::TableData& data);
  void failed(const QString& message);

 private:
  // They take turns in this order. Refining is slow, so it follows every part of the first look.
  enum Slot : std::uint8_t {
    outline_slot,
    timeline_slot,
    lanes_slot,
    overview_slot,
    refine_slot,
    table_slot,
    distribution_slot,
    readings_slot,
    tail_slot,
    inspection_slot,
    brief_slot,
    preview_slot
  };

  void poll();
  void take_outline(Outline outline);
  void follow_counters();
  void keep_time();
  void adopt(const Subject& subject);
  void advance();

  void refresh_timeline(int effort = 1);
  [[nodiscard]] bool wants_call_lanes() const;
  void refresh_call_lanes(int effort = 1);
  void refresh_overview();
  void refresh_figures(Worker::Earlier earlier);
  void refresh_table(Worker::Earlier earlier);
  void refresh_distribution(Worker::Earlier earlier);

  std::filesystem::path path_;
  TimeWindow window_;
  Outline outline_;
  TimelineData timeline_;
  TimelineData overview_;
  query::CallLanes call_lanes_;
  Distribution distribution_;
  query::Tail tail_;
  std::optional<Inspection> inspection_;
  std::pair<query::WorstCall, std::string> brief_;
  std::map<CounterId, query::ValuePoint> readings_;

  std::optional<Subject> subject_;
  std::optional<Subject> timed_subject_;
  bool user_has_chosen_ = false;
  std::optional<query::Bins> picked_;
  std::set<CounterId> lanes_;
  std::set<CounterId> by_instance_;
  std::set<CounterId> counters_seen_;
  bool heat_map_ = false;
  std::optional<TimeRange> moment_;
  std::optional<ThreadId> moments_thread_;
  int pixels_ = 900;
  TableRequest table_;
  TimeRange figures_range_;

  QTimer poll_timer_;
  QTimer frame_timer_;
  QElapsedTimer live_clock_;
  QElapsedTimer since_figures_;
  QElapsedTimer since_tail_;
  Nanos live_offset_ns_ = 0;

  // Last, so that their threads stop first. A slow table then never holds up the plots.
  SessionReader plots_;
  SessionReader figures_;
};

}  // namespace cs::ui
