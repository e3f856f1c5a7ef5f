#include "core/open_session.hpp"

namespace cs::ui {

OpenSession::OpenSession(const std::filesystem::path& path)
    : readers(path), outline_feed(path, readers, window) {
  for (const SessionReader* reader : {&readers.plots, &readers.figures, &readers.tail})
    connect(&reader->worker, &Worker::failed, this, &OpenSession::failed);
  connect(&table_feed.whole_read(), &LongRead::failed, this, &OpenSession::failed);
  connect(&outline_feed, &OutlineFeed::changed, this, &OpenSession::follow_outline);
  connect(&outline_feed, &OutlineFeed::reloaded, this, [this] {
    timeline_feed.refresh();
    refresh_figures(Worker::Earlier::cancel);
  });
  connect(&window, &TimeWindow::changed, this, &OpenSession::follow_window);
  glide_timer_.setSingleShot(true);
  connect(&glide_timer_, &QTimer::timeout, this, [this] {
    if (figures_are_due_) follow_window();
  });
  connect(&spotlight, &Spotlight::cleared, this, [this] { distribution_feed.pick_durations(std::nullopt); });
  follow_outline();
  const Nanos lead_in_ns = outline().digest.lead_in_ns.value_or(0);
  if (lead_in_ns > 0 && lead_in_ns < window.whole().to) window.show({lead_in_ns, window.whole().to});
}

void OpenSession::go_to(const query::WorstCall& call) {
  subjects.choose(query::Subject::of(outline().name(call.name)));
  spotlight.open_call(call);
}

// Drawing the tables again takes several frames' time, so during a drag they follow only now and then.
void OpenSession::follow_window() {
  constexpr int glide_ms = 200;
  const bool has_moved = window.figures() != figures_range_;
  figures_are_due_ = has_moved && window.gliding() && glide_timer_.isActive();
  if (!has_moved || figures_are_due_) return;
  window.gliding() ? glide_timer_.start(glide_ms) : glide_timer_.stop();
  refresh_figures(Worker::Earlier::cancel);
}

// New data lies near the end of the session, so a range that stops short of it is not read again.
void OpenSession::follow_outline() {
  constexpr int figures_ms = 850;  // Nobody can read numbers that change faster than this.
  const std::size_t names = outline().definitions->names.size();
  const bool has_new_names = std::exchange(names_known_, names) != names;
  const Nanos end_ns = outline().digest.progress.end_ns;
  const bool live = window.live();
  if (!live || window.visible().to > end_ns - latest_news_ns) timeline_feed.refresh();
  if (live && !has_new_names && since_figures_.isValid() && since_figures_.elapsed() < figures_ms) return;
  timeline_feed.refresh_overview();
  spotlight.refresh();
  if (!live || window.figures().to > end_ns - latest_news_ns) refresh_figures(Worker::Earlier::let_finish);
  since_figures_.start();
}

void OpenSession::refresh_figures(Worker::Earlier earlier) {
  figures_range_ = window.figures();
  table_feed.refresh(earlier);
  flame_feed.refresh(earlier);
  distribution_feed.refresh(earlier);
  readings.refresh(earlier);
}

}  // namespace cs::ui
