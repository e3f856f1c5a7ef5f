// Stack samples, waits that have ended, and open waits. store/stack_codec.hpp has their form.
//
// The first two have tables of the same shape. A row's `reach` says roughly how long before its end it
// begins, so the rows that overlap a range are in one short run of the index for each reach.
#include "store/streams/stacks.hpp"

#include "store/cut.hpp"
#include "store/edits.hpp"

namespace cs::store {
namespace {

constexpr int reach_count = 9;
constexpr Nanos length_of_reach(int reach) { return Nanos{1} << (29 + 4 * reach); }
static_assert(length_of_reach(reach_count - 1) > end_of_time);

// Statements are compiled once for each address, so their text lives as long as the program.
struct StackTable {
  StackTable(const char* stream_name, std::string_view table, const char* what_is_lost)
      : stream(stream_name), name(table), loss_detail(what_is_lost) {
    const auto sql = [table](std::string_view text) { return fmt::format(fmt::runtime(text), table); };
    schema = sql(R"sql(
CREATE TABLE {0} (
  id INTEGER PRIMARY KEY, reach INTEGER NOT NULL, to_ns INTEGER NOT NULL, earliest_ns INTEGER NOT NULL,
  needed_ns INTEGER NOT NULL, threads INTEGER NOT NULL, count INTEGER NOT NULL, data BLOB NOT NULL);
CREATE INDEX {0}_by_time ON {0} (reach, to_ns, earliest_ns, threads);
)sql");
    insert = sql("INSERT INTO {} VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)");
    any = sql("SELECT EXISTS (SELECT * FROM {})");
    overlapping =
        sql("SELECT id FROM {} WHERE reach = ? AND to_ns > ? AND to_ns <= ? AND earliest_ns < ?"
            " AND threads & ?");
    data = sql("SELECT data FROM {} WHERE id = ?");
    bytes =
        sql("SELECT total(length(data) + 80) FROM {} WHERE reach = ? AND to_ns > ? AND to_ns <= ?"
            " AND needed_ns < ?");
    const std::string within = " WHERE reach = ?1 AND to_ns > ?2 AND to_ns <= ?3 AND needed_ns >= ?2";
    count_within = sql("SELECT total(count) FROM {}" + within);
    drop_within = sql("DELETE FROM {}" + within);
    next_end = sql("SELECT min(to_ns) FROM {} WHERE reach = ? AND to_ns > ?");
    last_end = sql("SELECT max(to_ns) FROM {} WHERE reach = ? AND to_ns <= ?");
  }

  [[nodiscard]] Loss loss(std::int64_t count) const {
    return {fmt::format("thinned-{}", stream), count, loss_detail};
  }
  bool has_rows(Session& session) const {
    return session.has_stream(stream) &&
           session.read([&](Database& database) { return database.integer(any.c_str()) != 0; });
  }

  const char* stream;
  std::string_view name;
  const char* loss_detail;
  std::string schema, insert, any, overlapping, data, bytes, count_within, drop_within, next_end, last_end;
};

// What differs between the two.
template <typename Record>
struct StackRecords;

template <>
struct StackRecords<StackSample> {
  static const StackTable& table() {
    static const StackTable table(
        "stack-samples", "stack_samples",
        "stack samples that --max-size dropped; the worst calls keep theirs as far as they fit");
    return table;
  }
  static constexpr auto decode = decode_stack_samples;

  // Those that end in `part`. What lies before `from_ns` is left out.
  static void copy(Cut& cut, TimeRange part, Nanos from_ns) {
    for (StackSample& sample : StackReader(cut.session).samples_ending_in(part)) {
      sample.weight_ns = std::min(sample.weight_ns, sample.time_ns - from_ns);
      sample.time_ns -= cut.origin_ns;
      cut.builder.add_stack_sample(std::move(sample));
    }
  }
  static void finish(Cut& /*cut*/, Nanos /*from_ns*/) {}
};

// A wait that outlasts the excerpt is open in it.
void copy_wait(Cut& cut, Wait wait, Nanos from_ns) {
  const TimeRange whole = wait.during;
  const TimeRange kept = whole.within({from_ns, cut.range.to - 1});
  if (kept.to < kept.from) return;
  if (kept != whole) {
    wait.awake_ns =
        static_cast<Nanos>(static_cast<Number>(wait.awake_ns) * static_cast<Number>(kept.length()) /
                           static_cast<Number>(whole.length()));
  }
  if (kept.to < whole.to) {
    wait.open = true;
    wait.queued_ns.reset();
  }
  wait.during = cut.shifted(kept);
  if (wait.holder) {
    const TimeRange held = wait.holder->during.within(kept);
    wait.holder =
        held.to < held.from ? std::nullopt : std::optional(Holder{wait.holder->thread, cut.shifted(held)});
  }
  cut.builder.add_wait(std::move(wait));
}

template <>
struct StackRecords<Wait> {
  static const StackTable& table() {
    static const StackTable table(
        "waits", "waits", "waits that --max-size dropped; the worst calls keep theirs as far as they fit");
    return table;
  }
  static constexpr auto decode = decode_waits;

