#include "store/calls_module.hpp"

#include "store/schema.hpp"
#include "store/streams/tags.hpp"

#include <sqlite3.h>

#include <cmath>

namespace cs::store {
namespace {

constexpr const char* declaration =
    "CREATE TABLE x (name TEXT, start_ns INTEGER, duration_ns INTEGER, thread INTEGER, depth INTEGER, pid "
    "INTEGER,"
    " thread_name TEXT, end_ns INTEGER, self_ns INTEGER, tags TEXT)";
enum Field : std::uint8_t {
  name,
  start_ns,
  duration_ns,
  thread,
  depth,
  pid,
  thread_name,
  end_ns,
  self_ns,
  tags
};

struct CallsTable : sqlite3_vtab {
  Session* session = nullptr;
};

// SQLite checks each constraint again, so these need only leave out nothing that could match.
struct Wanted {
  std::optional<NameId> name;
  TimeRange starts;
  TimeRange ends;
  Nanos shortest_ns = 0;
  bool tags = false;
};

void give_text(sqlite3_context* result, const std::string& text) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): SQLITE_TRANSIENT is -1 as a pointer
  sqlite3_result_text(result, text.c_str(), -1, SQLITE_TRANSIENT);
}

class Cursor : public sqlite3_vtab_cursor {
 public:
  explicit Cursor(Session& session) : sqlite3_vtab_cursor{}, session_(session) {}

  void start(const Wanted& wanted) {
    wanted_ = wanted;
    const Session::Snapshot snapshot(session_);
    left_ = wanted.ends.within(session_.progress().range()).within({wanted.starts.from, end_of_time});
    chunks_.clear();
    calls_.clear();
    row_ = 0;
    next();
  }

  void next() {
    ++row_;
    if (!calls_.empty()) calls_.pop_back();
    while (calls_.empty() && !(chunks_.empty() && left_.empty())) {
      const Session::Snapshot snapshot(session_);
      chunks_.empty() ? find_chunks() : decode_chunk();
    }
  }

  [[nodiscard]] bool done() const { return calls_.empty(); }
  [[nodiscard]] std::int64_t row() const { return row_; }

  void give(sqlite3_context* result, int field) const {
    const auto& [call, index] = calls_.back();
    if (field == tags) {
      const Cell json = json_cell(tags_.of(index));
      if (!is_missing(json)) give_text(result, plain_text(json));
      return;
    }
    const Thread& owner = session_.thread(call.thread);
    if (field == name || field == thread_name) {
      const std::string& text = field == name ? session_.name(call.name).text : owner.name;
      if (field == name || !text.empty()) give_text(result, text);
      return;
    }
    if (!has_durations_ && (field == duration_ns || field == self_ns)) return;
    const std::array<std::int64_t, self_ns + 1> numbers{
        0, call.start_ns, call.duration_ns, owner.tid, call.depth, owner.pid, 0, call.end_ns(), call.self_ns};
    sqlite3_result_int64(result, numbers.at(static_cast<std::size_t>(field)));
  }

 private:
  // Whether the summaries leave it open that the bucket holds a wanted call.
  bool may_hold_any(Bucket bucket) {
    if (!wanted_.name || bucket.range().to > session_.progress().sealed_ns || !session_.thinned().empty())
      return true;
    return session_.durations(bucket, Series::of(Measure::calls, *wanted_.name)).max() >= wanted_.shortest_ns;
  }

  void find_chunks() {
    if (left_.from >= wanted_.starts.to) {
      const Nanos edge_ns = wanted_.starts.to;
      chunks_ = session_.chunks_in({edge_ns, edge_ns});  // those that lie across it
      for (const Session::ChunkPlace& later : session_.chunks_reaching_back_to(edge_ns))
        chunks_.push_back(later);
      page_ = std::exchange(left_, {0, 0});
    } else {
      left_.from = std::min(session_.next_call_from(left_.from).value_or(left_.to), wanted_.starts.to);
      const Bucket bucket = Bucket::at(left_.from);
      if (left_.empty() || left_.from == wanted_.starts.to) return;
      page_ = left_.within(bucket.range());
      left_.from = page_.to;
      if (may_hold_any(bucket)) chunks_ = session_.chunks_in(page_);
    }
    std::reverse(chunks_.begin(), chunks_.end());
  }

  void decode_chunk() {
    std::uint32_t index = 0;
    session_.walk(chunks_.back(), [&](const Call& call) {
      if (page_.contains(call.end_ns()) && wanted_.starts.contains(call.start_ns) &&
          call.duration_ns >= wanted_.shortest_ns && call.name == wanted_.name.value_or(call.name))
        calls_.emplace_back(call, index);
      ++index;
    });
    if (wanted_.tags && !calls_.empty()) tags_ = TagReader(session_).of_chunk(chunks_.back().id);
    chunks_.pop_back();
    std::reverse(calls_.begin(), calls_.end());
  }

  Session& session_;
  bool has_durations_ = is_missing(session_.info(info_key::axis));
  Wanted wanted_;
  TimeRange left_;
  TimeRange page_;
  std::vector<Session::ChunkPlace> chunks_;  // these two hold what is next at their ends
  std::vector<std::pair<Call, std::uint32_t>> calls_;
  ChunkTags tags_;  // of the chunk that those calls are from, by their indexes
  std::int64_t row_ = 0;
};

