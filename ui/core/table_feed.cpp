#include "core/table_feed.hpp"

#include "base/units.hpp"
#include "query/formulas.hpp"
#include "query/stack_tables.hpp"
#include "query/tag_table.hpp"
#include "query/tail_places.hpp"

#include <unordered_map>

namespace cs::ui {
namespace {

using query::Subject;

// All that a table depends on.
struct TableQuestion {
  TableRequest request;
  TimeRange range;
  std::optional<Subject> scope;
  std::vector<TagCondition> tags;
  std::int64_t most_calls = 0;  // to decode
};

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

TableData read_filtered_calls(store::Session& session, query::TagCache& cache, const TableRequest& request,
                              TimeRange range, NameId scope, const std::vector<TagCondition>& tags) {
  const store::Session::Snapshot snapshot(session);
  const query::DecodablePart part = query::decodable_part(session, scope, range);
  // Like the listing of all calls, this starts after what --max-size has thinned.
  const std::vector<TimeRange> whole = query::unthinned_parts(session, part.range);
  if (whole.empty()) return {{Table(query::call_columns())}, part.notices};
  return {cache.page_of_calls(session, scope, whole.back(), {{}, tags}, request.page), part.notices};
}

// The suspects come first, so that they are in sight among hundreds of values.
TableData read_tags(store::Session& session, query::TagCache& cache, const TableQuestion& question) {
  const store::Session::Snapshot snapshot(session);
  TableData data{{query::tags_table(session, {})}};
  if (!question.scope || !store::tag_keys(session).contains(question.scope->name_id())) return data;
  const NameId scope = question.scope->name_id();
  std::optional<query::TagEstimate> estimate = query::estimate_tags(session, question.range, scope);
  const query::DecodablePart part = query::decodable_part(
      session, scope, question.range, estimate ? std::nullopt : std::optional(question.most_calls));
  data.notices = part.notices;
  data.is_cut_short = part.range != question.range;
  if (estimate) std::ranges::move(estimate->notices, std::back_inserter(data.notices));
  query::TagAnalysis analysis = estimate ? estimate->analysis : cache.analysis(session, scope, part.range);
  for (auto& [id, its_tags] : analysis.scopes) {
    std::stable_partition(its_tags.groups.begin(), its_tags.groups.end(),
                          std::mem_fn(&query::TagGroup::is_suspect));
    for (const query::TagGroup& group : its_tags.groups)
      data.targets.push_back(group.condition ? RowTarget(*group.condition) : RowTarget());
  }
  data.page.table = query::tags_table(session, analysis);
  return data;
}

TableData read_places(store::Session& session, TimeRange range, const std::optional<Subject>& subject) {
  const store::Session::Snapshot snapshot(session);
  TableData data{{Table(query::place_columns())}};
  if (!subject || (subject->kind != Subject::Kind::scope && !subject->is_of_turns())) return data;
  query::Explainer explainer(session);
  const query::TailPlaces all =
      query::places_of_tail(session, explainer, subject->name_id(), query::widen(session, range), 5'000'000);
  for (const query::TailPlace& place : all.places) {
    data.page.table.add(query::place_row(session, all, place));
    data.targets.emplace_back(place.worst);
  }
  data.notices = all.notices(subject->name);
  return data;
}

TableData read_report(store::Session& session, const TableQuestion& question) {
  const TableId table = question.request.table;
  const query::Question asked{.range = table == TableId::bookmarks ? TimeRange() : question.range,
                              .threads = question.request.threads,
                              .most_calls = question.most_calls,
                              .tags = question.tags};
  const store::Session::Snapshot snapshot(session);
  TableData data{.is_cut_short = query::has_too_many_calls(session, name_of(table), asked)};
  data.notices = query::answer(session, name_of(table), asked, data.page.table);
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

TableData read_table(store::Session& session, query::TagCache& cache, const TableQuestion& question) {
  const auto& [request, range, scope, tags, most_calls] = question;
  if (request.table == TableId::places) return read_places(session, range, scope);
  if (request.table == TableId::tags) return read_tags(session, cache, question);
  TableData data = !is_listing(request.table) ? read_report(session, question)
                   : scope && !tags.empty()
                       ? read_filtered_calls(session, cache, request, range, scope->name_id(), tags)
                       : read_listing(session, request, range, scope);
  data.targets = targets_of(session, request.table, data.page);
  return data;
}

LongRead::Read whole_table(TableQuestion question, std::function<void(const TableData&)> use) {
  question.most_calls = std::numeric_limits<std::int64_t>::max();
  return [question = std::move(question), use = std::move(use)](store::Session& session) -> Worker::Delivery {
    query::TagCache cache;
    return [use, data = read_table(session, cache, question)] { use(data); };
  };
}

// The table of functions has a column each for the file and the line, and that of waits has one for both.
Frame frame_in_row(const Table& table, std::size_t row) {
  const auto text = [&](std::string_view column) { return plain_text(table.at(row, column)); };
  Frame frame{text("function"), text("module"), text("file")};
  std::optional<double> line = number_in(table.at(row, "line"));
  if (const std::string location = text("location"); !location.empty()) {
    frame.file = location.substr(0, location.rfind(':'));
    line = parse_number(location.substr(location.rfind(':') + 1));
  }
  frame.line = static_cast<std::uint32_t>(line.value_or(0));
  frame.named = frame.function.find("+0x") == std::string::npos;
  return frame;
}

TableData read_of_profile(store::Session& session, TableId id, const query::ProfileQuestion& question) {
  TableData data;
  data.notices = (id == TableId::waits ? query::waits_table : query::functions_table)(session, question,
                                                                                      data.page.table);
  for (std::size_t row = 0; row < data.page.table.rows.size(); ++row) {
    const Frame frame = frame_in_row(data.page.table, row);
    data.targets.push_back(frame.function.empty() ? RowTarget() : RowTarget(frame));
  }
  return data;
}

}  // namespace

TableFeed::TableFeed(SessionReaders& readers, const OutlineFeed& outline_feed, const TimeWindow& window,
                     const SubjectChoice& subjects, const TagChoice& tags, const ProfileChoice& profile)
    : readers_(readers),
      outline_feed_(outline_feed),
      window_(window),
      subjects_(subjects),
      tags_(tags),
      profile_(profile) {
  for (const auto signal : {&ProfileChoice::changed, &ProfileChoice::settled}) {
    connect(&profile, signal, this, [this] {
      if (request_ && is_of_profile(request_->table)) refresh(Worker::Earlier::cancel);
    });
  }
  connect(&tags, &TagChoice::filter_changed, this, [this] {
    if (request_ && is_filtered_by_tag(request_->table)) refresh(Worker::Earlier::cancel);
  });
  connect(&subjects, &SubjectChoice::timed_subject_changed, this, [this] {
    if (request_ && is_of_subject(request_->table)) refresh(Worker::Earlier::cancel);
  });
}

void TableFeed::watch(std::optional<TableRequest> request) {
  // While a listing scrolls, a page that is a little behind is better than none.
  const bool scrolls = request && request_ && request->table == request_->table &&
                       request->page.first_row != request_->page.first_row;
  request_ = std::move(request);
  pace_ = {};
  refresh(scrolls ? Worker::Earlier::let_finish : Worker::Earlier::cancel);
}

void TableFeed::refresh(Worker::Earlier earlier) {
  whole_read_.cancel();
  if (!request_) return readers_.figures.cancel(Topic::table);
  if (is_of_profile(request_->table)) return refresh_of_profile(earlier);
  const std::vector<TagCondition> tags =
      is_filtered_by_tag(request_->table) ? tags_.filter() : std::vector<TagCondition>();
  const bool is_of_places = request_->table == TableId::places;
  if ((request_->table == TableId::tags || is_of_places || !tags.empty()) && pace_.puts_off(earlier, window_))
    return;
  pace_.note_question();
  const TableQuestion question{*request_, window_.figures(),
                               is_of_places ? subjects_.timed_subject() : subjects_.scope(), tags,
                               most_calls_};
  readers_.figures.ask_without_snapshot(
      Topic::table, earlier,
      [question](SessionReader& reader) { return read_table(reader.session, reader.tag_cache, question); },
      [this, question](const TableData& data) {
        const auto show = [this, table = question.request.table](const TableData& rows) {
          Q_EMIT changed(table, rows);
        };
        pace_.note_answer();
        // An answer to an earlier question may have started one since.
        whole_read_.cancel();
        if (data.is_cut_short && !window_.live())
          whole_read_.start(outline_feed_.path(), whole_table(question, show));
        show(data);
      });
}

void TableFeed::refresh_of_profile(Worker::Earlier earlier) {
  if (pace_.puts_off(earlier, window_)) return;
  pace_.note_question();
  readers_.figures.ask(
      Topic::table, earlier,
      [table = request_->table, question = profile_.question(profile_.extent())](SessionReader& reader) {
        return read_of_profile(reader.session, table, question);
      },
      [this, table = request_->table](const TableData& data) {
        pace_.note_answer();
        Q_EMIT changed(table, data);
      });
}

}  // namespace cs::ui
