// The type of row that each stream has. Most are the model's own values, and the others are here.
#pragma once

#include "model/summary.hpp"
#include "model/table.hpp"
#include "store/buckets.hpp"
#include "store/bytes.hpp"

namespace cs::store {

struct InfoRow {
  std::string key;
  Cell value;
};

struct BudgetRow {
  std::string text;
};

struct ChunkRow {
  std::int64_t id = 0;
  ThreadId thread{};
  TimeRange during;       // within one bucket of level 0
  Nanos earliest_ns = 0;  // the first start among its calls
  std::int64_t calls = 0;
  Bytes data;
};

// The tags of the calls of one chunk.
struct TagRow {
  std::int64_t chunk = 0;
  TimeRange during;  // the chunk's
  Bytes data;
};

// A key that some call of the scope has.
struct TagKeyRow {
  NameId scope{};
  std::string key;
};

// The tags of one of a scope's worst calls, encoded as those of a chunk with one call.
struct WorstTagRow {
  static constexpr std::size_t of_a_scope = 20;

  NameId scope{};
  Outlier call;
  Bytes data;
};

struct ScheduleRow {
  ThreadId thread{};
  TimeRange during;  // within one bucket of level 0
  Bytes data;
};

// Stack samples or waits, of any threads, that ended within one bucket of level 0.
struct StackRow {
  Nanos earliest_ns = end_of_time;  // the first start among them
  Nanos needed_ns = end_of_time;    // the first moment that they may help to explain
  Nanos to_ns = 0;                  // just after the last end
  std::int64_t threads = 0;         // the `thread_bit` of each
  std::int64_t count = 0;
  Bytes data;
};
struct StackSampleRow : StackRow {};
struct WaitRow : StackRow {};

// It replaces the thread's open wait. With no data, the thread has none any more.
struct OpenWaitRow {
  ThreadId thread{};
  Nanos from_ns = 0;
  bool has_holder = false;
  Bytes data{};
};

struct TurnRow {
  TimeRange during;       // of its turns' ends, within one bucket of level 0
  Nanos earliest_ns = 0;  // the first start among them
  std::int64_t turns = 0;
  Bytes data;
  std::vector<std::pair<NameId, std::vector<Outlier>>> worst;  // of each pool, the slowest first
};

struct CourseRow {
  TimeRange during;       // of its spans' ends, within one bucket of level 0
  Nanos earliest_ns = 0;  // the first start among them
  std::int64_t spans = 0;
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

// An encoded summary, to be added to whatever the session already has for its bucket and series.
struct SummaryRow {
  Bucket bucket;
  Series series;
  Bytes data;
};

enum class SubtotalKind : std::uint8_t { paths, thread_paths, tags, peaks };
inline constexpr int last_subtotal_level = 6;
inline constexpr std::size_t max_summaries_of_a_subtotal = 4096;

// Encoded PathTotals, TagTotals or PeaksByChunk.
struct SubtotalRow {
  Bucket bucket;
  SubtotalKind kind = SubtotalKind::paths;
  std::uint32_t id = 0;  // the thread's, or what tells a bucket's rows of peaks apart
  Bytes data;
  // It is of calls that came after their bucket was sealed, and is added to the bucket's row if there is one.
  // With no data, it removes that row.
  bool is_late = false;
};

class Stream;
template <typename Row>
struct RowType {};

// Each stream's file defines one of these, so a row that no stream takes cannot be put in a batch.
const Stream& stream_for(RowType<InfoRow> type);
const Stream& stream_for(RowType<Name> type);
const Stream& stream_for(RowType<Thread> type);
const Stream& stream_for(RowType<Counter> type);
const Stream& stream_for(RowType<Formula> type);
const Stream& stream_for(RowType<BudgetRow> type);
const Stream& stream_for(RowType<Bookmark> type);
const Stream& stream_for(RowType<ChunkRow> type);
const Stream& stream_for(RowType<TagRow> type);
const Stream& stream_for(RowType<TagKeyRow> type);
const Stream& stream_for(RowType<WorstTagRow> type);
const Stream& stream_for(RowType<SubtotalRow> type);
const Stream& stream_for(RowType<Fold> type);
const Stream& stream_for(RowType<ScopeTotals> type);
const Stream& stream_for(RowType<OpenCalls> type);
const Stream& stream_for(RowType<StackSampleRow> type);
const Stream& stream_for(RowType<WaitRow> type);
const Stream& stream_for(RowType<OpenWaitRow> type);
const Stream& stream_for(RowType<TurnRow> type);
const Stream& stream_for(RowType<CourseRow> type);
const Stream& stream_for(RowType<ScheduleRow> type);
const Stream& stream_for(RowType<Gap> type);
const Stream& stream_for(RowType<Event> type);
const Stream& stream_for(RowType<Sample> type);
const Stream& stream_for(RowType<SummaryRow> type);
const Stream& stream_for(RowType<Loss> type);

template <typename Row>
const Stream& stream_of() {
  return stream_for(RowType<Row>());
}

}  // namespace cs::store
