#include "store/session.hpp"

#include "store/bounded.hpp"
#include "store/schema.hpp"
#include "store/session_file.hpp"
#include "store/summary_codec.hpp"

namespace cs::store {
namespace {

template <typename Enum, std::size_t count>
Enum from_word(const std::array<std::string_view, count>& words, const std::string& word) {
  const auto found = std::find(words.begin(), words.end(), word);
  if (found == words.end()) throw Malformed("'{}' is not a known kind", word);
  return static_cast<Enum>(found - words.begin());
}

// The rows start with an id and a version. Returns the latest version among them.
template <typename Item, typename Read>
std::int64_t update(std::vector<Item>& items, Query rows, Read read) {
  std::int64_t version = 0;
  while (rows.next()) {
    if (bounded(rows, 0) > std::ssize(items)) throw Malformed("a table's ids have a hole");
    const auto id = static_cast<std::size_t>(rows.integer(0));
    items.resize(std::max(items.size(), id + 1));
    items[id] = read(rows);
    version = std::max(version, rows.integer(1));
  }
  return version;
}

template <typename Id>
std::optional<Id> id_if_any(const Query& row, int column) {
  return row.is_null(column) ? std::nullopt : std::optional(row.id<Id>(column));
}

Name read_name(const Query& row) {
  return {row.id<NameId>(0), from_word<NameKind>(name_kinds, row.text(2)), row.text(3),
          row.text(4),       static_cast<std::uint32_t>(row.integer(5)),   id_if_any<ThreadId>(row, 6)};
}

Thread read_thread(const Query& row) {
  return {row.id<ThreadId>(0), row.integer(2), row.integer(3), row.text(4), row.integer(5) != 0};
}

Counter read_counter(const Query& row) {
  return {row.id<CounterId>(0),
          row.text(2),
          from_word<CounterKind>(counter_kinds, row.text(3)),
          from_word<CounterOrigin>(counter_origins, row.text(4)),
          row.text(5),
          row.text(6),
          row.text(7),
          id_if_any<CounterId>(row, 8),
          row.text(9),
          id_if_any<NameId>(row, 10)};
}

bool in_wal_mode(Database& database) {
  Query mode = database.query("PRAGMA journal_mode");
  return mode.next() && mode.text(0) == "wal";
}

}  // namespace

Session::Session(const std::filesystem::path& path) : path_(path), database_(open_session(path)) {
  const Snapshot first(*this);
  if (progress_.state == SessionState::recording || !in_wal_mode(*database_)) return;
  // A recorder that was killed leaves a WAL behind.
  transaction_.reset();
  database_.reset();
  settle(path_);
  database_ = open_session(path_);
}

Session::~Session() {
  try {
    if (!in_wal_mode(*database_)) return;
  } catch (const std::exception&) {
    return;
  }
  database_.reset();
  settle(path_);
}

Session::Snapshot::Snapshot(Session& session) : session_(session) {
  if (session.snapshots_ == 0) {
    session.transaction_.emplace(*session.database_, Transaction::Kind::read);
    try {
      session.guard([&] { session.refresh(); });
    } catch (...) {
      session.transaction_.reset();
      throw;
    }
  }
  ++session.snapshots_;
}

Session::Snapshot::~Snapshot() {
  if (--session_.snapshots_ == 0) session_.transaction_.reset();
}

void Session::refresh() {
  for (bool writer_was_gone = false;; writer_was_gone = true) {
    {
      Query row = database_->query(
          "SELECT end_ns, sealed_ns, calls, events, finished, writer, first_event_ns FROM progress");
      if (!row.next()) throw Malformed("it has no progress row");
      const SessionState state = row.integer(4) != 0                   ? SessionState::finished
                                 : writer_is_alive(path_, row.text(5)) ? SessionState::recording
                                                                       : SessionState::ended_early;
      progress_ = {state,           bounded(row, 0), bounded(row, 1),
                   bounded(row, 2), bounded(row, 3), bounded(row, 6)};
    }
    if (progress_.state != SessionState::ended_early || writer_was_gone) break;
    // The writer may have finished and left since this transaction began.
    transaction_.emplace(*database_, Transaction::Kind::read);
  }
  if (progress_.sealed_ns > Bucket::at(progress_.end_ns).range().to)
    throw Malformed("its summaries run past its end");
  const std::int64_t version = database_->integer("PRAGMA data_version");
  if (data_version_ != version) refresh_definitions();
  data_version_ = version;
}

void Session::refresh_definitions() {
  const auto newer = [this](const char* sql) { return database_->query(sql, definitions_version_); };
  definitions_version_ = std::max(
      {definitions_version_,
       update(names_,
              newer("SELECT id, version, kind, name, file, line, thread FROM names WHERE version > ? ORDER "
                    "BY +id"),
              read_name),
       update(
           threads_,
           newer("SELECT id, version, pid, tid, name, watched FROM threads WHERE version > ? ORDER BY +id"),
           read_thread),
       update(counters_,
              newer("SELECT id, version, name, kind, origin, unit, problem, note, whole, instance, scope "
                    "FROM counters WHERE version > ? ORDER BY +id"),
              read_counter)});
  thinned_.clear();
  for (Query row = database_->query("SELECT level, from_ns, to_ns FROM thinned"); row.next();) {
    if (bounded(row, 0) >= level_count) throw Malformed("a level of summaries is out of range");
    thinned_.push_back({static_cast<int>(row.integer(0)), {bounded(row, 1), bounded(row, 2)}});
  }
  formulas_.clear();
  for (Query row = database_->query("SELECT id, name, text FROM formulas"); row.next();) {
    formulas_[bounded(row, 0)] = {row.text(1), row.text(2)};
  }
}

const Name& Session::name(NameId id) const {
  if (index_of(id) >= names_.size()) fail("a name is missing");
  return names_[index_of(id)];
}

const Thread& Session::thread(ThreadId id) const {
  if (index_of(id) >= threads_.size()) fail("a thread is missing");
  return threads_[index_of(id)];
}

const Counter& Session::counter(CounterId id) const {
  if (index_of(id) >= counters_.size()) fail("a counter is missing");
  return counters_[index_of(id)];
}

std::vector<std::pair<std::string, Cell>> Session::info() {
  std::vector<std::pair<std::string, Cell>> entries;
  for (Query row = database_->query("SELECT key, value FROM info ORDER BY rowid"); row.next();) {
    entries.emplace_back(row.text(0), row.cell(1));
  }
  return entries;
}

Cell Session::info(const char* key) {
  Query row = database_->query("SELECT value FROM info WHERE key = ?", key);
  return row.next() ? row.cell(0) : Cell();
}

std::vector<Loss> Session::losses() {
  std::vector<Loss> losses;
  for (Query row = database_->query("SELECT kind, count, detail FROM loss_counts"); row.next();) {
    losses.push_back({row.text(0), guard([&] { return bounded(row, 1); }), row.text(2)});
  }
  return losses;
}

std::vector<Bookmark> Session::bookmarks() {
  std::vector<Bookmark> bookmarks;
  for (Query row = database_->query("SELECT time_ns, note FROM bookmarks"); row.next();)
    bookmarks.push_back({guard([&] { return bounded(row, 0); }), row.text(1)});
  return bookmarks;
}

std::vector<std::string> Session::budgets() {
  std::vector<std::string> texts;
  for (Query row = database_->query("SELECT text FROM budgets ORDER BY rowid"); row.next();)
    texts.push_back(row.text(0));
  return texts;
}

std::vector<TimeRange> Session::gaps(Gap::Kind kind, TimeRange overlapping) {
  std::vector<TimeRange> ranges;
  for (Query row =
           database_->query("SELECT from_ns, to_ns FROM gaps WHERE kind = ? AND from_ns < ? AND to_ns > ?",
                            gap_kinds.at(index_of(kind)), overlapping.to, overlapping.from);
       row.next();) {
    ranges.push_back(guard([&] { return TimeRange{bounded(row, 0), bounded(row, 1)}; }));
  }
  return ranges;
}

Nanos Session::next_detail_from(Nanos time_ns) {
  return std::max(time_ns,
                  database_->integer("SELECT min(next_ns) FROM (SELECT ?2 AS next_ns"
                                     " UNION ALL SELECT min(from_ns) FROM chunks WHERE from_ns >= ?1"
                                     " UNION ALL SELECT min(from_ns) FROM schedules WHERE from_ns >= ?1"
                                     " UNION ALL SELECT min(time_ns) FROM event_rows WHERE time_ns >= ?1"
                                     " UNION ALL SELECT (SELECT min(time_ns) FROM sample_rows WHERE counter "
                                     "= id AND time_ns >= ?1) FROM counters)",
                                     time_ns, end_of_time));
}

std::int64_t Session::size_bytes() { return database_->size_bytes(); }

Cover Session::cover(TimeRange range, int first_level) const {
  // A range that runs to the end takes in the last bucket whole, so that nothing is decoded for it.
  if (range.to > progress_.end_ns) range.to = std::max(progress_.end_ns + 1, progress_.sealed_ns);
  return store::cover(range, progress_.sealed_ns, first_level);
}

DurationSummary Session::durations(Bucket bucket, Series series) {
  check_cancelled();
  Query row = database_->query("SELECT data FROM summaries WHERE key = ?", summary_key(bucket, series));
  return row.next() ? guard([&] { return decode_summary<DurationSummary>(row.blob(0)); }) : DurationSummary();
}

SampleSummary Session::samples(Bucket bucket, CounterId counter) {
  check_cancelled();
  Query row = database_->query("SELECT data FROM summaries WHERE key = ?",
                               summary_key(bucket, Series::of(Measure::samples, counter)));
  return row.next() ? guard([&] { return decode_summary<SampleSummary>(row.blob(0)); }) : SampleSummary();
}

void Session::for_each_summary(Bucket bucket, Measure measure,
                               const std::function<void(NameId, const DurationSummary&)>& visit) {
  check_cancelled();
  const std::int64_t first = summary_key(bucket, {measure, 0});
  for (Query row = database_->query("SELECT key - ?1, data FROM summaries WHERE key >= ?1 AND key < ?1 + ?2",
                                    first, Series::id_limit);
       row.next();) {
    visit(row.id<NameId>(0), guard([&] { return decode_summary<DurationSummary>(row.blob(1)); }));
  }
}

void Session::check_cancelled() const {
  if (cancelled_ && cancelled_()) throw Cancelled();
}

void Session::fail(std::string_view damage) const {
  throw Error("'{}' is damaged: {}", path_.string(), damage);
}

}  // namespace cs::store
