#include "metrics/totals.hpp"

#include "query/counter_stats.hpp"
#include "store/streams/scope_totals.hpp"

namespace cs::metrics {
namespace {

using store::Bucket;
using store::Series;
using store::Session;

Series series_of(const Name& name) { return Series::of(store::measure_of(name.kind), name.id); }

// It goes bucket by bucket, since neighbouring names' summaries share the file's pages.
std::vector<Durations> sum_up(Session& session, std::span<const NameId> names, TimeRange range) {
  std::vector<Durations> sums(names.size());
  const store::Cover cover = session.cover(range);
  for (const Bucket bucket : cover.buckets) {
    for (std::size_t place = 0; place < names.size(); ++place)
      sums[place].add(session.durations(bucket, series_of(session.name(names[place]))));
  }
  // Only a recorder that was killed leaves calls with no summaries.
  for (const TimeRange end : cover.ends) {
    for (const NameKind kind : {NameKind::scope, NameKind::pool}) {
      for (const auto& [name, stats] : query::scope_stats(session, end, kind)) {
        if (const auto found = std::ranges::lower_bound(names, name); found != names.end() && *found == name)
          sums[static_cast<std::size_t>(found - names.begin())].add(stats.detailed);
      }
    }
  }
  return sums;
}

}  // namespace

// Late calls and turns are merged into sealed buckets, so a bucket counts as settled only once the next one,
// which is ten hours wide, is sealed too.
bool Totals::settle_next_bucket(Session& session) {
  const Session::Snapshot snapshot(session);
  const Bucket bucket = Bucket::at(settled_.until_ns, store::level_count - 1);
  if (bucket.range().to + bucket.range().length() > session.progress().sealed_ns) return false;
  const Selection selection(session, max_names_);
  // All is read before anything is added, so that a failure leaves the sums as they were.
  const std::vector<Durations> durations = sum_up(session, selection.timed, bucket.range());
  std::map<CounterId, SampleSummary> samples;
  for (const CounterId id : selection.counters) samples[id] = session.samples(bucket, id);
  for (std::size_t place = 0; place < durations.size(); ++place)
    settled_.durations[selection.timed[place]].add(durations[place]);
  for (const auto& [id, summary] : samples) settled_.samples[id].merge(summary);
  settled_.until_ns = bucket.range().to;
  return true;
}

void Totals::read_timed(Session& session, const Selection& selection, Reading& reading) {
  const TimeRange recent = recent_range(session);
  const std::vector<Durations> older = sum_up(session, selection.timed, {settled_.until_ns, recent.from});
  const std::vector<Durations> newer = sum_up(session, selection.timed, recent);
  for (std::size_t place = 0; place < selection.timed.size(); ++place) {
    const NameId id = selection.timed[place];
    TimedReading timed{session.name(id), settled_.durations[id], newer[place].worst};
    timed.durations.add(older[place]);
    timed.durations.add(newer[place]);
    reading.timed.push_back(std::move(timed));
  }
  store::for_each_scope_count(session, [&](NameId id, std::int64_t calls, std::int64_t folded) {
    const auto found = std::ranges::lower_bound(reading.timed, id, {},
                                                [](const TimedReading& timed) { return timed.name.id; });
    if (found != reading.timed.end() && found->name.id == id) {
      found->folded = folded;
    } else {
      reading.left_out.calls += calls;
    }
  });
}

CounterReading Totals::read_counter(Session& session, const Counter& counter) {
  CounterReading reading{counter};
  if (counter.kind == CounterKind::gauge) {
    session.for_each_sample(counter.id, {}, Session::Order::newest_first, [&](const Sample& sample) {
      reading.value = sample.value;
      return false;
    });
    return reading;
  }
  SampleSummary samples = query::samples_in(session, counter.id, {settled_.until_ns, end_of_time});
  samples.merge(settled_.samples[counter.id]);
  // The report scales the sum up over missing samples. That estimate can go down, so this does not.
  if (samples.count > 0) reading.value = samples.sum;
  reading.coverage = samples.coverage();
  return reading;
}

Reading Totals::read(OpenedSession& opened) {
  Session& session = opened.session;
  if (settled_.recording != opened.recording || settled_.until_ns > session.progress().sealed_ns)
    settled_ = {opened.recording};
  while (settle_next_bucket(session)) {
  }

  const Session::Snapshot snapshot(session);
  const Selection selection(session, max_names_);
  Reading reading{
      .file_name = session.path().filename(),
      .progress = session.progress(),
      .losses = session.losses(),
      .left_out = {selection.scopes_left_out, selection.pools_left_out, selection.counters_left_out}};
  read_timed(session, selection, reading);
  for (const CounterId id : selection.counters)
    reading.counters.push_back(read_counter(session, session.counter(id)));
  reading.left_out.kinds_of_loss = std::ssize(reading.losses);
  std::erase_if(reading.losses, [](const Loss& loss) { return loss.kind.size() > max_name_bytes; });
  reading.losses.resize(std::min(reading.losses.size(), max_kinds_of_loss));
  reading.left_out.kinds_of_loss -= std::ssize(reading.losses);
  return reading;
}

}  // namespace cs::metrics
