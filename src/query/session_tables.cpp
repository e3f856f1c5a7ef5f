// The tables about the session as a whole.
#include "query/table_writers.hpp"
#include "store/schema.hpp"

namespace cs::query {

void write_losses(TableJob& job) {
  job.sink.begin({{"kind", Style::text, "Kind"},
                  {"count", Style::amount, "Count"},
                  {"detail", Style::text, "What was lost"}});
  for (const Loss& loss : job.session.losses()) job.add({loss.kind, loss.count, loss.detail});
}

void write_threads(TableJob& job) {
  job.sink.begin({{"thread", Style::exact, "Thread"},
                  {"pid", Style::exact, "Process"},
                  {"thread_name", Style::text, "Name"}});
  std::map<std::pair<std::int64_t, std::int64_t>, std::string> names;
  for (const Thread& thread : job.session.threads()) {
    std::string& name = names[{thread.pid, thread.tid}];
    if (name.empty() || (thread.watched && !thread.name.empty())) name = thread.name;
    if (!job.question.threads.passes(thread)) names.erase({thread.pid, thread.tid});
  }
  for (const auto& [ids, name] : names) job.add({ids.second, ids.first, cell_unless_empty(name)});
}

void write_bookmarks(TableJob& job) {
  job.sink.begin({{"time_ns", Style::time, "Time"}, {"note", Style::text, "Note"}});
  for (const Bookmark& bookmark : job.session.bookmarks()) {
    if (job.question.range.contains(bookmark.time_ns)) job.add({bookmark.time_ns, bookmark.note});
  }
}

void write_info(TableJob& job) {
  using store::SessionState;
  const store::Progress& progress = job.session.progress();
  job.sink.begin({{"key", Style::text, "Key"}, {"value", Style::text, "Value"}});
  for (auto& [key, value] : job.session.info()) {
    if (key != store::info_key::counters || !is_missing(value)) job.add({key, std::move(value)});
  }
  job.add({"duration_ns", progress.end_ns});
  job.add({"state", progress.state == SessionState::recording  ? "recording"
                    : progress.state == SessionState::finished ? "finished"
                                                               : "ended early"});
  job.add({"ended_cleanly", progress.state == SessionState::recording
                                ? Cell()
                                : Cell(progress.state == SessionState::finished ? "yes" : "no")});
  Nanos paused_ns = 0;
  for (const TimeRange pause : job.session.gaps(Gap::Kind::pause)) paused_ns += pause.length();
  if (paused_ns > 0) job.add({"paused_ns", paused_ns});
  job.add({"calls", progress.calls});
  job.add({"events", progress.events});
  job.add({"size_bytes", job.session.size_bytes()});
}

}  // namespace cs::query
