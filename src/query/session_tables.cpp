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

void write_info(TableJob& job) {
  using store::SessionState;
  const store::Progress& progress = job.session.progress();
  job.sink.begin({{"key", Style::text, "Key"}, {"value", Style::text, "Value"}});
  for (auto& [key, value] : job.session.info()) job.add({key, std::move(value)});
  job.add({"duration_ns", progress.end_ns});
  job.add({"state", progress.state == SessionState::recording  ? "recording"
                    : progress.state == SessionState::finished ? "finished"
                                                               : "ended early"});
  job.add({"ended_cleanly", progress.state == SessionState::recording
                                ? Cell()
                                : Cell(progress.state == SessionState::finished ? "yes" : "no")});
  job.add({"calls", progress.calls});
  job.add({"events", progress.events});
  job.add({"size_bytes", job.session.size_bytes()});
}

}  // namespace cs::query
