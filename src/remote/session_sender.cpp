#include "remote/session_sender.hpp"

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

void move_into(std::vector<Message>& all, std::vector<Message>& more) {
  std::ranges::move(more, std::back_inserter(all));
  more.clear();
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
  std::map<std::string_view, store::GrowingTable> growing;
  for (const store::Stream* stream : store::all_streams()) {
    if (const auto table = stream->growing_table()) growing[table->name] = *table;
  }
  for (Ledger& ledger : ledgers_) {
    const std::string& name = ledger.table().name();
    if (growing.contains(name)) {
      growing_.push_back({&ledger, growing[name]});
    } else if (ledger.table().has_versions() || name == "streams") {
      definitions_.push_back({&ledger});
    } else {
      (name == "thinned" || name == "kept" ? thinning_ : state_).push_back(&ledger);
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
  // A new copy has a row of progress, and nothing else.
  if (name != "progress") is_new_copy_ = false;
  while (!reader.empty()) ledger->add_holding(read_segment(reader, ledger->table().key_size()));
}

std::vector<Message> SessionSender::next_step() {
  const store::Session::Snapshot snapshot(session_);
  if (is_done_ || (!round_ && progress_ == session_.progress())) return {};
  std::vector<Message> messages;
  send_definitions(messages);
  Round round = round_ ? std::move(*round_) : start_round();
  Changes changes;
  work_on(round.tasks, changes, step_effort);
  move_into(messages, changes.additions);
  move_into(for_the_end_.corrections, changes.corrections);

  if (round.tasks.empty() && is_overtaken_by_thinning()) round = start_round();
  const bool ends_round = round.tasks.empty();
  is_done_ = ends_round && round.is_last;
  if (ends_round) end_round(messages);
  round_ = ends_round ? std::nullopt : std::optional(std::move(round));
  messages.push_back(
      StepEnd{ends_round, is_done_, session_.progress().end_ns, session_.size_bytes()}.message());
  return messages;
}

void SessionSender::send_definitions(std::vector<Message>& messages) {
  Changes changes;
  for (auto& [ledger, version] : definitions_) {
    const KeyedTable& table = ledger->table();
    compare_all(*ledger, version ? table.changed_after(*version) : ledger->extent(), changes);
    if (table.has_versions()) version = table.latest_version();
    ledger->note_that_corrections_are_sent();
  }
  // A copy must say what it is of from its first step on, or no later pull could take it up.
  for (Ledger* ledger : state_) {
    if (is_new_copy_ && ledger->table().name() == "info") compare_all(*ledger, ledger->extent(), changes);
  }
  is_new_copy_ = false;
  move_into(messages, changes.additions);
  move_into(messages, changes.corrections);
}

SessionSender::Round SessionSender::start_round() {
  Round round{.is_last = !follows_ || session_.progress().state != store::SessionState::recording};
  const bool compares_all = !progress_ || round.is_last;
  const std::int64_t total = total_of_thinning(database_);
  const bool has_thinned = std::exchange(thinning_total_, total) != total;
  has_unswept_thinning_ |= has_thinned;

  for (Ledger* ledger : state_) compare_all(*ledger, ledger->extent(), for_the_end_);
  for (Growing& growing : growing_) {
    std::deque<Task> tasks = new_parts_of(growing);
    if (compares_all || (has_thinned && growing.how.is_joined)) tasks = all_of(*growing.ledger);
    for (Task& task : tasks) {
      if (growing.how.is_joined) {
        compare_all(*task.ledger, task.range, for_the_end_);
      } else {
        round.tasks.push_back(std::move(task));
      }
    }
  }
  progress_ = session_.progress();
  return round;
}

std::deque<SessionSender::Task> SessionSender::new_parts_of(Growing& growing) {
  const KeyedTable& table = growing.ledger->table();
  if (growing.how.keys_since == nullptr) {
    const std::optional<KeyRange> extent = table.extent();
    const std::optional<Segment> before = std::exchange(
        growing.last_row, extent ? std::optional(table.read({extent->last, extent->last})) : std::nullopt);
    // Once the last row has been dropped, its id and lower ones may be used again.
    if (!extent || !before || table.read({before->last, before->last}).hash != before->hash)
      return all_of(*growing.ledger);
    if (before->last == extent->last) return {};
    return {{growing.ledger, {before->last, extent->last}}};
  }
  const Nanos since_ns = std::max<Nanos>(progress_.value_or(store::Progress()).end_ns - usual_lateness_ns, 0);
  const std::size_t size = table.key_size();
  std::deque<Task> tasks;
  for (store::Query ends = database_.query(growing.how.keys_since, since_ns); ends.next();)
    tasks.push_back(
        {growing.ledger, {values_of(ends, 0, size), values_of(ends, static_cast<int>(size), size)}});
  return tasks;
}

std::deque<SessionSender::Task> SessionSender::all_of(Ledger& ledger) {
  if (std::optional<KeyRange> range = ledger.extent()) return {{&ledger, std::move(*range)}};
  return {};
}

// The round's last calls, or its summaries, may have given way to summaries that only a later round has.
bool SessionSender::is_overtaken_by_thinning() {
  return thinning_total_ != total_of_thinning(database_) &&
         database_.integer("SELECT max(to_ns) FROM thinned") >
             progress_.value_or(store::Progress()).sealed_ns;
}

void SessionSender::end_round(std::vector<Message>& messages) {
  if (!is_done_) sweep();
  for (Ledger* ledger : thinning_) compare_all(*ledger, ledger->extent(), for_the_end_);
  move_into(messages, for_the_end_.additions);
  move_into(messages, for_the_end_.corrections);
  for (Ledger& ledger : ledgers_) ledger.note_that_corrections_are_sent();
}

// Each round also compares some of the older rows. That finds those that came very late, and those that
// --max-size has dropped. Until then the copy merely has more than it says.
void SessionSender::sweep() {
  const auto now = std::chrono::steady_clock::now();
  if (sweep_.empty()) is_sweep_urgent_ = false;
  if (has_unswept_thinning_ ? !is_sweep_urgent_ : sweep_.empty() && now - swept_ > std::chrono::seconds(5)) {
    sweep_.clear();
    for (const Growing& growing : growing_) {
      if (growing.how.is_joined) continue;
      std::deque<Task> all = all_of(*growing.ledger);
      std::ranges::move(all, std::back_inserter(sweep_));
    }
    swept_ = now;
    is_sweep_urgent_ = std::exchange(has_unswept_thinning_, false);
  }
  work_on(sweep_, for_the_end_, is_sweep_urgent_ ? 2 * step_effort : sweep_effort);
}

void SessionSender::work_on(std::deque<Task>& tasks, Changes& changes, std::int64_t most_effort) {
  changes.effort = changes.added_bytes = 0;
  while (!tasks.empty() && changes.effort < most_effort && changes.added_bytes < step_bytes) {
    if (auto& [ledger, range] = tasks.front(); !ledger->compare_start_of(range, changes)) tasks.pop_front();
  }
}

}  // namespace cs::remote
