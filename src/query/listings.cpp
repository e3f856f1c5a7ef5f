#include "query/listings.hpp"

#include "base/text.hpp"

namespace cs::query {
namespace {

// Returns how many rows the page has.
std::int64_t place_page(std::int64_t all_rows, const PageWanted& wanted, ListingPage& page) {
  const std::int64_t rows = all_rows <= wanted.whole_up_to ? all_rows : std::min(wanted.rows, all_rows);
  page.all_rows = all_rows;
  page.first_row = std::clamp<std::int64_t>(wanted.first_row.value_or(all_rows), 0, all_rows - rows);
  return rows;
}

void add_call_rows(Session& session, std::span<const PlacedCall> calls, std::int64_t to_skip,
                   std::int64_t rows, ListingPage& page) {
  TagReader tags(session);
  for (std::int64_t row = to_skip; row < std::min(to_skip + rows, std::ssize(calls)); ++row) {
    const auto& [call, place] = calls[static_cast<std::size_t>(row)];
    page.table.add(call_row(session, page.calls.emplace_back(call), tags.of(place)));
  }
}

// The summaries say how many rows each bucket has, so only the buckets of the page are read.
template <typename Count, typename Read>
void read_page(Session& session, TimeRange range, const PageWanted& wanted, ListingPage& page, Count count,
               Read read) {
  for (const store::Thinned& part : session.thinned()) {
    if (!part.during.within(range).empty() && !session.has_detail(range))
      range.from = std::max(range.from, part.during.to);
  }
  const std::int64_t rows = place_page(count(range), wanted, page);

  const store::Cover cover = session.cover(range);
  std::vector<std::pair<TimeRange, int>> parts;  // with their levels; the next is at the end
  for (const store::Bucket bucket : cover.buckets) parts.emplace_back(bucket.range(), bucket.level);
  for (const TimeRange end : cover.ends) parts.emplace_back(end, 0);
  std::sort(parts.begin(), parts.end(),
            [](const auto& a, const auto& b) { return a.first.from > b.first.from; });
  for (std::int64_t to_skip = page.first_row; !parts.empty() && std::ssize(page.table.rows) < rows;) {
    const auto [part, level] = parts.back();
    parts.pop_back();
    if (const std::int64_t inside = count(part); inside <= to_skip) {
      to_skip -= inside;
    } else if (level == 0) {
      read(part, std::exchange(to_skip, 0), rows - std::ssize(page.table.rows));
    } else {
      for (int child = store::fan_out - 1; child >= 0; --child)
        parts.emplace_back(store::Bucket::at(part.from, level).child(child).range(), level - 1);
    }
  }
}

}  // namespace

std::vector<Column> call_columns() {
  return {{"name", Style::text, "Name"},
          {"start_ns", Style::time, "Start"},
          {"duration_ns", Style::duration, "Duration"},
          {"thread", Style::exact, "Thread"},
          {"depth", Style::exact, "Depth"},
          {"pid", Style::exact},
          {"thread_name", Style::text, "Thread name"},
          {"tags", Style::text, "Tags", true}};
}

Row call_row(const Session& session, const Call& call, const Tags& tags) {
  const Thread& thread = session.thread(call.thread);
  return {session.name(call.name).text,
          call.start_ns,
          call.duration_ns,
          thread.tid,
          std::int64_t{call.depth},
          thread.pid,
          cell_unless_empty(thread.name),
          json_cell(tags)};
}

std::vector<PlacedCall> calls_in_order(Session& session, std::optional<NameId> only, TimeRange range,
                                       const CallFilter& filter) {
  std::vector<PlacedCall> calls;
  for_each_call_where(session, range, filter, [&](const Call& call, CallPlace place) {
    if (call.name == only.value_or(call.name)) calls.push_back({call, place});
  });
  std::ranges::stable_sort(calls, {}, [](const PlacedCall& placed) { return placed.call.end_ns(); });
  return calls;
}

std::vector<Column> event_columns() {
  return {{"time_ns", Style::time},
          {"elapsed_ns", Style::microseconds, "Elapsed µs"},
          {"cost_ns", Style::microseconds, "Cost µs"},
          {"step_ns", Style::duration},
          {"type", Style::text, "Type"},
          {"thread", Style::exact},
          {"text", Style::text, "Text"},
          {"pid", Style::exact},
          {"thread_name", Style::text}};
}

Row event_row(const Session& session, Event event) {
  const Nanos elapsed_ns = event.time_ns - session.progress().first_event_ns;
  const Thread& thread = session.thread(event.thread);
  return {event.time_ns,
          elapsed_ns,
          event.first ? Cell(elapsed_ns) : cell(event.cost_ns),
          cell(event.step_ns),
          session.name(event.type).text,
          thread.tid,
          std::move(event.text),
          thread.pid,
          cell_unless_empty(thread.name)};
}

ListingPage page_of_calls(Session& session, NameId scope, TimeRange range, const PageWanted& wanted) {
  ListingPage page{Table(call_columns())};
  read_page(
      session, range, wanted, page,
      [&](TimeRange part) { return durations_in(session, Series::of(Measure::calls, scope), part).count; },
      [&](TimeRange part, std::int64_t to_skip, std::int64_t rows) {
        add_call_rows(session, calls_in_order(session, scope, part), to_skip, rows, page);
      });
  return page;
}

ListingPage page_of_calls_where(Session& session, NameId scope, TimeRange range, const CallFilter& filter,
                                const PageWanted& wanted) {
  ListingPage page{Table(call_columns())};
  const std::vector<PlacedCall> calls = calls_in_order(session, scope, range, filter);
  const std::int64_t rows = place_page(std::ssize(calls), wanted, page);
  add_call_rows(session, calls, page.first_row, rows, page);
  return page;
}

ListingPage page_of_events(Session& session, TimeRange range, const PageWanted& wanted) {
  ListingPage page{Table(event_columns())};
  read_page(
      session, range, wanted, page,
      [&](TimeRange part) {
        std::int64_t count = 0;
        for (const auto& [type, stats] : event_type_stats(session, part)) count += stats.count();
        return count;
      },
      [&](TimeRange part, std::int64_t to_skip, std::int64_t rows) {
        session.for_each_event(part, Session::Order::oldest_first, [&](Event& event) {
          if (to_skip-- > 0) return true;
          page.table.add(event_row(session, std::move(event)));
          return --rows > 0;
        });
      });
  return page;
}

Table newest_events(Session& session, TimeRange range, std::string_view filter, std::size_t limit) {
  constexpr std::int64_t rows_in_a_snapshot = 50'000;
  Table table(event_columns());
  while (!range.empty() && table.rows.size() < limit) {
    const Session::Snapshot snapshot(session);
    const TimeRange part = std::exchange(range, {0, 0});
    std::int64_t rows = 0;
    Nanos previous_ns = end_of_time;
    session.for_each_event(part, Session::Order::newest_first, [&](Event& event) {
      if (++rows > rows_in_a_snapshot && event.time_ns != previous_ns) {
        range = {part.from, previous_ns};
        return false;
      }
      previous_ns = event.time_ns;
      if (contains_ignoring_case(event.text, filter) ||
          contains_ignoring_case(session.name(event.type).text, filter))
        table.add(event_row(session, std::move(event)));
      return table.rows.size() < limit;
    });
  }
  std::reverse(table.rows.begin(), table.rows.end());
  return table;
}

}  // namespace cs::query
