#include "core/table_feed.hpp"

#include "query/formulas.hpp"

#include <unordered_map>

namespace cs::ui {
namespace {

using query::Subject;

TableData read_listing(store::Session& session, const TableRequest& request, TimeRange range,
                       const std::optional<Subject>& scope) {
  TableData data;
  if (request.table == TableId::events && !request.text_filter.empty()) {
    const auto limit = static_cast<std::size_t>(request.page.whole_up_to);
    data.page.table = query::newest_events(session, range, request.text_filter, limit);
    if (data.page.table.rows.size() == limit)
      data.notices.push_back(
          fmt::format("these are the newest {} that match; an export has them all", limit));
    return data;
  }
  const store::Session::Snapshot snapshot(session);
  if (query::is_thinned(session, range)) data.notices.emplace_back("--max-size has dropped the older ones");
  if (request.table == TableId::events) {
    data.page = query::page_of_events(session, range, request.page);
    return data;
  }
  if (!scope) return {{Table(query::call_columns())}};
  if (query::folded_in(session, scope->name_id(), range) > 0)
    data.notices.emplace_back("folded calls are not listed");
  data.page = query::page_of_calls(session, scope->name_id(), range, request.page);
  return data;
}

TableData read_report(store::Session& session, const TableRequest& request, TimeRange range) {
  constexpr std::int64_t most_calls = 20'000'000;
  TableData data;
  data.notices = query::answer(session, name_of(request.table),
                               {.range = request.table == TableId::bookmarks ? TimeRange() : range,
                                .threads = request.threads,
                                .most_calls = most_calls},
                               data.page.table);
  return data;
}

// Within a kind, a subject's name is its key in the report's tables.
std::unordered_map<std::string, Subject> subjects_by_name(store::Session& session, Subject::Kind kind) {
  const store::Session::Snapshot snapshot(session);
  std::unordered_map<std::string, Subject> subjects;
  for (const Name& name : session.names()) {
    if (query::subject_kind_of(name.kind) == kind) subjects.try_emplace(name.text, Subject::of(name));
  }
  if (kind != Subject::Kind::counter) return subjects;
  const query::Formulas formulas(session);
  for (const std::vector<Counter>* group : {&session.counters(), &formulas.counters()}) {
    for (const Counter& counter : *group) {
      if (counter.is_listed()) subjects.try_emplace(counter.name, Subject::of(counter));
    }
  }
  return subjects;
}

std::vector<RowTarget> targets_of(store::Session& session, TableId id, const query::ListingPage& page) {
  const std::optional<Subject::Kind> kind = subjects_in(id);
  const auto subjects = kind ? subjects_by_name(session, *kind) : std::unordered_map<std::string, Subject>();
  std::vector<RowTarget> targets(page.table.rows.size());
  for (std::size_t row = 0; row < targets.size(); ++row) {
    if (kind) {
      if (const auto found = subjects.find(plain_text(page.table.rows[row].front())); found != subjects.end())
        targets[row] = found->second;
    } else if (row < page.calls.size()) {
      const Call& call = page.calls[row];
      targets[row] = query::WorstCall{call.name, {call.duration_ns, call.end_ns(), call.thread}};
    } else if (const auto* time_ns = std::get_if<Nanos>(&page.table.at(row, "time_ns"))) {
      targets[row] = *time_ns;
    }
  }
  return targets;
}

}  // namespace

TableFeed::TableFeed(SessionReaders& readers, const TimeWindow& window, const SubjectChoice& subjects)
    : readers_(readers), window_(window), subjects_(subjects) {
  connect(&subjects, &SubjectChoice::timed_subject_changed, this, [this] {
    if (request_ && request_->table == TableId::calls) refresh(Worker::Earlier::cancel);
  });
}

void TableFeed::watch(std::optional<TableRequest> request) {
  // While a listing scrolls, a page that is a little behind is better than none.
  const bool scrolls = request && request_ && request->table == request_->table &&
                       request->page.first_row != request_->page.first_row;
  request_ = std::move(request);
  refresh(scrolls ? Worker::Earlier::let_finish : Worker::Earlier::cancel);
}

void TableFeed::refresh(Worker::Earlier earlier) {
  if (!request_) return readers_.figures.cancel(Topic::table);
  readers_.figures.ask_without_snapshot(
      Topic::table, earlier,
      [request = *request_, range = window_.figures(), scope = subjects_.scope()](SessionReader& reader) {
        TableData data = is_listing(request.table) ? read_listing(reader.session, request, range, scope)
                                                   : read_report(reader.session, request, range);
        data.targets = targets_of(reader.session, request.table, data.page);
        return data;
      },
      [this, table = request_->table](const TableData& data) { Q_EMIT changed(table, data); });
}

}  // namespace cs::ui