  static void copy(Cut& cut, TimeRange part, Nanos from_ns) {
    for (Wait& wait : StackReader(cut.session).waits_ending_in(part))
      copy_wait(cut, std::move(wait), from_ns);
  }
  static void finish(Cut& cut, Nanos from_ns) {
    for (Wait& wait : StackReader(cut.session).waits({cut.range.to - 1, cut.range.to})) {
      if (wait.open || wait.during.to >= cut.range.to) copy_wait(cut, std::move(wait), from_ns);
    }
  }
};

template <typename Row, typename Record>
class StackStream final : public StreamOf<Row> {
  using Records = StackRecords<Record>;
  const StackTable& table_ = Records::table();

  [[nodiscard]] const char* name() const override { return table_.stream; }
  [[nodiscard]] const char* schema() const override { return table_.schema.c_str(); }

  [[nodiscard]] std::optional<GrowingTable> growing_table() const override {
    return GrowingTable{table_.name};
  }

  [[nodiscard]] Weight weigh_rows(std::span<const Row> rows) const override {
    Weight weight{static_cast<std::int64_t>(rows.size_bytes())};
    for (const Row& row : rows) weight.bytes += std::ssize(row.data);
    return weight;
  }

  void write_rows(std::span<const Row> rows, const Commit& commit) const override {
    for (const Row& row : rows) {
      int reach = 0;
      while (length_of_reach(reach) < row.to_ns - row.earliest_ns) ++reach;
      commit.database.run(table_.insert.c_str(), reach, row.to_ns, row.earliest_ns, row.needed_ns,
                          row.threads, row.count, row.data);
    }
  }

  void lighten_rows(std::vector<Row>& rows, const Thinned& /*wanted*/, Dropped& dropped) const override {
    std::int64_t count = 0;
    for (const Row& row : std::exchange(rows, {})) {
      dropped.since_ns = std::min(dropped.since_ns, row.to_ns - 1);
      count += row.count;
    }
    if (count > 0) dropped.losses.push_back(table_.loss(count));
  }

  std::int64_t detail_bytes(Database& database, TimeRange range) const override {
    std::int64_t bytes = 0;
    for (int reach = 0; reach < reach_count; ++reach) {
      bytes += std::clamp<std::int64_t>(database.integer(table_.bytes.c_str(), reach, range.from,
                                                         range.to + length_of_reach(reach), range.to),
                                        0, end_of_time);
    }
    return bytes;
  }

  void drop_detail(Database& database, TimeRange range) const override {
    for (int reach = 0; reach < reach_count; ++reach) {
      add_loss(database,
               table_.loss(database.integer(table_.count_within.c_str(), reach, range.from, range.to)));
      database.run(table_.drop_within.c_str(), reach, range.from, range.to);
    }
  }

  Nanos next_detail_from(Database& database, Nanos time_ns) const override {
    Nanos next_ns = end_of_time;
    for (int reach = 0; reach < reach_count; ++reach) {
      if (const Nanos to_ns = database.integer(table_.next_end.c_str(), reach, time_ns); to_ns > 0)
        next_ns = std::min(next_ns, Bucket::at(to_ns - 1).range().from);
    }
    return next_ns;
  }

  // The calls that began before the range need their stacks from that time, of which the latest are kept.
  Nanos lead_in_from(Cut& cut, Nanos from_ns) const {
    constexpr std::int64_t most_bytes = 1 << 20;
    const auto too_large = [&](Database& database) {
      return detail_bytes(database, {from_ns, cut.range.from}) > most_bytes;
    };
    while (from_ns < cut.range.from && cut.session.read(too_large))
      from_ns += (cut.range.from - from_ns + 1) / 2;
    return from_ns;
  }

