// A session that the dashboard has open. This holds its parts, and decides how often a live one is read
// again. A choice holds what the user has chosen, and a feed holds the session's answer to that. Widgets are
// given only the parts that they use.
#pragma once

#include "core/distribution_feed.hpp"
#include "core/flame_feed.hpp"
#include "core/formula_preview.hpp"
#include "core/readings_feed.hpp"
#include "core/table_feed.hpp"
#include "core/timeline_feed.hpp"

namespace cs::ui {

class OpenSession : public QObject {
  Q_OBJECT
 public:
  // Throws Error if the session does not open.
  explicit OpenSession(const std::filesystem::path& path);

  [[nodiscard]] const std::filesystem::path& path() const { return outline_feed.path(); }
  [[nodiscard]] const query::Outline& outline() const { return outline_feed.outline(); }
  [[nodiscard]] bool busy() const { return readers.busy() || figures_are_due_; }
  // Makes the call's scope the subject, and opens the call.
  void go_to(const query::WorstCall& call);

  // Each part uses only those above it.
  SessionReaders readers;
  TimeWindow window;
  OutlineFeed outline_feed;
  SubjectChoice subjects{readers, outline_feed};
  LaneChoice lanes{outline_feed, subjects};
  TagChoice tags;
  Spotlight spotlight{readers, window};
  ProfileChoice profile{window, outline(), subjects, spotlight};
  TimelineFeed timeline_feed{readers, window, outline(), subjects, lanes, spotlight};
  ReadingsFeed readings{readers, window, outline()};
  DistributionFeed distribution_feed{readers, window, outline(), subjects, tags};
  TableFeed table_feed{readers, outline_feed, window, subjects, tags, profile};
  FlameFeed flame_feed{readers, window, profile};
  FormulaPreview formula_preview{readers, window};

 Q_SIGNALS:
  void failed(const QString& message);

 private:
  void follow_outline();
  void follow_window();
  void refresh_figures(Worker::Earlier earlier);

  TimeRange figures_range_;
  std::size_t names_known_ = 0;
  QElapsedTimer since_figures_;
  QTimer glide_timer_;
  bool figures_are_due_ = false;  // when that timer runs out
};

}  // namespace cs::ui
