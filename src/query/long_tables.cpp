// The tables with a row for each call, event or sample.
#include "base/text.hpp"
#include "query/listings.hpp"
#include "query/table_writers.hpp"
#include "query/words.hpp"

namespace cs::query {
namespace {

constexpr std::size_t page_rows = 4096;

// A live session grows while it is listed, so the listing ends where the session did when it began.
TimeRange range_to_list(TableJob& job) {
  job.note_thinning();
  return job.question.range.within(job.session.progress().range());
}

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

// The end of a bucket around `time_ns` in which the subtotals show that no call passes.
std::optional<Nanos> end_of_barren_bucket(Session& session, Nanos time_ns, const CallFilter& filter,
                                          std::optional<NameId> only) {
  for (const int level : {2, 0}) {
    const TimeRange bucket = store::Bucket::at(time_ns, level).range();
    if (!may_any_pass(session, bucket, filter, only)) return bucket.to;
  }
  return std::nullopt;
}

}  // namespace

void write_calls(TableJob& job) {
  std::optional<Name> only;
  TimeRange left;
  {
    const Session::Snapshot snapshot(job.session);
    only = job.named({NameKind::scope});
    left = range_to_list(job);
    job.note_folded(only ? std::optional(only->id) : std::nullopt, "they are not listed");
  }
  const std::optional<NameId> id = only ? std::optional(only->id) : std::nullopt;
  const CallFilter filter = job.question.filter();
  const TimeRange whole = left;
  job.sink.begin(call_columns());
  for (store::Pass pass(job.session, whole.length()); !left.empty() && !job.full();) {
    pass.reach(left.from - whole.from);
    std::vector<PlacedCall> calls;
    std::optional<TagReader> tags;
    {
      const Session::Snapshot snapshot(job.session);
      left.from = job.session.next_call_from(left.from).value_or(left.to);
      if (const std::optional<Nanos> end_ns = end_of_barren_bucket(job.session, left.from, filter, id)) {
        left.from = *end_ns;
        continue;
      }
      const TimeRange page = left.within({0, left.from + store::width_of(0) / 4});
      calls = calls_in_order(job.session, id, page, filter);
      // The tags are decoded now, since --max-size may drop them once the snapshot has gone.
      tags.emplace(job.session);
      for (const PlacedCall& placed : calls) tags->of_chunk(placed.place.chunk);
      left.from = page.to;
    }
    for (auto placed = calls.begin(); placed != calls.end() && !job.full(); ++placed) {
      const Tags its_tags = tags->of(placed->place);
      Row row = call_row(job.session, placed->call, its_tags);
      constexpr std::size_t widest_tags = 120;
      if (job.question.for_people) row.back() = brief_cell(its_tags, widest_tags);
      job.add(std::move(row));
    }
  }
}

void write_events(TableJob& job) {
  std::optional<Name> only;
  TimeRange left;

  {
    const Session::Snapshot snapshot(job.session);
    only = job.named({NameKind::event_type});
    left = range_to_list(job);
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
      if ((!only || event.type == only->id) && job.question.threads.passes(job.session.thread(event.thread)))
        job.add(event_row(job.session, std::move(event)));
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
