#include "remote/session_sender.hpp"

#include "store/stream.hpp"

namespace cs::remote {
namespace {

constexpr std::int64_t step_bytes = 1 << 20;
constexpr std::int64_t step_effort = 4 << 20;
constexpr std::int64_t sweep_effort = 256 << 10;
// Rows that come later than this for their time are left to the sweep.
constexpr Nanos usual_lateness_ns = 2 * second;

void compare_all(Ledger& ledger, std::optional<KeyRange> range, Changes& changes) {
  while (range && ledger.compare_start_of(*range, changes)) {
  }
}

// It changes whenever --max-size has deleted rows from the file.
std::int64_t total_of_thinning(Database& database) {
  return database.integer(
      "SELECT (SELECT total(to_ns % 1000000007) FROM thinned) + (SELECT total((from_ns + to_ns) % "
      "1000000007) FROM kept)");
}

}  // namespace

SessionSender::SessionSender(const std::filesystem::path& path, bool follows)
    : session_(path),
      database_(*session_.read([](Database& database) { return &database; })),
      tables_(tables_of(database_)),
      follows_(follows) {
  for (const KeyedTable& table : tables_) ledgers_.emplace_back(table);
  sort_tables();
}

void SessionSender::sort_tables() {
  std::map<std::string_view, const char*> keys_since;
  for (const store::Stream* stream : store::all_streams()) {
    if (const auto table = stream->growing_table()) keys_since[table->name] = table->keys_since;
  }
  for (Ledger& ledger : ledgers_) {
    const KeyedTable& table = ledger.table();
    const std::string& name = table.name();
    if (keys_since.contains(name)) {
      growing_.push_back({&ledger, keys_since[name]});
    } else if (table.has_versions() || table.is_edited_by_users() || name == "streams" || name == "thinned" ||
               name == "kept") {
      definitions_.push_back({&ledger});
    } else {
      state_.push_back(&ledger);
    }
  }
  // Calls go after their tags, schedules and stacks, so that no call is ever explained without those.
  std::ranges::reverse(growing_);
}

std::optional<Message> SessionSender::offer() {
  const store::Session::Snapshot snapshot(session_);
  const Offer offer = Offer::of(database_);
  if (offer.identity.empty() && session_.progress().state == store::SessionState::recording)
    return std::nullopt;
  return offer.message();
}

void SessionSender::add_holdings(const Message& holdings) {
  ByteReader reader(holdings.body);
  const std::string name = read_text(reader);
  const auto ledger =
      std::ranges::find_if(ledgers_, [&](const Ledger& one) { return one.table().name() == name; });
  if (ledger == ledgers_.end()) throw Malformed("there is no table '{}'", name);
  while (!reader.empty()) ledger->add_holding(read_segment(reader, ledger->table().key_size()));
}

std::vector<Message> SessionSender::next_step() {
  const store::Session::Snapshot snapshot(session_);
  if (is_done_ || (!round_ && progress_ == session_.progress())) return {};
  Changes changes;
  compare_definitions(changes);
  if (!round_) round_ = start_round();
  work_on(round_->tasks, changes, changes.effort + step_effort);

  const bool ends_round = round_->tasks.empty();
  is_done_ = ends_round && round_->is_last;
  if (ends_round) {
    if (!is_done_) sweep(changes);
    std::ranges::move(round_->state.messages, std::back_inserter(changes.messages));
    round_.reset();
  }
  changes.messages.push_back(
      StepEnd{ends_round, is_done_, session_.progress().end_ns, session_.size_bytes()}.message());
  return std::move(changes.messages);
}

SessionSender::Round SessionSender::start_round() {
  Round round;
  round.is_last = !follows_ || session_.progress().state != store::SessionState::recording;
  for (Ledger* ledger : state_) compare_all(*ledger, ledger->extent(), round.state);
  for (Growing& growing : growing_) add_new_parts(growing, round.tasks);
  const std::int64_t thinned_total = total_of_thinning(database_);
  if (const bool has_thinned = std::exchange(thinned_total_, thinned_total) != thinned_total;
      !progress_ || has_thinned || round.is_last) {
    round.tasks = all_of_the_growing();
    sweep_.clear();
    swept_ = std::chrono::steady_clock::now();
  }
  progress_ = session_.progress();
  return round;
}

void SessionSender::add_new_parts(Growing& growing, std::deque<Task>& tasks) {
  const KeyedTable& table = growing.ledger->table();
  if (growing.keys_since == nullptr) {
    const std::optional<KeyRange> extent = table.extent();
    if (!extent) return;
    if (growing.last_key != extent->last)
      tasks.push_back({growing.ledger, {growing.last_key.value_or(extent->first), extent->last}});
    growing.last_key = extent->last;
    return;
  }
  const Nanos since_ns = std::max<Nanos>(progress_.value_or(store::Progress()).end_ns - usual_lateness_ns, 0);
  const std::size_t size = table.key_size();
  for (store::Query ends = database_.query(growing.keys_since, since_ns); ends.next();)
    tasks.push_back(
        {growing.ledger, {values_of(ends, 0, size), values_of(ends, static_cast<int>(size), size)}});
}

std::deque<SessionSender::Task> SessionSender::all_of_the_growing() const {
  std::deque<Task> tasks;
  for (const Growing& growing : growing_) {
    if (std::optional<KeyRange> range = growing.ledger->extent())
      tasks.push_back({growing.ledger, std::move(*range)});
  }
  return tasks;
}

void SessionSender::compare_definitions(Changes& changes) {
  for (auto& [ledger, version] : definitions_) {
    const KeyedTable& table = ledger->table();
    compare_all(*ledger, version ? table.changed_after(*version) : ledger->extent(), changes);
    if (table.has_versions()) version = table.latest_version();
  }
}

// Each round also compares a little of what is older, and so in time finds a row that came very late.
void SessionSender::sweep(Changes& changes) {
  if (const auto now = std::chrono::steady_clock::now();
      sweep_.empty() && now - swept_ > std::chrono::seconds(5)) {
    sweep_ = all_of_the_growing();
    swept_ = now;
  }
  work_on(sweep_, changes, changes.effort + sweep_effort);
}

void SessionSender::work_on(std::deque<Task>& tasks, Changes& changes, std::int64_t most_effort) {
  for (const std::int64_t most_bytes = changes.message_bytes + step_bytes;
       !tasks.empty() && changes.effort < most_effort && changes.message_bytes < most_bytes;) {
    if (auto& [ledger, range] = tasks.front(); !ledger->compare_start_of(range, changes)) tasks.pop_front();
  }
}

}  // namespace cs::remote
