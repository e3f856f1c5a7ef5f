#include "store/session.hpp"

#include "store/bounded.hpp"
#include "store/schema.hpp"
#include "store/session_file.hpp"
#include "store/stream.hpp"
#include "store/truncation.hpp"

#include <unistd.h>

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
  return {row.id<NameId>(0),
          from_word<NameKind>(name_kinds, row.text(2)),
          row.text(3),
          row.text(4),
          static_cast<std::uint32_t>(row.integer(5)),
          id_if_any<ThreadId>(row, 6),
          row.is_null(7) ? std::nullopt : std::optional(from_word<StallKind>(stall_kinds, row.text(7)))};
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

}  // namespace

Session::Session(const std::filesystem::path& path) : path_(path), database_(open_session(path)) {
  read_streams();
  const Snapshot first(*this);
}

Session::~Session() {
  try {
    if (database_->has_moved() || !database_->is_in_wal_mode()) return;
    const std::filesystem::path file = database_->file();
    database_.reset();
    settle(file);
  } catch (const std::exception&) {
    // The next reader tries again.
  }
}

Session::Snapshot::Snapshot(Session& session) : session_(session) {
  if (session.snapshots_ == 0) session.begin_snapshot();
  ++session.snapshots_;
}

Session::Snapshot::~Snapshot() {
  if (--session_.snapshots_ == 0) session_.end_snapshot();
}

void Session::begin_snapshot() {
  // SQLite finds a WAL by its name, and would take the new session's for this one's.
  if (std::error_code ignored;
      !has_wal_open_ && database_->has_moved() && exists(wal_of(database_->file()), ignored))
    throw Error("'{}' was replaced by another recording; open it again", path_.string());
  transaction_.emplace(*database_, Transaction::Kind::read);
  try {
    guard([&] { refresh(); });
    has_wal_open_ = database_->is_in_wal_mode();
    if (!has_wal_open_) check_not_cut_short(*database_);
  } catch (...) {
    transaction_.reset();
    throw;
  }
}

// A session cannot become one file while anyone has its WAL open. So once the writer has gone, each reader
// lets go between its snapshots, and the last to do so succeeds.
void Session::end_snapshot() noexcept {
  transaction_.reset();
  if (!has_wal_open_ || progress_.state == SessionState::recording ||
      database_->access() != Database::Access::read)
    return;
  try {
    const std::filesystem::path file = database_->file();
    if (access(file.c_str(), W_OK) != 0 || !database_->let_go()) return;
    has_wal_open_ = false;
    data_version_.reset();
    settle(file);
  } catch (const std::exception&) {
    // The connection is as it was.
  }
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
              newer(is_format_1_ ? format_1::select_names
                                 : "SELECT id, version, kind, name, file, line, thread, stall FROM names"
                                   " WHERE version > ? ORDER BY +id"),
              read_name),
       update(
           threads_,
           newer("SELECT id, version, pid, tid, name, watched FROM threads WHERE version > ? ORDER BY +id"),
           read_thread),
       update(counters_,
              newer("SELECT id, version, name, kind, origin, unit, problem, note, whole, instance, scope "
                    "FROM counters WHERE version > ? ORDER BY +id"),
              read_counter)});
  if (is_format_1_) thread_pairs_.emplace(threads_);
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

bool Session::has_detail(TimeRange range) {
  return std::all_of(thinned_.begin(), thinned_.end(),
                     [&](const Thinned& part) { return part.during.within(range).empty(); }) ||
         database_->integer("SELECT count(*) FROM kept WHERE from_ns <= ? AND to_ns >= ?", range.from,
                            range.to) > 0;
}

Nanos Session::next_detail_from(Nanos time_ns) {
  Nanos next_ns = end_of_time;
  for (const Stream* stream : all_streams()) {
    if (has_stream(stream->name()))
      next_ns = std::min(next_ns, stream->next_detail_from(*database_, time_ns));
  }
  return std::max(time_ns, next_ns);
}

void Session::read_streams() {
  is_format_1_ = database_->integer("PRAGMA user_version") == 1;
  if (is_format_1_) return streams_.assign(format_1::streams.begin(), format_1::streams.end());
  for (Query row = database_->query("SELECT name FROM streams"); row.next();) streams_.push_back(row.text(0));
}

bool Session::has_stream(std::string_view name) const { return std::ranges::count(streams_, name) > 0; }

std::vector<std::string> Session::unknown_streams() const {
  std::vector<std::string> unknown = streams_;
  for (const Stream* stream : all_streams()) std::erase(unknown, stream->name());
  return unknown;
}

std::vector<ThreadId> Session::watched_ids_of(ThreadId id) const {
  if (thread_pairs_) return thread_pairs_->watched_ids_of(thread(id));
  return thread(id).watched ? std::vector{id} : std::vector<ThreadId>();
}

ThreadId Session::one_id_of(ThreadId id) const {
  if (!thread_pairs_) return id;
  const std::vector<ThreadId> watched = watched_ids_of(id);
  return watched.empty() ? id : watched.front();
}

std::int64_t Session::size_bytes() { return database_->size_bytes(); }

Cover Session::cover(TimeRange range, int first_level) const {
  // A range that runs to the end takes in the last bucket whole, so that nothing is decoded for it.
  if (range.to > progress_.end_ns) range.to = std::max(progress_.end_ns + 1, progress_.sealed_ns);
  return store::cover(range, progress_.sealed_ns, first_level);
}

void Session::check_cancelled() const {
  if (cancelled_ && cancelled_()) throw Cancelled();
}

void Session::fail(std::string_view damage) const {
  throw Error("'{}' is damaged: {}", path_.string(), damage);
}

}  // namespace cs::store
