// One function for each table, and what they share.
#pragma once

#include "query/formulas.hpp"
#include "query/tables.hpp"

namespace cs::query {

struct TableJob {
  Session& session;
  Question question;
  RowSink& sink;
  Notices notices;
  std::size_t rows = 0;

  [[nodiscard]] bool full() const { return question.limit && rows >= *question.limit; }
  void add(Row row);

  // Widens the question's range to what the session can answer for exactly, with a notice.
  void widen_range();

  // For a table that is made from the calls themselves: keeps the range within `most_calls`, and says what is
  // left out. A statistic `by_tag` leaves out the thinned stretches whole.
  void prepare_to_decode(std::optional<NameId> only, bool by_tag);
  void note_folded(std::optional<NameId> only, std::string_view consequence);
  void note_thinning();
  // Empty if the question names nothing. They throw Error if it names nothing of these kinds.
  [[nodiscard]] std::optional<Name> named(std::initializer_list<NameKind> wanted) const;
  [[nodiscard]] std::optional<CounterId> named_counter(const Formulas& formulas) const;

  [[nodiscard]] Cell tid_of(ThreadId thread) const { return session.thread(thread).tid; }
  [[nodiscard]] Cell pid_of(ThreadId thread) const { return session.thread(thread).pid; }
  [[nodiscard]] Cell name_of(ThreadId thread) const { return cell_unless_empty(session.thread(thread).name); }
};

// These are called within a snapshot.
void write_scopes(TableJob& job);
void write_tree(TableJob& job);
void write_stalls(TableJob& job);
void write_turns(TableJob& job);
void write_pools(TableJob& job);
void write_causes(TableJob& job);
void write_places(TableJob& job);
void write_tags(TableJob& job);
void write_stacks(TableJob& job);
void write_functions(TableJob& job);
void write_waits(TableJob& job);
void write_threads(TableJob& job);
void write_bookmarks(TableJob& job);
void write_event_types(TableJob& job);
void write_counters(TableJob& job);
void write_histogram(TableJob& job);
void write_worst(TableJob& job);
void write_losses(TableJob& job);
void write_info(TableJob& job);

// These can be of any length, so they take a snapshot for each page, and never hold one while the sink is
// slow.
void write_calls(TableJob& job);
void write_events(TableJob& job);
void write_samples(TableJob& job);

}  // namespace cs::query
