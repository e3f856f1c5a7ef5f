// The tables with a row for each call, event or sample.
#include "model/text.hpp"
#include "query/table_writers.hpp"

namespace cs::query {
namespace {

constexpr std::size_t page_rows = 4096;

// A live session grows while it is listed, so the listing ends where the session did when it began.
TimeRange range_to_list(TableJob& job) { return job.question.range.within(job.session.progress().range()); }

// Reads rows until the page is full and the time moves on, and returns where the next page starts.
template <typename Item>
class Page {
 public:
  explicit Page(Nanos end_ns) : end_ns_(end_ns) {}

  bool add(Item item) {
    if (items.size() >= page_rows && item.time_ns != items.back().time_ns) {
      end_ns_ = item.time_ns;
      return false;
    }
    items.push_back(std::move(item));
    return true;
  }
  [[nodiscard]] Nanos end_ns() const { return end_ns_; }

  std::vector<Item> items;

 private:
  Nanos end_ns_;
};

Nanos first_event_ns(Session& session) {
  Nanos time_ns = 0;
  session.for_each_event({}, Session::Order::oldest_first, [&](const Event& event) {
    time_ns = event.time_ns;
    return false;
  });
  return time_ns;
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

Row event_row(const Session& session, Event event, Nanos first_event_ns) {
  const Nanos elapsed_ns = event.time_ns - first_event_ns;
  const Thread& thread = session.thread(event.thread);
  return {event.time_ns,
          elapsed_ns,
          event.cost_ns.value_or(elapsed_ns),
          cell(event.step_ns),
          session.name(event.type).text,
          thread.tid,
          std::move(event.text),
          thread.pid,
          cell_unless_empty(thread.name)};
}

}  // namespace

void write_calls(TableJob& job) {
  std::optional<Name> only;
  TimeRange left;
  {
    const Session::Snapshot snapshot(job.session);
    only = job.named({NameKind::scope});
    left = range_to_list(job);
    if (!job.session.folds(left).empty())
      job.notices.emplace_back("a full ring folded some calls, and those are not listed");
  }
  job.sink.begin({{"name", Style::text, "Name"},
                  {"start_ns", Style::time, "Start"},
                  {"duration_ns", Style::duration, "Duration"},
                  {"thread", Style::exact, "Thread"},
                  {"depth", Style::exact, "Depth"},
                  {"pid", Style::exact},
                  {"thread_name", Style::text, "Thread name"}});
  while (!left.empty() && !job.full()) {
    std::vector<Call> calls;
    {
      const Session::Snapshot snapshot(job.session);
      left.from = job.session.next_call_from(left.from).value_or(left.to);
      const TimeRange page = left.within({0, left.from + store::width_of(0) / 4});
      job.session.for_each_call(page, [&](const Call& call) {
        if (!only || call.name == only->id) calls.push_back(call);
      });
      left.from = page.to;
    }
    std::stable_sort(calls.begin(), calls.end(),
                     [](const Call& a, const Call& b) { return a.end_ns() < b.end_ns(); });
    for (auto call = calls.begin(); call != calls.end() && !job.full(); ++call) {
      job.add({job.session.name(call->name).text, call->start_ns, call->duration_ns, job.tid_of(call->thread),
               std::int64_t{call->depth}, job.pid_of(call->thread), job.name_of(call->thread)});
    }
  }
}

Table newest_events(Session& session, TimeRange range, std::string_view filter, std::size_t limit) {
  Table table(event_columns());
  const Nanos first_ns = first_event_ns(session);
  session.for_each_event(range, Session::Order::newest_first, [&](Event& event) {
    if (contains_ignoring_case(event.text, filter) ||
        contains_ignoring_case(session.name(event.type).text, filter)) {
      table.add(event_row(session, std::move(event), first_ns));
    }
    return table.rows.size() < limit;
  });
  std::reverse(table.rows.begin(), table.rows.end());
  return table;
}

void write_events(TableJob& job) {
  std::optional<Name> only;
  TimeRange left;
  Nanos first_ns = 0;
  {
    const Session::Snapshot snapshot(job.session);
    only = job.named({NameKind::event_type});
    left = range_to_list(job);
    first_ns = first_event_ns(job.session);
  }
  job.sink.begin(event_columns());
  while (!left.empty() && !job.full()) {
    Page<Event> page(left.to);
    {
      const Session::Snapshot snapshot(job.session);
      job.session.for_each_event(left, Session::Order::oldest_first,
                                 [&](Event& event) { return page.add(std::move(event)); });
    }
    left.from = page.end_ns();
    for (Event& event : page.items) {
      if (!only || event.type == only->id) job.add(event_row(job.session, std::move(event), first_ns));
    }
  }
}

void write_samples(TableJob& job) {
  std::vector<CounterId> counters;
  std::optional<Formulas> formulas;
  std::optional<CounterId> only;
  TimeRange left;
  {
    const Session::Snapshot snapshot(job.session);
    only = job.named_counter(formulas.emplace(job.session, job.question.formulas));
    for (const Counter& counter : job.session.counters()) {
      if (!counter.scope && (!only || counter.whole.value_or(counter.id) == *only))
        counters.push_back(counter.id);
    }
    left = range_to_list(job);
  }
  job.sink.begin({{"time_ns", Style::time, "Time"},
                  {"name", Style::text, "Name"},
                  {"instance", Style::text, "Instance", true},
                  {"value", Style::row_unit, "Value"},
                  {"coverage", Style::share, "Coverage"},
                  {"interval_ns", Style::duration},
                  {"unit", Style::text}});
  while (!left.empty() && !job.full()) {
    std::vector<Sample> samples;
    TimeRange range = left;
    {
      const Session::Snapshot snapshot(job.session);
      for (const CounterId counter : counters) {
        Page<Sample> page(range.to);
        job.session.for_each_sample(counter, range, Session::Order::oldest_first,
                                    [&](const Sample& sample) { return page.add(sample); });
        range.to = page.end_ns();
        samples.insert(samples.end(), page.items.begin(), page.items.end());
      }
      for (const Counter& formula : formulas->counters()) {
        if (formula.id != only.value_or(formula.id)) continue;
        const std::vector<Sample> page = formulas->intervals(formula, range, page_rows);
        if (page.size() >= page_rows) range.to = page.back().time_ns + 1;
        samples.insert(samples.end(), page.begin(), page.end());
      }
    }
    left.from = range.to;
    std::erase_if(samples,
                  [&](const Sample& sample) { return sample.split || !range.contains(sample.time_ns); });
    std::stable_sort(samples.begin(), samples.end(),
                     [](const Sample& a, const Sample& b) { return a.time_ns < b.time_ns; });
    for (const Sample& sample : samples) {
      const Counter& counter =
          is_formula(sample.counter) ? *formulas->find(sample.counter) : job.session.counter(sample.counter);
      job.add({sample.time_ns, counter.name, cell_unless_empty(counter.instance), cell(sample.value),
               sample.coverage, sample.interval_ns == 0 ? Cell() : Cell(sample.interval_ns),
               cell_unless_empty(counter.unit)});
    }
  }
}

}  // namespace cs::query
