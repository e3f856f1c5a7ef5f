// The threads' context switches and page faults. store/schedule.hpp has their form.
#include "store/cut.hpp"

namespace cs::store {
namespace {

// The start of the earliest stall that ends in the range.
Nanos first_stall_ns(const Cut& cut) {
  Nanos first_ns = cut.range.from;
  const auto reach = [&](const Schedule& schedule) {
    for_each_stall(schedule, [&](const Schedule::Entry& left, const Schedule::Entry& resumed) {
      if (cut.range.contains(resumed.time_ns)) first_ns = std::min(first_ns, left.time_ns);
    });
  };
  cut.session.for_each_schedule({cut.range.from, cut.range.from + 1}, std::nullopt, reach);
  for (const Thread& thread : cut.session.threads()) {
    if (const auto next = cut.session.schedule_near(thread.id, cut.range.from, Session::Order::oldest_first))
      reach(*next);
  }
  return first_ns;
}

void copy_schedules(Cut& cut, TimeRange part) {
  cut.session.for_each_schedule(part, std::nullopt, [&](const Schedule& schedule) {
    Schedule copy{cut.session.one_id_of(schedule.thread), schedule.preempted_name, schedule.blocked_name,
                  schedule.state};
    for (Schedule::Entry entry : schedule.entries) {
      if (entry.time_ns < part.from && !entry.is_fault()) copy.state = entry;
      if (!part.contains(entry.time_ns)) continue;
      entry.time_ns -= cut.origin_ns;
      copy.entries.push_back(entry);
    }
    // A state that began before the excerpt's own time starts cannot be stored, and so is unknown.
    copy.state.time_ns -= cut.origin_ns;
    if (copy.state.time_ns < 0) copy.state = {};
    cut.builder.add_schedule(copy);
  });
}

// The calls that began before the range need the switches from that time for their causes.
void copy_lead_in(Cut& cut, TimeRange lead_in) {
  constexpr std::int64_t most_bytes = 1 << 20;
  if (lead_in.empty()) return;
  if (cut.session.has_detail(lead_in) && cut.session.schedule_bytes_in(lead_in) <= most_bytes)
    return copy_schedules(cut, lead_in);
  cut.builder.add_gap({Gap::Kind::kernel_records, cut.shifted(lead_in)});
}

class ScheduleStream final : public StreamOf<ScheduleRow> {
  [[nodiscard]] const char* name() const override { return "schedules"; }
  [[nodiscard]] const char* schema() const override {
    return R"sql(
CREATE TABLE schedules (
  id INTEGER PRIMARY KEY, thread INTEGER NOT NULL, from_ns INTEGER NOT NULL, to_ns INTEGER NOT NULL,
  data BLOB NOT NULL);
CREATE INDEX schedules_by_time ON schedules (from_ns, to_ns);
CREATE INDEX schedules_by_thread ON schedules (thread, from_ns, to_ns);
)sql";
  }

  [[nodiscard]] std::optional<GrowingTable> growing_table() const override {
    return GrowingTable{"schedules"};
  }

  // Each row goes into the index by thread.
  [[nodiscard]] Weight weigh_rows(std::span<const ScheduleRow> rows) const override {
    return {.bytes = weigh_with(rows, &ScheduleRow::data).bytes, .scattered_pages = std::ssize(rows)};
  }

  void write_rows(std::span<const ScheduleRow> rows, const Commit& commit) const override {
    for (const ScheduleRow& row : rows)
      commit.database.run("INSERT INTO schedules VALUES (NULL, ?, ?, ?, ?)", row.thread, row.during.from,
                          row.during.to, row.data);
  }

  void lighten_rows(std::vector<ScheduleRow>& rows, const Thinned& /*wanted*/,
                    Dropped& dropped) const override {
    for (const ScheduleRow& row : std::exchange(rows, {}))
      dropped.since_ns = std::min(dropped.since_ns, row.during.from);
  }

  std::int64_t detail_bytes(Database& database, TimeRange range) const override {
    return database.integer(
        "SELECT total(length(data) + 80) FROM schedules WHERE from_ns >= ? AND from_ns < ? AND to_ns > ?",
        Bucket::at(range.from).range().from, range.to, range.from);
  }

  void drop_detail(Database& database, TimeRange range) const override {
    database.run("DELETE FROM schedules WHERE from_ns >= ?1 AND from_ns < ?2 AND to_ns <= ?2", range.from,
                 range.to);
  }

  Nanos next_detail_from(Database& database, Nanos time_ns) const override {
    return database.integer("SELECT coalesce(min(from_ns), ?) FROM schedules WHERE from_ns >= ?", end_of_time,
                            time_ns);
  }

  Cutter cutter(Cut& cut) const override {
    const auto first_call_ns = std::make_shared<Nanos>();
    return {.reach_back =
                [&cut, first_call_ns](Nanos origin_ns) {
                  return std::min(*first_call_ns = origin_ns, first_stall_ns(cut));
                },
            .start =
                [&cut, first_call_ns] {
                  copy_lead_in(cut, {*first_call_ns, cut.range.from});
                },
            .copy = [&cut](TimeRange part) { copy_schedules(cut, part); }};
  }
};

}  // namespace

const Stream& stream_for(RowType<ScheduleRow> /*type*/) {
  static const ScheduleStream stream;
  return stream;
}

void Session::for_each_schedule(TimeRange range, std::optional<ThreadId> thread,
                                const std::function<void(const Schedule&)>& visit) {
  const auto visit_rows = [&](Query row) {
    while (row.next()) {
      check_cancelled();
      visit(guard([&] { return decode_schedule(row.blob(0)); }));
    }
  };
  const Nanos bucket_ns = Bucket::at(range.from).range().from;
  if (!thread) {
    return visit_rows(database_->query(
        "SELECT data FROM schedules WHERE from_ns >= ? AND from_ns < ? AND to_ns > ? ORDER BY from_ns",
        bucket_ns, range.to, range.from));
  }
  for (const ThreadId id : watched_ids_of(*thread)) {
    visit_rows(database_->query(
        "SELECT data FROM schedules WHERE thread = ? AND from_ns >= ? AND from_ns < ? AND to_ns > ?"
        " ORDER BY from_ns",
        id, bucket_ns, range.to, range.from));
  }
}

std::optional<Schedule> Session::schedule_near(ThreadId thread, Nanos time_ns, Order order) {
  std::vector<ThreadId> ids = watched_ids_of(thread);
  if (order == Order::newest_first) std::ranges::reverse(ids);
  for (const ThreadId id : ids) {
    Query row = database_->query(
        order == Order::oldest_first
            ? "SELECT data FROM schedules WHERE thread = ? AND from_ns >= ? ORDER BY from_ns LIMIT 1"
            : "SELECT data FROM schedules WHERE thread = ? AND from_ns < ? ORDER BY from_ns DESC LIMIT 1",
        id, time_ns);
    if (row.next()) return guard([&] { return decode_schedule(row.blob(0)); });
  }
  return std::nullopt;
}

std::int64_t Session::schedule_bytes_in(TimeRange range) {
  // Fetching a row costs about as much as decoding 100 bytes.
  return database_->integer(
      "SELECT total(length(data) + 100) FROM schedules WHERE from_ns >= ? AND from_ns < ?",
      Bucket::at(range.from).range().from, range.to);
}

}  // namespace cs::store