template <typename Act>
int guarded(sqlite3_vtab_cursor* cursor, Act act) {
  try {
    act(*static_cast<Cursor*>(cursor));
    return SQLITE_OK;
  } catch (const std::exception& error) {
    sqlite3_free(std::exchange(cursor->pVtab->zErrMsg, sqlite3_mprintf("%s", error.what())));
    return SQLITE_ERROR;
  }
}

// The plan is two characters for each argument: its field, and '<', '=' or '>'.
int choose_plan(sqlite3_vtab* /*table*/, sqlite3_index_info* info) {
  std::string plan;
  info->estimatedCost = 1e9;
  for (int i = 0; i < info->nConstraint; ++i) {
    const auto& [field, op, usable, unused] = info->aConstraint[i];
    const char relation = op == SQLITE_INDEX_CONSTRAINT_EQ                                       ? '='
                          : op == SQLITE_INDEX_CONSTRAINT_GT || op == SQLITE_INDEX_CONSTRAINT_GE ? '>'
                          : op == SQLITE_INDEX_CONSTRAINT_LT || op == SQLITE_INDEX_CONSTRAINT_LE ? '<'
                                                                                                 : '\0';
    const bool helps =
        field == name ? relation == '=' && sqlite3_stricmp(sqlite3_vtab_collation(info, i), "BINARY") == 0
                      : relation != '\0' && (field == start_ns || field == end_ns || field == duration_ns);
    if (usable == 0 || !helps) continue;
    plan += {static_cast<char>('0' + field), relation};
    info->aConstraintUsage[i].argvIndex = static_cast<int>(plan.size() / 2);
    info->estimatedCost /= field == start_ns || field == end_ns ? 100 : 4;
  }
  info->idxStr = sqlite3_mprintf("%s", plan.c_str());
  info->needToFreeIdxStr = 1;
  info->idxNum = static_cast<int>(info->colUsed >> tags & 1U);
  return SQLITE_OK;
}

void narrow(Wanted& wanted, const Session& session, int field, char relation, sqlite3_value* value) {
  if (field == name) {
    if (sqlite3_value_type(value) != SQLITE_TEXT) return;
    const std::string_view text = reinterpret_cast<const char*>(sqlite3_value_text(value));
    const auto found = std::find_if(session.names().begin(), session.names().end(), [&](const Name& known) {
      return known.kind == NameKind::scope && known.text == text;
    });
    found == session.names().end() ? void(wanted.ends = {0, 0}) : void(wanted.name = found->id);
    return;
  }
  if (const int type = sqlite3_value_numeric_type(value); type != SQLITE_INTEGER && type != SQLITE_FLOAT)
    return;
  const Nanos bound = std::clamp<Nanos>(sqlite3_value_int64(value), -1, end_of_time - 1);
  const TimeRange allowed{relation == '<' ? 0 : bound, relation == '>' ? end_of_time : bound + 1};
  if (field == start_ns) wanted.starts = wanted.starts.within(allowed);
  if (field == end_ns) wanted.ends = wanted.ends.within(allowed);
  if (field == duration_ns) wanted.shortest_ns = std::max(wanted.shortest_ns, allowed.from);
}

Session& session_of(sqlite3_vtab* table) { return *static_cast<CallsTable*>(table)->session; }

sqlite3_module make_module() {
  sqlite3_module module{};
  module.xConnect = [](sqlite3* database, void* session, int, const char* const*, sqlite3_vtab** table,
                       char**) {
    const int code = sqlite3_declare_vtab(database, declaration);
    if (code == SQLITE_OK) *table = new CallsTable{{}, static_cast<Session*>(session)};
    return code;
  };
  module.xDisconnect = [](sqlite3_vtab* table) {
    delete static_cast<CallsTable*>(table);
    return SQLITE_OK;
  };
  module.xBestIndex = choose_plan;
  module.xOpen = [](sqlite3_vtab* table, sqlite3_vtab_cursor** cursor) {
    *cursor = new Cursor(session_of(table));
    return SQLITE_OK;
  };
  module.xClose = [](sqlite3_vtab_cursor* cursor) {
    delete static_cast<Cursor*>(cursor);
    return SQLITE_OK;
  };
  module.xFilter = [](sqlite3_vtab_cursor* cursor, int uses_tags, const char* plan, int count,
                      sqlite3_value** values) {
    return guarded(cursor, [&](Cursor& calls) {
      Wanted wanted{.tags = uses_tags != 0};
      for (int i = 0; i < count; ++i)
        narrow(wanted, session_of(cursor->pVtab), plan[2 * i] - '0', plan[2 * i + 1], values[i]);
      calls.start(wanted);
    });
  };
  module.xNext = [](sqlite3_vtab_cursor* cursor) {
    return guarded(cursor, [](Cursor& calls) { calls.next(); });
  };
  module.xEof = [](sqlite3_vtab_cursor* cursor) -> int { return static_cast<Cursor*>(cursor)->done(); };
  module.xColumn = [](sqlite3_vtab_cursor* cursor, sqlite3_context* result, int field) {
    return guarded(cursor, [&](const Cursor& calls) { calls.give(result, field); });
  };
  module.xRowid = [](sqlite3_vtab_cursor* cursor, sqlite3_int64* row) {
    *row = static_cast<Cursor*>(cursor)->row();
    return SQLITE_OK;
  };
  return module;
}

}  // namespace

void add_calls_table(Database& database, Session& session) {
  static const sqlite3_module module = make_module();
  if (const int code = sqlite3_create_module(database.handle(), "calls", &module, &session);
      code != SQLITE_OK)
    database.fail(code);
}

}  // namespace cs::store