  Cutter cutter(Cut& cut) const override {
    const auto from_ns = std::make_shared<Nanos>();
    return {.reach_back = [from_ns](Nanos origin_ns) { return *from_ns = origin_ns; },
            .start =
                [this, &cut, from_ns] {
                  *from_ns = lead_in_from(cut, *from_ns);
                  Records::copy(cut, {*from_ns, cut.range.from}, *from_ns);
                },
            .copy = [&cut, from_ns](TimeRange part) { Records::copy(cut, part, *from_ns); },
            .finish = [&cut, from_ns] { Records::finish(cut, *from_ns); }};
  }
};

class OpenWaitStream final : public StreamOf<OpenWaitRow> {
  [[nodiscard]] const char* name() const override { return "open-waits"; }
  [[nodiscard]] const char* schema() const override {
    return R"sql(
CREATE TABLE open_waits (
  thread INTEGER PRIMARY KEY, from_ns INTEGER NOT NULL, has_holder INTEGER NOT NULL, data BLOB NOT NULL);
)sql";
  }

  [[nodiscard]] Weight weigh_rows(std::span<const OpenWaitRow> rows) const override {
    return {.bytes = weigh_with(rows, &OpenWaitRow::data).bytes, .scattered_pages = std::ssize(rows)};
  }

  void write_rows(std::span<const OpenWaitRow> rows, const Commit& commit) const override {
    for (const OpenWaitRow& row : rows) {
      if (row.data.empty()) {
        commit.database.run("DELETE FROM open_waits WHERE thread = ?", row.thread);
      } else {
        commit.database.run("REPLACE INTO open_waits VALUES (?, ?, ?, ?)", row.thread, row.from_ns,
                            row.has_holder, row.data);
      }
    }
  }

  void append_rows(std::vector<OpenWaitRow>& rows, std::vector<OpenWaitRow>& later) const override {
    const bool may_repeat = !rows.empty() && !later.empty();
    StreamOf::append_rows(rows, later);
    if (!may_repeat) return;
    join_by(
        rows, [](const OpenWaitRow& row) { return row.thread; },
        [](OpenWaitRow& row, OpenWaitRow& newer) { row = std::move(newer); });
  }

  // The stream of waits copies them, along with those that outlast the excerpt.
  Cutter cutter(Cut& /*cut*/) const override { return {}; }
};

void check_threads_of(const Session& session, const StackSample& sample) {
  static_cast<void>(session.thread(sample.thread));
}

void check_threads_of(const Session& session, const Wait& wait) {
  static_cast<void>(session.thread(wait.thread));
  if (wait.holder) static_cast<void>(session.thread(wait.holder->thread));
}

}  // namespace

const Stream& stream_for(RowType<StackSampleRow> /*type*/) {
  static const StackStream<StackSampleRow, StackSample> stream;
  return stream;
}

const Stream& stream_for(RowType<WaitRow> /*type*/) {
  static const StackStream<WaitRow, Wait> stream;
  return stream;
}

const Stream& stream_for(RowType<OpenWaitRow> /*type*/) {
  static const OpenWaitStream stream;
  return stream;
}

StackReader::StackReader(Session& session)
    : session_(session),
      has_samples_(StackRecords<StackSample>::table().has_rows(session)),
      has_ended_waits_(StackRecords<Wait>::table().has_rows(session)),
      has_open_waits_(session.has_stream(stream_of<OpenWaitRow>().name()) &&
                      session.read([](Database& database) {
                        return database.integer("SELECT EXISTS (SELECT * FROM open_waits)") != 0;
                      })) {}

