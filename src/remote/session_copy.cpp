#include "remote/session_copy.hpp"

#include "model/losses.hpp"
#include "store/bounded.hpp"
#include "store/file_system.hpp"
#include "store/schema.hpp"

#include <sqlite3.h>

namespace cs::remote {
namespace {

namespace fs = std::filesystem;
using store::Transaction;

constexpr const char* not_yet_pulled = "not-yet-pulled";

// The far side's statements may make tables, indexes and views in this file. They may not run a query, attach
// another file, or do anything else.
int allow_only_a_schema(void* /*context*/, int action, const char* table, const char* /*detail*/,
                        const char* database, const char* /*inside*/) {
  if (database == nullptr || std::string_view(database) != "main") return SQLITE_DENY;
  switch (action) {
    case SQLITE_CREATE_TABLE:
    case SQLITE_CREATE_INDEX:
    case SQLITE_CREATE_VIEW:
    case SQLITE_REINDEX:
    case SQLITE_READ: return SQLITE_OK;
    case SQLITE_INSERT:
    case SQLITE_UPDATE: return std::string_view(table) == "sqlite_master" ? SQLITE_OK : SQLITE_DENY;
    default: return SQLITE_DENY;
  }
}

void create_schema_from(Database& database, const std::vector<std::string>& statements) {
  constexpr std::size_t most_statements = 1000;
  if (statements.size() > most_statements) throw Malformed("it has too many tables");
  sqlite3_set_authorizer(database.handle(), allow_only_a_schema, nullptr);
  const bool is_made = std::ranges::all_of(statements, [&](const std::string& statement) {
    return statement.starts_with("CREATE ") &&
           sqlite3_exec(database.handle(), statement.c_str(), nullptr, nullptr, nullptr) == SQLITE_OK;
  });
  const std::string problem = is_made ? "" : sqlite3_errmsg(database.handle());
  sqlite3_set_authorizer(database.handle(), nullptr, nullptr);
  if (!is_made) throw Malformed("its tables cannot be made: {}", problem);
}

std::int64_t count_of_lost(Database& database) {
  std::int64_t count = 0;
  for (store::Query row =
           database.query("SELECT kind, count FROM loss_counts WHERE kind != ?", not_yet_pulled);
       row.next();) {
    if (losses::severity_of(row.text(0)) == losses::Severity::lost)
      count = std::min<std::int64_t>(count + store::bounded(row, 1), end_of_time);
  }
  return count;
}

}  // namespace

SessionCopy::SessionCopy(fs::path path, Offer offer, bool replace)
    : path_(std::move(path)), offer_(std::move(offer)), replace_(replace) {
  if (offer_.format_version > store::format_version) {
    throw Error(
        "'{}' has format version {}, and this cyclescope reads up to version {}. Upgrade it to pull that "
        "session",
        offer_.path, offer_.format_version, store::format_version);
  }
  store::check_folder_for_live_session(path_);
  if (!take_up_existing()) create();
  Transaction transaction(*database_, Transaction::Kind::write);
  if (store::has_live_writer(*database_))
    throw Error("'{}' is being recorded or pulled; stop that first", path_.string());
  take_over_as_writer();
  transaction.commit();
  // On a shared file system, readers look in the main file for the machine that is writing.
  database_->empty_wal(second);
}

SessionCopy::~SessionCopy() {
  try {
    if (!database_) return;
    database_->run("UPDATE progress SET writer = ?", far_writer_);
    database_->empty_wal(3 * second);
  } catch (const Error&) {
    // Readers then take the session to be live until this process has ended.
  }
  database_.reset();
  if (!draft_) store::settle(path_);
}

bool SessionCopy::take_up_existing() {
  std::error_code ignored;
  if (!fs::exists(path_, ignored)) return false;
  try {
    const std::unique_ptr<Database> existing = store::open_session(path_);
    const Offer own = Offer::of(*existing);
    // Excerpts and imports of one source differ in little but their ends.
    const bool ends_elsewhere =
        existing->integer("SELECT finished FROM progress") != 0 && own.end_ns != offer_.end_ns;
    if (offer_.identity.empty() || !own.is_continued_by(offer_) || ends_elsewhere)
      throw Error("'{}' already exists, and is not a copy of that session", path_.string());
  } catch (const Error& error) {
    if (!replace_) throw Error("{}; use -f to replace it", error.what());
    return false;
  }
  open(path_);
  state_.can_be_opened = true;
  return true;
}

void SessionCopy::create() {
  store::check_destination(path_, replace_);
  const fs::path& draft = draft_.emplace(path_).path();
  {
    Database database(draft, Database::Access::write);
    database.set_name(path_);
    database.run_script("PRAGMA journal_mode = MEMORY; PRAGMA synchronous = OFF");
    Transaction transaction(database, Transaction::Kind::write);
    database.run_script(fmt::format("PRAGMA application_id = {}; PRAGMA user_version = {}",
                                    store::application_id, offer_.format_version));
    create_schema_from(database, offer_.schema);
    database.run("INSERT INTO progress (end_ns, sealed_ns, calls, events, finished) VALUES (0, 0, 0, 0, 0)");
    transaction.commit();
  }
  open(draft);
}

void SessionCopy::open(const fs::path& path) {
  database_ = store::open_to_change(path);
  database_->set_name(path_);
  database_->run_script(
      "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA secure_delete = OFF;"
      "PRAGMA journal_size_limit = 8000000; PRAGMA ignore_check_constraints = ON");
  tables_ = tables_of(*database_);
  own_writer_ = store::writer_signature(path);
}

void SessionCopy::take_over_as_writer() {
  if (store::Query row = database_->query("SELECT writer, end_ns, calls FROM progress"); row.next()) {
    if (row.text(0) != own_writer_) far_writer_ = values_of(row, 0, 1);
    state_.end_ns = store::bounded(row, 1);
    state_.calls = store::bounded(row, 2);
  } else {
    throw Malformed("it has no progress row");
  }
  database_->run("UPDATE progress SET writer = ?", own_writer_);
}

void SessionCopy::resume(const std::function<void(const Message&)>& send) {
  step_.clear();
  has_noted_lack_ = false;  // The far side now learns of that row, and has it erased.
  step_bytes_ = 0;
  for (const KeyedTable& table : tables_) {
    // The far side sends all of these, since their rows here may not be its own.
    if (table.is_edited_by_users()) continue;
    for (std::optional<KeyRange> range = table.extent(); range;) {
      ByteWriter holdings;
      write_text(holdings, table.name());
      for (int count = 0; range && count < 256; ++count) {
        const Segment segment = table.read(*range);
        if (segment.rows > 0) write_segment(holdings, segment);
        range = segment.rows > 0 ? std::optional(KeyRange{segment.last, range->last, true}) : std::nullopt;
      }
      send({Kind::holdings, holdings.take()});
    }
  }
  send({Kind::send});
}

void SessionCopy::take(Message message) {
  if (message.kind == Kind::step_end) return write_step(StepEnd::read(message));
  constexpr std::size_t largest_step_bytes = 512 << 20;
  step_bytes_ += sizeof message + message.body.size();
  if (step_bytes_ > largest_step_bytes) throw Malformed("a step is too large");
  step_.push_back(std::move(message));
}

void SessionCopy::write_step(const StepEnd& end) {
  {
    Transaction transaction(*database_, Transaction::Kind::write);
    if (has_noted_lack_) database_->run("DELETE FROM loss_counts WHERE kind = ?", not_yet_pulled);
    for (const Message& message : std::exchange(step_, {})) apply(message);
    step_bytes_ = 0;
    take_over_as_writer();
    note_what_is_lacking(end);
    state_.losses = count_of_lost(*database_);
    transaction.commit();
  }
  if (draft_) {
    database_.reset();
    store::move_session(draft_->path(), path_, replace_);
    draft_.reset();
    open(path_);
  }
  state_.can_be_opened = true;
  state_.is_complete = end.is_last;
  state_.size_bytes = database_->size_bytes();
  state_.far_size_bytes = end.far_size_bytes;
}

void SessionCopy::apply(const Message& message) {
  ByteReader reader(message.body);
  const std::string name = read_text(reader);
  const auto table = std::ranges::find(tables_, name, &KeyedTable::name);
  if (table == tables_.end()) throw Malformed("there is no table '{}'", name);
  if (message.kind == Kind::erase) {
    const Key first = read_values(reader, table->key_size());
    return table->erase(first, read_values(reader, table->key_size()));
  }
  while (!reader.empty()) table->put(read_values(reader, table->row_size()));
}

// A copy that is left like this must not pass for the whole session. The far side may be such a copy itself.
void SessionCopy::note_what_is_lacking(const StepEnd& end) {
  state_.behind_ns = end.is_last ? 0 : std::max<Nanos>(end.far_end_ns - state_.end_ns, 0);
  has_noted_lack_ = false;
  if (state_.behind_ns < (state_.end_ns == 0 && !end.ends_round ? 1 : 2 * second)) return;
  has_noted_lack_ =
      database_->run(
          "INSERT OR IGNORE INTO loss_counts VALUES (?, ?, ?)", not_yet_pulled,
          (state_.behind_ns + second - 1) / second,
          "seconds at the end of the other machine's session that have not arrived; 'cyclescope pull' "
          "goes on from here") > 0;
}

}  // namespace cs::remote
