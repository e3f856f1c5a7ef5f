// What saves a reader from decoding chunks: their calls' statistics by path, thread and tag, and their peaks.
// A row says only what its bucket's chunks do, and so goes when any of them does.
#include "store/streams/subtotals.hpp"

#include "store/cut.hpp"
#include "store/streams/level_keys.hpp"

namespace cs::store {
namespace {

constexpr std::int64_t subtotal_key(Bucket bucket, SubtotalKind kind = {}, std::uint32_t id = 0) {
  return summary_key(bucket, {static_cast<Measure>(kind), id});
}

// The keys of the buckets of one level that lie wholly in the range, from the first up to the second.
std::pair<std::int64_t, std::int64_t> keys_within(TimeRange range, int level) {
  range = range.within({0, end_of_time - width_of(last_subtotal_level)});
  if (range.empty()) return {};
  return {subtotal_key(Bucket::at(range.from + width_of(level) - 1, level)),
          subtotal_key(Bucket::at(range.to, level))};
}

// Returns nothing if the two together are too large.
template <typename Totals>
Bytes merged_subtotals(ByteView stored, ByteView added) {
  Totals totals = Totals::decode(stored);
  totals.merge(Totals::decode(added));
  return totals.summaries() > max_summaries_of_a_subtotal ? Bytes() : encode(totals);
}

void write_late_subtotal(Database& database, std::int64_t key, const SubtotalRow& row) {
  Bytes data;
  {
    Query stored = database.query("SELECT data FROM subtotals WHERE key = ?", key);
    if (!stored.next()) return;
    if (!row.data.empty())
      data = row.kind == SubtotalKind::tags ? merged_subtotals<TagTotals>(stored.blob(0), row.data)
                                            : merged_subtotals<PathTotals>(stored.blob(0), row.data);
  }
  data.empty() ? database.run("DELETE FROM subtotals WHERE key = ?", key)
               : database.run("UPDATE subtotals SET data = ? WHERE key = ?", data, key);
}

class SubtotalStream final : public StreamOf<SubtotalRow> {
  [[nodiscard]] const char* name() const override { return "subtotals"; }
  [[nodiscard]] const char* schema() const override {
    return R"sql(
CREATE TABLE subtotals (key INTEGER PRIMARY KEY, data BLOB NOT NULL);
)sql";
  }

  [[nodiscard]] std::optional<GrowingTable> growing_table() const override {
    static const std::string each_level = keys_of_each_level("subtotals");
    return GrowingTable{"subtotals", each_level.c_str()};
  }

  [[nodiscard]] Weight weigh_rows(std::span<const SubtotalRow> rows) const override {
    return weigh_with(rows, &SubtotalRow::data);
  }

  void write_rows(std::span<const SubtotalRow> rows, const Commit& commit) const override {
    for (const SubtotalRow& row : rows) {
      const std::int64_t key = subtotal_key(row.bucket, row.kind, row.id);
      if (row.is_late) {
        write_late_subtotal(commit.database, key, row);
      } else {
        commit.database.run("REPLACE INTO subtotals VALUES (?, ?)", key, row.data);
      }
    }
  }

  // The chunks go too, and a reader passes over the subtotals of any bucket that has lost some.
  void lighten_rows(std::vector<SubtotalRow>& rows, const Thinned& /*wanted*/,
                    Dropped& /*dropped*/) const override {
    rows.clear();
  }

  std::int64_t detail_bytes(Database& database, TimeRange range) const override {
    std::int64_t bytes = 0;
    for (int level = 0; level <= last_subtotal_level && width_of(level) <= range.length(); ++level) {
      const auto [first, end] = keys_within(range, level);
      bytes += database.integer("SELECT total(length(data) + 16) FROM subtotals WHERE key >= ? AND key < ?",
                                first, end);
    }
    return bytes;
  }

  void drop_detail(Database& database, TimeRange range) const override {
    for (int level = 0; level <= last_subtotal_level && !range.empty(); ++level) {
      const auto [first, end] = keys_within(
          {Bucket::at(range.from, level).range().from, Bucket::at(range.to - 1, level).range().to}, level);
      database.run("DELETE FROM subtotals WHERE key >= ? AND key < ?", first, end);
    }
  }

  // The builder works them out again from the calls that are copied.
  Cutter cutter(Cut& /*cut*/) const override { return {}; }
};

// The buckets whose subtotals have been taken, for one id.
class TakenBuckets {
 public:
  void add(Bucket bucket) { end_of_[bucket.range().from] = bucket.range().to; }

  [[nodiscard]] bool contain(Nanos time_ns) const {
    const auto after = end_of_.upper_bound(time_ns);
    return after != end_of_.begin() && time_ns < std::prev(after)->second;
  }

  [[nodiscard]] std::vector<TimeRange> rest_of(TimeRange range) const {
    std::vector<TimeRange> rest;
    for (const auto& [from_ns, to_ns] : end_of_) {
      if (range.from < from_ns) rest.push_back({range.from, from_ns});
      range.from = to_ns;
    }
    if (!range.empty()) rest.push_back(range);
    return rest;
  }

