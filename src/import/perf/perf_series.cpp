#include "import/perf/perf_series.hpp"

#include "import/perf/core_sums.hpp"

namespace cs::importing {
namespace {

constexpr Skip lost_turn{"not-counted", "counts of events that never had their turn on the PMU"};

constexpr std::size_t max_waiting_readings = 1'000'000;

// Reports with -x or -j have no header, so only the repeat of their events tells where each one ends.
std::size_t period_of(std::span<const PerfReading> readings) {
  const auto same_event = [](const PerfReading& a, const PerfReading& b) {
    return a.event == b.event && a.instance == b.instance;
  };
  for (std::size_t period = 1; period <= readings.size() / 2; ++period) {
    if (readings.size() % period == 0 && std::equal(readings.begin() + static_cast<std::ptrdiff_t>(period),
                                                    readings.end(), readings.begin(), same_event))
      return period;
  }
  return readings.size();
}

std::optional<Nanos> duration_in(std::span<const PerfReading> readings) {
  for (const PerfReading& reading : readings) {
    if (reading.event.starts_with("duration_time") && reading.unit == "ns" && reading.value > 0 &&
        reading.value < end_of_time)
      return static_cast<Nanos>(*reading.value);
  }
  return std::nullopt;
}

}  // namespace

void PerfSeries::add(PerfReading reading) {
  if (!waiting_.empty() && waiting_.back().time_ns != reading.time_ns) end_report();
  if (waiting_.size() == max_waiting_readings)
    throw Error("one report or interval has more than {} counts, which is the limit", max_waiting_readings);
  if (reading.averaged)
    session_.note("The counts are perf's means over several runs; their spread is not kept.");
  waiting_.push_back(std::move(reading));
}

bool PerfSeries::is_stranger(const PerfReading& reading) const {
  return !series_.empty() && !series_.contains({reading.event, 1});
}

void PerfSeries::add_damaged(Nanos time_ns) {
  if (!waiting_.empty() && waiting_.back().time_ns && waiting_.back().time_ns < time_ns) end_report();
  if (waiting_.empty()) damaged_ns_ = time_ns;
}

void PerfSeries::end_interval() {
  const Nanos time_ns = waiting_.front().time_ns.value();
  if (time_ns <= run_ns_) run_ns_.reset();
  if (!run_ns_) ++reports_;
  // An interval that was lost whole is no part of the next.
  if (const auto lost_ns = std::exchange(damaged_ns_, {});
      lost_ns > run_ns_.value_or(0) && lost_ns < time_ns) {
    now_ns_ += lost_ns.value_or(0) - run_ns_.value_or(0);
    run_ns_ = lost_ns;
  }
  write(waiting_, time_ns - run_ns_.value_or(0));
  run_ns_ = time_ns;
}

bool PerfSeries::is_summary() const {
  if (!run_ns_ || is_stranger(waiting_.front())) return false;
  return !elapsed_ns_ || std::abs(*elapsed_ns_ - *run_ns_) <= *run_ns_ / 10;
}

void PerfSeries::end_report() {
  if (waiting_.empty()) return elapsed_ns_.reset();
  if (waiting_.front().time_ns) {
    end_interval();
  } else if (is_summary()) {
    session_.note("The summary after the intervals is left out, since they add up to it.");
    run_ns_.reset();
  } else {
    const std::size_t period = elapsed_ns_ || headed_ ? waiting_.size() : period_of(waiting_);
    for (std::size_t start = 0; start < waiting_.size(); start += period, ++reports_) {
      const std::span<const PerfReading> report = std::span(waiting_).subspan(start, period);
      const std::optional<Nanos> duration_ns = elapsed_ns_ ? elapsed_ns_ : duration_in(report);
      if (!duration_ns) {
        session_.set_axis(AxisKind::report_order);
        session_.note("perf did not say how long it counted, so the axis is report order, at one a second.");
      }
      write(report, duration_ns.value_or(spacing_ns(AxisKind::report_order)));
    }
    run_ns_.reset();
  }
  waiting_.clear();
  headed_ = false;
  elapsed_ns_.reset();
}

void PerfSeries::begin_report() {
  end_report();
  headed_ = true;
}

void PerfSeries::begin_run() {
  begin_report();
  run_ns_.reset();
}

PerfSeries::Series& PerfSeries::series_for(const PerfReading& reading, int copy) {
  const auto [entry, added] = series_.try_emplace({reading.event, copy});
  if (added) {
    entry->second.id = session_.add_counter(
        {.name = copy == 1 ? reading.event : fmt::format("{} ({})", reading.event, copy),
         .origin = is_software_event(reading.event) ? CounterOrigin::process : CounterOrigin::hardware,
         .unit = reading.unit});
    if (copy > 1)
      session_.note("An event that is counted more than once has its copies named 'NAME (2)' and so on.");
  }
  return entry->second;
}

void PerfSeries::write(std::span<const PerfReading> readings, Nanos interval_ns) {
  interval_ns = std::max<Nanos>(interval_ns, 1);
  if (session_.batch_is_due(now_ns_, readings.size())) session_.write_batch(now_ns_);
  if ((now_ns_ += interval_ns) >= end_of_time / 2)
    throw Error("the reports cover more than 9 years, which is the limit");
  std::map<std::pair<std::string_view, std::string_view>, int> copies;
  std::map<CounterId, std::pair<Series*, std::vector<const PerfReading*>>> parts;
  UsedCores used;
  for (const PerfReading& reading : readings) {
    if (const std::string_view core = core_type_of(reading.event); reading.value && !core.empty())
      used[reading.instance].insert(core);
    Series& series = series_for(reading, ++copies[{reading.event, reading.instance}]);
    auto& [owner, list] = parts[series.id];
    owner = &series;
    list.push_back(&reading);
  }
  const std::vector<PerfReading> sums = sums_over_core_types(readings, is_of_machine_);
  for (const PerfReading& sum : sums) {
    Series& series = series_for(sum, 1);
    series.is_sum = true;
    parts[series.id].first = &series;
    parts[series.id].second.push_back(&sum);
  }
  if (!sums.empty())
    session_.note("An event of several types of core also has their sum, under its plain name.");
  for (const auto& [id, entry] : parts) write_counter(*entry.first, entry.second, interval_ns, used);
}

void PerfSeries::write_counter(Series& series, std::span<const PerfReading* const> parts, Nanos interval_ns,
                               const UsedCores& used) {
  Sample whole{series.id, now_ns_, 0, std::nullopt, 0};
  int counting = 0;
  for (const PerfReading* part : parts) {
    // An event missed nothing if its task slept, which perf shows as 100%, or ran on other types of core.
    const std::string_view core = core_type_of(part->event);
    const auto cores = used.find(part->instance);
    const bool elsewhere = !core.empty() && cores != used.end() && !cores->second.contains(core);
    const bool missed = !part->value && !part->unsupported && part->coverage < 1 && !elsewhere;
    // A sample that did miss something covers its time, which lowers the coverage and scales the total up.
    const bool due = part->value || missed;
    if (missed && !series.is_sum) session_.skip(lost_turn, part->line);
    series.missed_turns |= missed;
    series.on_unused_core |= elsewhere;
    const double coverage = part->value ? part->coverage : 0;
    if (part->value) whole.value = whole.value.value_or(0) + *part->value;
    whole.coverage += coverage;
    counting += due ? 1 : 0;
    if (due) whole.interval_ns = interval_ns;
    series.unsupported |= part->unsupported;
    if (part->instance.empty()) continue;
    const auto [instance, added] = series.instances.try_emplace(part->instance);
    if (added) instance->second = session_.add_instance(series.id, part->instance);
    session_.builder().add_sample({instance->second, now_ns_, due ? interval_ns : 0, part->value, coverage});
    whole.split = true;
  }
  whole.coverage /= std::max(counting, 1);
  series.has_value |= whole.value.has_value();
  session_.builder().add_sample(whole);
}

bool PerfSeries::finish() {
  end_report();
  for (const auto& [key, series] : series_) {
    if (series.has_value && !series.missed_turns) continue;
    Counter counter = session_.builder().counters()[index_of(series.id)];
    if (series.has_value) {
      counter.note = "is scaled up for the intervals in which it never had its turn on the PMU";
    } else if (series.on_unused_core && !series.unsupported && !series.missed_turns) {
      counter.problem = "not counted: the program never ran on this type of core";
    } else {
      counter.problem = series.unsupported ? "not supported where perf ran" : "not counted by perf";
    }
    session_.builder().update_counter(counter);
  }
  if (reports_ > 1)
    session_.note(fmt::format("The file has {} runs of perf, which are laid end to end.", reports_));
  return !series_.empty();
}

}  // namespace cs::importing
