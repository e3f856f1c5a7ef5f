#include "record/collector.hpp"

#include "model/losses.hpp"
#include "record/session_info.hpp"
#include "store/schema.hpp"

#include <sys/stat.h>

#include <cmath>

namespace cs::record {
namespace {

using kernel::PerfRecords;
using kernel::TargetKind;

constexpr Nanos batch_every_ns = 100 * millisecond;

// A thread may be preempted between reading the clock and publishing its event.
constexpr Nanos events_wait_ns = 50 * millisecond;

TargetKind kind_of(const Options& options) {
  return options.all_cpus ? TargetKind::machine : options.pid ? TargetKind::running : TargetKind::before_exec;
}

// Where perf's own counters of switches work, the records are needed only for causes.
std::unique_ptr<PerfRecords> open_records(const Options& options, const kernel::Target& target,
                                          std::string& why_no_causes) {
  namespace perf = cyclescope::perf;
  if (target.kind() == TargetKind::machine) {
    why_no_causes = "they are not recorded for the whole machine";
    return nullptr;
  }
  if (!options.causes) {
    why_no_causes = "--no-causes turned them off";
    const perf_event_attr switches =
        perf::attributes_for({PERF_TYPE_SOFTWARE, {PERF_COUNT_SW_CONTEXT_SWITCHES}}, perf::Levels::both);
    if (FileDescriptor(perf::open_event(switches, 0, -1, -1))) return nullptr;
  }
  try {
    return std::make_unique<PerfRecords>(
        target, options.causes ? PerfRecords::Keep::records : PerfRecords::Keep::counts_only);
  } catch (const kernel::Unavailable& reason) {
    if (options.causes)
      why_no_causes = fmt::format(
          "{}. 'cyclescope doctor' gives the fix; until then, only CYCLESCOPE_COUNTED scopes get a cause",
          reason.what());
    return nullptr;
  }
}

}  // namespace

Collector::Collector(const Options& options, std::span<const counters::Request> requests, Program& program,
                     std::unique_ptr<SharedArena> arena, store::SessionWriter& writer)
    : attached_(options.pid.has_value()),
      counts_command_(options.records_command()),
      target_(kind_of(options), program.pid()),
      records_(open_records(options, target_, why_no_causes_)),
      set_(target_, {records_.get(), options.hardware_by_thread}),
      timebase_(open_counters_and_start_clock(requests)),
      counted_(builder_, options.causes && !records_),
      processes_(target_.processes()) {
  // The probes have to know what to count before the first call.
  SamplerNews first;
  for (const counters::CounterSet::Member& member : set_.members())
    first.counters.push_back({member.counter, member.event});
  counter_log_.add(first);
  for (const Formula& formula : options.formulas) builder_.add_formula(formula);
  for (const std::string& budget : options.budgets) builder_.add_budget(budget);
  if (why_no_causes_.empty()) {
    schedules_.emplace(builder_, timebase_.origin_ns(), target_.threads());
  } else {
    builder_.set_info(store::info_key::no_causes, why_no_causes_);
  }
  describe_start(builder_, options, program.pid(), timebase_);
  if (options.max_size_bytes) writer.limit_size(*options.max_size_bytes);
  writer.write(builder_.take_batch(0));

  if (arena) arenas_.emplace_back(std::move(arena), timebase_, builder_, events_, counted_);
  program.start();
  if (counts_command_) target_.note_exec();
  sampler_ = std::make_unique<Sampler>(target_, set_, options.interval_ns, timebase_.origin_ns());
  // From here on, a failure must leave the command running.
  try {
    writer.publish();
    store_ = std::make_unique<StoreThread>(writer);
  } catch (const Error&) {
    failure_ = std::current_exception();
  }
}

// Counting on a running target starts as each counter opens, so that comes last.
Timebase Collector::open_counters_and_start_clock(std::span<const counters::Request> requests) {
  const Clock clock = cyclescope::detail::choose_clock();
  const ClockPair earlier = read_clocks(clock);
  std::this_thread::sleep_for(std::chrono::milliseconds(3));
  if (attached_) target_.refresh();
  set_.add(requests);
  return {clock, earlier, read_clocks(clock)};
}

Nanos Collector::now_ns() const {
  return static_cast<Nanos>(cyclescope::detail::monotonic_ns()) - timebase_.origin_ns();
}

bool Collector::has_probes() const {
  return totals_.calls > 0 ||
         std::any_of(arenas_.begin(), arenas_.end(), [](const ArenaReader& arena) { return arena.in_use(); });
}

// Waking is most of the cost of recording counters alone. A program mostly starts its probe early, if it has
// one.
Nanos Collector::patience_ns() const {
  return has_probes() || totals_.elapsed_ns < 200 * millisecond ? 10 * millisecond : batch_every_ns;
}

void Collector::set_paused(bool paused) {
  if (paused == paused_at_ns_.has_value()) return;
  drain();
  sampler_->set_paused(paused);
  if (paused) {
    for (ArenaReader& arena : arenas_) arena.pause();
    paused_at_ns_ = now_ns();
    if (schedules_) schedules_->pause(*paused_at_ns_);
    events_.flush_until(end_of_time);
    builder_.forget_last_events();
    return;
  }
  note_pause(now_ns());
  paused_at_ns_.reset();
  if (schedules_) schedules_->resume();
  for (ArenaReader& arena : arenas_) arena.resume();
}

void Collector::note_pause(Nanos until_ns) {
  if (paused_at_ns_)
    builder_.add_gap({Gap::Kind::pause, {*paused_at_ns_, std::max(*paused_at_ns_, until_ns) + 1}});
}

void Collector::drain() {
  if (failure_) std::rethrow_exception(failure_);
  if (timebase_.observe(read_clocks(timebase_.clock()))) {
    builder_.add_loss("clock-jumps", 1,
                      "times that the cycle clock jumped, as at a suspend; calls that were open then may "
                      "have wrong lengths");
  }
  for (ArenaReader& arena : arenas_) arena.drain();
  if (!records_) return;
  for (const kernel::PerfRecord& record : records_->take()) {
    if (schedules_) schedules_->add(record);
    if (record.counts_lost()) count_lost(record);
  }
}

// What is lost in a pause was not wanted. The kernel's count may come on the other side of a pause's edge.
void Collector::count_lost(const kernel::PerfRecord& record) {
  bool& in_a_pause = lost_in_a_pause_[record.cpu];
  if (record.kind == kernel::PerfRecord::Kind::lost) in_a_pause = paused_at_ns_.has_value();
  if (in_a_pause) return;
  builder_.add_loss(
      "kernel-records", record.count,
      "context switches and page faults, or more, that the kernel's ring had no room for; calls "
      "at those times have no cause");
}

void Collector::collect() {
  const Nanos started_ns = totals_.elapsed_ns = now_ns();
  drain();
  events_.flush_until(started_ns - events_wait_ns);
  if (started_ns < next_batch_ns_) return;
  const Nanos every_ns = has_probes() || started_ns < second ? batch_every_ns : 2 * batch_every_ns;
  next_batch_ns_ = std::max(next_batch_ns_ + every_ns, started_ns + every_ns / 2);

  read_sampler();
  if (started_ns >= next_survey_ns_) {
    // Threads mostly take their names as they start, and programs start most of their threads early.
    next_survey_ns_ = started_ns + std::min(started_ns, second);
    for (ArenaReader& arena : arenas_) arena.refresh_thread_names();
    if (attached_ && !paused_at_ns_) attach_to_new_probes();
  }
  for (ArenaReader& arena : arenas_) arena.report_running();
  if (schedules_) schedules_->flush();
  note_pause(started_ns);
  builder_.set_clock(timebase_.steer());
  store(builder_.take_batch(started_ns));
}

void Collector::read_sampler() {
  const SamplerNews news = sampler_->take_news();
  counter_log_.add(news);
  if (!news.threads.empty()) processes_.clear();
  for (const auto& [tid, task] : news.threads) processes_.insert(task.pid);
}

// A launched command hands our arena down. An attached one's children each make their own.
void Collector::attach_to_new_probes() {
  std::set<ino_t> alive;
  for (const pid_t pid : processes_) {
    const std::optional<std::filesystem::path> path = find_arena(pid);
    struct stat file {};
    if (!path || stat(path->c_str(), &file) != 0) continue;
    alive.insert(file.st_ino);
    if (std::any_of(arenas_.begin(), arenas_.end(),
                    [&](const ArenaReader& arena) { return arena.inode() == file.st_ino; }))
      continue;
    constexpr std::size_t max_arenas = 8;
    try {
      if (arenas_.size() == max_arenas) throw Error("a recording attaches to at most {} probes", max_arenas);
      arenas_.emplace_back(SharedArena::attach(*path, pid), timebase_, builder_, events_, counted_);
    } catch (const Error& error) {
      if (refused_arenas_.insert(file.st_ino).second)
        builder_.add_loss("probes", 1,
                          fmt::format("child processes whose scopes are not recorded: {}", error.what()));
    }
  }
  arenas_.remove_if([&](ArenaReader& arena) {
    if (arena.in_use() || alive.contains(arena.inode())) return false;
    arena.finish();
    return true;
  });
}

void Collector::store(store::Batch batch) {
  for (const store::ScopeTotals& scope : batch.totals) totals_.calls += scope.count;
  for (const Loss& loss : batch.losses)
    totals_.losses += losses::severity_of(loss.kind) == losses::Severity::lost ? loss.count : 0;
  totals_.size_bytes = store_->size_bytes();
  store_->add(std::move(batch));
}

void Collector::finish(const std::optional<Exit>& exit, const char* ended_by) {
  sampler_->finish(exit && counts_command_ ? std::optional(exit->usage) : std::nullopt);
  drain();
  for (ArenaReader& arena : arenas_) arena.finish();
  events_.flush_until(end_of_time);
  read_sampler();
  if (schedules_) schedules_->finish();
  const Nanos end_ns = now_ns();
  note_pause(end_ns);
  builder_.set_info(store::info_key::clock_hz, std::llround(timebase_.ticks_per_second()));
  builder_.set_info(store::info_key::ended_by, ended_by);
  if (exit && counts_command_) {
    builder_.set_info(store::info_key::exit_status, exit->status);
    if (exit->signal != 0) builder_.set_info(store::info_key::signal, exit->signal);
  }
  store::Batch last = builder_.take_last_batch(end_ns);
  totals_.elapsed_ns = last.end_ns;
  store(std::move(last));
  store_->finish();
}

}  // namespace cs::record
