#include "store/session.hpp"

#include "store/chunk_codec.hpp"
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

template <typename Id, typename Item>
Id next_id(const Query& row, const std::vector<Item>& items) {
  if (row.integer(0) != std::ssize(items)) throw Malformed("a table's ids have a hole");
  return row.id<Id>(0);
}

// A time, a duration or a count from a row, within the range in which arithmetic on it is safe.
std::int64_t bounded(const Query& row, int column) {
  const std::int64_t value = row.integer(column);
  if (value < 0 || value > end_of_time) throw Malformed("a time or a count is out of range");
  return value;
}

std::optional<std::int64_t> bounded_if_any(const Query& row, int column) {
  return row.is_null(column) ? std::nullopt : std::optional(bounded(row, column));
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
      Query row = database_->query("SELECT end_ns, sealed_ns, calls, events, finished, writer FROM progress");
      if (!row.next()) throw Malformed("it has no progress row");
      const SessionState state = row.integer(4) != 0                   ? SessionState::finished
                                 : writer_is_alive(path_, row.text(5)) ? SessionState::recording
                                                                       : SessionState::ended_early;
      progress_ = {state, bounded(row, 0), bounded(row, 1), bounded(row, 2), bounded(row, 3)};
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
  for (Query row =
           database_->query("SELECT id, kind, name, file, line FROM names WHERE id >= ?", names_.size());
       row.next();) {
    names_.push_back({next_id<NameId>(row, names_), from_word<NameKind>(name_kinds, row.text(1)), row.text(2),
                      row.text(3), static_cast<std::uint32_t>(row.integer(4))});
  }
  threads_.clear();
  for (Query row = database_->query("SELECT id, pid, tid, name FROM threads"); row.next();) {
    threads_.push_back({next_id<ThreadId>(row, threads_), row.integer(1), row.integer(2), row.text(3)});
  }
  counters_.clear();
  for (Query row = database_->query(
           "SELECT id, name, kind, origin, unit, problem, note, whole, instance, scope FROM counters");
       row.next();) {
    counters_.push_back({next_id<CounterId>(row, counters_), row.text(1),
                         from_word<CounterKind>(counter_kinds, row.text(2)),
                         from_word<CounterOrigin>(counter_origins, row.text(3)), row.text(4), row.text(5),
                         row.text(6), row.is_null(7) ? std::nullopt : std::optional(row.id<CounterId>(7)),
                         row.text(8), row.is_null(9) ? std::nullopt : std::optional(row.id<NameId>(9))});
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

// A chunk lies within one bucket of level 0, which bounds these searches from below.

std::vector<std::int64_t> Session::chunks_in(TimeRange range) {
  std::vector<std::int64_t> ids;
  for (Query row = database_->query("SELECT id FROM chunks WHERE from_ns >= ? AND from_ns < ? AND to_ns > ? "
                                    " ORDER BY +id",
                                    Bucket::at(range.from).range().from, range.to, range.from);
       row.next();) {
    ids.push_back(row.integer(0));
  }
  return ids;
}

std::int64_t Session::calls_near(TimeRange range) {
  return database_->integer(
      "SELECT total(calls) FROM chunks WHERE from_ns >= ? AND from_ns < ? AND to_ns > ?",
      Bucket::at(range.from).range().from, range.to, range.from);
}

std::optional<Nanos> Session::next_call_from(Nanos time_ns) {
  Query row =
      database_->query("SELECT from_ns FROM chunks WHERE from_ns >= ? AND to_ns > ? ORDER BY from_ns LIMIT 1",
                       Bucket::at(time_ns).range().from, time_ns);
  if (!row.next()) return std::nullopt;
  return std::max(time_ns, guard([&] { return bounded(row, 0); }));
}

std::shared_ptr<const Chunk> Session::chunk(std::int64_t id) {
  check_cancelled();
  const auto cached = std::find_if(recent_chunks_.begin(), recent_chunks_.end(),
                                   [id](const auto& entry) { return entry.first == id; });
  if (cached != recent_chunks_.end()) {
    recent_chunks_.splice(recent_chunks_.begin(), recent_chunks_, cached);
    return cached->second;
  }
  Query row = database_->query("SELECT data FROM chunks WHERE id = ?", id);
  if (!row.next()) fail("a chunk is missing");
  recent_chunks_.emplace_front(
      id, std::make_shared<const Chunk>(guard([&] { return decode_chunk(row.blob(0)); })));
  constexpr std::size_t max_recent_chunks = 64;
  if (recent_chunks_.size() > max_recent_chunks) recent_chunks_.pop_back();
  return recent_chunks_.front().second;
}

std::vector<Fold> Session::folds(TimeRange range) {
  std::vector<Fold> folds;
  for (Query row =
           database_->query("SELECT name, from_ns, to_ns, count, total_ns, self_ns, min_ns, max_ns FROM folds"
                            " WHERE to_ns > ? AND from_ns < ? ORDER BY to_ns",
                            range.from, range.to);
       row.next();) {
    folds.push_back(guard([&] {
      return Fold{row.id<NameId>(0),     {bounded(row, 1), bounded(row, 2)},
                  bounded(row, 3),       bounded(row, 4),
                  bounded(row, 5),       bounded_if_any(row, 6),
                  bounded_if_any(row, 7)};
    }));
  }
  return folds;
}

std::vector<OpenCalls> Session::open_calls() {
  std::vector<OpenCalls> calls;
  for (Query row = database_->query("SELECT name, thread, start_ns, depth, count FROM open_calls");
       row.next();) {
    calls.push_back(guard([&] {
      return OpenCalls{row.id<NameId>(0), row.id<ThreadId>(1), bounded(row, 2),
                       static_cast<std::uint32_t>(row.integer(3)), bounded(row, 4)};
    }));
  }
  return calls;
}

void Session::for_each_event(TimeRange range, Order order, const std::function<bool(Event&)>& visit) {
  const char* sql = order == Order::oldest_first
                        ? "SELECT time_ns, type, thread, text, cost_ns, step_ns FROM event_rows"
                          " WHERE time_ns >= ? AND time_ns < ? ORDER BY time_ns, tie"
                        : "SELECT time_ns, type, thread, text, cost_ns, step_ns FROM event_rows"
                          " WHERE time_ns >= ? AND time_ns < ? ORDER BY time_ns DESC, tie DESC";
  for (Query row = database_->query(sql, range.from, range.to); row.next();) {
    check_cancelled();
    Event event = guard([&] {
      return Event{bounded(row, 0), row.id<NameId>(1),      row.id<ThreadId>(2),
                   row.text(3),     bounded_if_any(row, 4), bounded_if_any(row, 5)};
    });
    if (!visit(event)) return;
  }
}

void Session::for_each_sample(CounterId counter, TimeRange range, Order order,
                              const std::function<bool(const Sample&)>& visit) {
  const char* sql =
      order == Order::oldest_first
          ? "SELECT time_ns, interval_ns, value, coverage, split FROM sample_rows"
            " WHERE counter = ? AND time_ns >= ? AND time_ns < ? ORDER BY time_ns, tie"
          : "SELECT time_ns, interval_ns, value, coverage, split FROM sample_rows"
            " WHERE counter = ? AND time_ns >= ? AND time_ns < ? ORDER BY time_ns DESC, tie DESC";
  for (Query row = database_->query(sql, counter, range.from, range.to); row.next();) {
    check_cancelled();
    const Sample sample = guard([&] {
      return Sample{counter,
                    bounded(row, 0),
                    bounded(row, 1),
                    row.number(2),
                    std::clamp(static_cast<double>(row.number(3).value_or(0)), 0.0, 1.0),
                    row.integer(4) != 0};
    });
    if (!visit(sample)) return;
  }
}

void Session::check_cancelled() const {
  if (cancelled_ && cancelled_()) throw Cancelled();
}

void Session::fail(std::string_view damage) const {
  throw Error("'{}' is damaged: {}", path_.string(), damage);
}

}  // namespace cs::store