 private:
  std::map<Nanos, Nanos> end_of_;
};

// Offers the rows of a kind for each id in `taken`, widest first, and notes those that `takes(Bucket, key)`.
// Returns the parts of the range in which chunks may be left.
template <typename Takes>
std::vector<TimeRange> offer_subtotals(Session& session, TimeRange range, SubtotalKind kind, int top_level,
                                       std::map<std::uint32_t, TakenBuckets>& taken, Takes takes) {
  if (range.empty() || !may_have_subtotals(session)) return {range};
  // A range that runs to the end takes in the last bucket whole.
  const Progress& progress = session.progress();
  if (range.to > progress.end_ns) range.to = std::max(progress.end_ns + 1, progress.sealed_ns);
  const auto rest = [&] {
    return taken.size() == 1 ? taken.begin()->second.rest_of(range) : std::vector{range};
  };
  const auto offer = [&](Database& database, int level, TimeRange part) {
    const auto [first, end] = keys_within(part, level);
    for (Query row =
             database.query("SELECT key FROM subtotals WHERE key >= ? AND key < ? AND (key >> 24) & 7 = ?",
                            first, end, kind);
         row.next();) {
      const std::int64_t key = row.integer(0);
      const Bucket bucket{level, (key - subtotal_key({level, 0})) / subtotal_key({0, 1})};
      const auto of_id = taken.find(static_cast<std::uint32_t>(key % Series::id_limit));
      if (of_id != taken.end() && !of_id->second.contain(bucket.range().from) &&
          session.has_detail(bucket.range()) && takes(bucket, key))
        of_id->second.add(bucket);
    }
  };
  for (int level = top_level; level >= 0; --level) {
    for (const TimeRange part : rest())
      session.read([&](Database& database) { offer(database, level, part); });
  }
  return rest();
}

template <typename Totals>
Totals subtotal_at(Session& session, std::int64_t key) {
  return session.read([key](Database& database) {
    Query row = database.query("SELECT data FROM subtotals WHERE key = ?", key);
    if (!row.next()) throw Malformed("a subtotal is missing");
    return Totals::decode(row.blob(0));
  });
}

Chunks chunks_in_parts(Session& session, const std::vector<TimeRange>& parts) {
  Chunks chunks;
  for (const TimeRange part : parts) std::ranges::copy(session.chunks_in(part), std::back_inserter(chunks));
  return chunks;
}

}  // namespace

const Stream& stream_for(RowType<SubtotalRow> /*type*/) {
  static const SubtotalStream stream;
  return stream;
}

bool may_have_subtotals(const Session& session) {
  return session.has_stream(stream_of<SubtotalRow>().name());
}

Chunks add_path_totals(Session& session, TimeRange range, const std::optional<std::set<ThreadId>>& threads,
                       PathTotals* sum) {
  std::map<std::uint32_t, TakenBuckets> taken;
  for (const ThreadId thread : threads.value_or(std::set{ThreadId{0}})) taken.try_emplace(index_of(thread));
  const auto takes = [&](Bucket, std::int64_t key) {
    if (sum != nullptr) sum->merge(subtotal_at<PathTotals>(session, key));
    return true;
  };
  Chunks chunks = chunks_in_parts(
      session, offer_subtotals(session, range, threads ? SubtotalKind::thread_paths : SubtotalKind::paths,
                               last_subtotal_level, taken, takes));
  if (!threads) return chunks;
  std::erase_if(chunks, [&](const Session::ChunkPlace& chunk) {
    const auto of_thread = taken.find(index_of(chunk.thread));
    return of_thread == taken.end() || of_thread->second.contain(chunk.during.from);
  });
  return chunks;
}

Chunks offer_tag_totals(Session& session, TimeRange range,
                        const std::function<bool(Bucket, const TagTotals&)>& takes, int top_level) {
  std::map<std::uint32_t, TakenBuckets> taken{{0, {}}};
  return chunks_in_parts(session, offer_subtotals(session, range, SubtotalKind::tags, top_level, taken,
                                                  [&](Bucket bucket, std::int64_t key) {
                                                    return takes(bucket,
                                                                 subtotal_at<TagTotals>(session, key));
                                                  }));
}

Nanos PeakReader::limit_ns(const Session::ChunkPlace& chunk, std::optional<NameId> name) {
  if (chunk.calls < ChunkPeaks::least_calls || !may_have_subtotals(session_)) return end_of_time;
  if (const Bucket bucket = Bucket::at(chunk.during.from); std::exchange(bucket_, bucket) != bucket) {
    peaks_.clear();
    session_.read([&](Database& database) {
      for (Query row = database.query("SELECT data FROM subtotals WHERE key >= ?1 AND key < ?1 + ?2",
                                      subtotal_key(bucket, SubtotalKind::peaks), Series::id_limit);
           row.next();)
        decode_peaks(row.blob(0), peaks_);
    });
  }
  const auto found = peaks_.find(chunk.id);
  return found == peaks_.end() ? end_of_time : found->second.limit_ns(name);
}

}  // namespace cs::store
