#pragma once

#include "store/pyramid.hpp"

namespace cs::store {

struct ChunkRow {
  ThreadId thread{};
  TimeRange during;       // of its steps, within one bucket of level 0
  Nanos earliest_ns = 0;  // the first start among its calls
  std::int64_t calls = 0;
  Bytes data;
};

struct ScheduleRow {
  ThreadId thread{};
  TimeRange during;  // of its steps, within one bucket of level 0
  Bytes data;
};

// To be added to a scope's totals for the whole session.
struct ScopeTotals {
  NameId name{};
  std::int64_t count = 0;
  std::int64_t folded = 0;
  Nanos total_ns = 0;
  Nanos self_ns = 0;
  Nanos recursive_ns = 0;
  std::optional<Nanos> min_ns;
  std::optional<Nanos> max_ns;
  std::vector<Outlier> outliers;
};

// One transaction's worth of a session, ready to write.
struct Batch {
  Nanos end_ns = 0;     // nothing in the session is later
  Nanos sealed_ns = 0;  // every bucket that ends by then has its summaries
  std::vector<std::pair<std::string, Cell>> info;
  std::vector<Formula> formulas;
  std::vector<std::string> budgets;
  std::vector<Bookmark> bookmarks;
  std::vector<Name> names;        // new or changed
  std::vector<Thread> threads;    // new or changed
  std::vector<Counter> counters;  // new or changed
  std::vector<ChunkRow> chunks;
  std::vector<ScheduleRow> schedules;
  std::vector<Gap> gaps;  // one that starts where another did takes its place
  std::vector<Thinned> thinned;
  std::vector<SummaryRow> summaries;
  std::vector<ScopeTotals> totals;
  std::vector<Fold> folds;
  std::vector<OpenCalls> running;  // takes the place of the previous batch's
  std::vector<OpenCalls> unfinished;
  std::vector<Event> events;
  std::int64_t events_left_out = 0;  // that are in the summaries alone
  std::vector<Sample> samples;
  std::vector<Loss> losses;  // counts to add

  // Roughly, the memory that it holds.
  [[nodiscard]] std::size_t weight_bytes() const {
    std::size_t bytes = sizeof(Batch) + samples.size() * sizeof(Sample) + totals.size() * sizeof(ScopeTotals);
    for (const ChunkRow& chunk : chunks) bytes += sizeof chunk + chunk.data.size();
    for (const ScheduleRow& schedule : schedules) bytes += sizeof schedule + schedule.data.size();
    bytes += folds.size() * sizeof(Fold) + threads.size() * sizeof(Thread);
    for (const Name& name : names) bytes += sizeof name + name.text.size();
    for (const SummaryRow& summary : summaries) bytes += sizeof summary + summary.data.size();
    for (const Event& event : events) bytes += sizeof event + event.text.size();
    return bytes;
  }
};

}  // namespace cs::store