template <typename Record>
std::vector<Record> StackReader::read(Decoded<Record>& decoded, TimeRange range,
                                      std::optional<ThreadId> thread, Match match) {
  constexpr std::size_t most_kept_records = 50'000;
  const StackTable& table = StackRecords<Record>::table();
  range = range.within({});
  std::vector<std::int64_t> ids;
  session_.read([&](Database& database) {
    for (int reach = 0; reach < reach_count && !range.empty(); ++reach) {
      const Nanos latest_ns =
          match == Match::ending ? Bucket::at(range.to - 1).range().to : range.to + length_of_reach(reach);
      for (Query row = database.query(table.overlapping.c_str(), reach, range.from, latest_ns, range.to,
                                      thread ? thread_bit(*thread) : -1);
           row.next();)
        ids.push_back(row.integer(0));
    }
  });
  std::vector<Record> found;
  for (const std::int64_t id : ids) {
    if (!decoded.rows.contains(id)) {
      if (decoded.records > most_kept_records) decoded = {};
      std::vector<Record> records = session_.read([&](Database& database) {
        Query row = database.query(table.data.c_str(), id);
        return row.next() ? StackRecords<Record>::decode(row.blob(0), pool_) : std::vector<Record>();
      });
      for (const Record& record : records) check_threads_of(session_, record);
      decoded.records += records.size();
      decoded.rows[id] = std::move(records);
    }
    for (const Record& record : decoded.rows[id]) {
      const TimeRange extent = extent_of(record);
      if (record.thread == thread.value_or(record.thread) && extent.to >= range.from &&
          (match == Match::ending ? extent.to : extent.from) < range.to)
        found.push_back(record);
    }
  }
  return found;
}

std::vector<StackSample> StackReader::samples(TimeRange range, std::optional<ThreadId> thread) {
  return has_samples_ ? read(samples_, range, thread, Match::overlapping) : std::vector<StackSample>();
}

std::vector<StackSample> StackReader::samples_ending_in(TimeRange range) {
  return has_samples_ ? read(samples_, range, std::nullopt, Match::ending) : std::vector<StackSample>();
}

std::vector<Wait> StackReader::waits_ending_in(TimeRange range) {
  return has_ended_waits_ ? read(waits_, range, std::nullopt, Match::ending) : std::vector<Wait>();
}

std::vector<Wait> StackReader::open_waits_in(Query rows) {
  std::vector<Wait> waits;
  while (rows.next()) {
    std::vector<Wait> decoded = decode_waits(rows.blob(0), pool_);
    if (decoded.size() != 1) throw Malformed("an open wait is missing");
    Wait& wait = waits.emplace_back(std::move(decoded.front()));
    check_threads_of(session_, wait);
    const Nanos end_ns = std::max(wait.during.to, session_.progress().end_ns);
    if (wait.holder && wait.holder->during.to == wait.during.to) wait.holder->during.to = end_ns;
    wait.during.to = end_ns;
  }
  return waits;
}

std::vector<Wait> StackReader::open_waits(std::optional<ThreadId> thread) {
  return session_.read([&](Database& database) {
    if (thread) return open_waits_in(database.query("SELECT data FROM open_waits WHERE thread = ?", *thread));
    if (!all_open_waits_) all_open_waits_ = open_waits_in(database.query("SELECT data FROM open_waits"));
    return *all_open_waits_;
  });
}

std::vector<Wait> StackReader::open_waits_with_holders() {
  if (!has_open_waits_) return {};
  return session_.read([&](Database& database) {
    return open_waits_in(database.query("SELECT data FROM open_waits WHERE has_holder"));
  });
}

std::vector<Wait> StackReader::waits(TimeRange range, std::optional<ThreadId> thread) {
  std::vector<Wait> waits =
      has_ended_waits_ ? read(waits_, range, thread, Match::overlapping) : std::vector<Wait>();
  if (!has_open_waits_ || range.empty()) return waits;
  for (Wait& wait : open_waits(thread)) {
    if (wait.during.to >= range.from && wait.during.from < range.to) waits.push_back(std::move(wait));
  }
  return waits;
}

Nanos StackReader::last_end_before(Nanos time_ns) {
  Nanos last_ns = 0;
  for (const auto& [table, any] : {std::pair{&StackRecords<StackSample>::table(), has_samples_},
                                   std::pair{&StackRecords<Wait>::table(), has_ended_waits_}}) {
    for (int reach = 0; any && reach < reach_count; ++reach) {
      last_ns = std::max(last_ns, session_.read([&, sql = table->last_end.c_str()](Database& database) {
        return database.integer(sql, reach, Bucket::at(time_ns - 1).range().to);
      }));
    }
  }
  return std::min(last_ns, time_ns);
}

}  // namespace cs::store
