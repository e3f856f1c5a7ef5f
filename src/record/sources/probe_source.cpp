#include "record/sources/probe_source.hpp"

#include "base/clocks.hpp"
#include "base/error.hpp"
#include "store/schema.hpp"

#include <sys/stat.h>

namespace cs::record {

ProbeSource::ProbeSource(SourceContext& context, std::shared_ptr<CountedCalls> counted,
                         std::unique_ptr<SharedArena> arena, std::optional<pid_t> attached)
    : context_(context), counted_(std::move(counted)) {
  if (!arena) return;
  const layout::Signpost signpost = arena->signpost();
  arenas_.emplace_back(std::move(arena), context_, events_, *counted_);
  if (!attached) return;
  newcomers_.emplace();
  sign_.emplace(*attached, signpost);
}

ProbeSource::Progress ProbeSource::read_round(Nanos whole_until_ns) {
  Nanos unread_from_ns = end_of_time;
  for (ArenaReader& arena : arenas_) {
    arena.drain();
    has_read_rings_ |= arena.was_used();
    unread_from_ns = std::min(unread_from_ns, arena.unread_from_ns());
  }
  context_.unread_from_ns = unread_from_ns;
  batched_bytes_ += events_.flush_until(std::min(whole_until_ns, unread_from_ns));
  constexpr std::size_t most_batched_bytes = 2U << 20U;
  if (batched_bytes_ < most_batched_bytes)
    return unread_from_ns < whole_until_ns ? Progress::more_at_once : Progress::all_there_is;
  batched_bytes_ = 0;
  context_.write_batch();
  return Progress::batch_is_full;
}

void ProbeSource::read(Nanos now_ns) {
  if (now_ns >= next_clock_check_ns_) leave_rejected_clock(now_ns);
  if (newcomers_ && !paused_) {
    for (const pid_t pid : newcomers_->due(context_.processes, now_ns)) attach_to_arena_of(pid);
  }
  // A thread may be preempted between reading the clock and publishing its event.
  constexpr Nanos events_wait_ns = 50 * millisecond;
  while (read_round(now_ns - events_wait_ns) == Progress::more_at_once) {
  }
}

void ProbeSource::flush(Nanos now_ns) {
  batched_bytes_ = 0;
  if (now_ns >= next_survey_ns_) {
    // Threads mostly take their names as they start, and programs start most of their threads early.
    next_survey_ns_ = now_ns + std::min(now_ns, second);
    for (ArenaReader& arena : arenas_) arena.refresh_thread_names();
    if (newcomers_ && !paused_) survey_arenas();
  }
  for (ArenaReader& arena : arenas_) arena.report_running();
}

void ProbeSource::read_behind_shut_gates() {
  for (ArenaReader& arena : arenas_) arena.shut_gate();
  while (read_round(end_of_time) != Progress::all_there_is) {
  }
}

void ProbeSource::pause_arenas(ArenaReader::Reason reason) {
  read_behind_shut_gates();
  for (ArenaReader& arena : arenas_) arena.pause(reason);
  events_.flush_until(end_of_time);
  context_.builder.forget_last_events();
}

void ProbeSource::set_paused(bool paused) {
  paused_ = paused;
  if (paused) return pause_arenas(ArenaReader::Reason::asked);
  for (ArenaReader& arena : arenas_) arena.resume();
}

// The kernel's own watchdog looks twice a second.
void ProbeSource::leave_rejected_clock(Nanos now_ns) {
  next_clock_check_ns_ = now_ns + second / 2;
  if (arenas_.empty() || context_.timebase.clock() != Clock::cycles ||
      !cyclescope::detail::kernel_rejects_tsc())
    return;
  const bool was_paused = std::exchange(paused_, true);
  pause_arenas(ArenaReader::Reason::new_clock);
  context_.timebase.change_to_monotonic(raw_clock_ns());
  context_.builder.set_info(store::info_key::clock, "monotonic");
  context_.builder.set_info(store::info_key::clock_hz, second);
  context_.builder.add_loss(
      "rejected-clock", has_read_rings_ ? 1 : 0,
      fmt::format("the kernel stopped trusting the TSC, so calls before {:.1f} s may have "
                  "wrong times; later ones use the monotonic clock",
                  static_cast<double>(now_ns) / second));
  // The builder takes up a new clock with a batch.
  context_.write_batch();
  if (!was_paused) set_paused(false);
}

void ProbeSource::finish(const std::optional<Exit>& /*exit*/) {
  sign_.reset();
  leave_rejected_clock(context_.now_ns());
  if (newcomers_ && !paused_) survey_arenas();
  for (ArenaReader& arena : arenas_) arena.shut_gate();
}

void ProbeSource::complete(Nanos /*end_ns*/) {
  read_behind_shut_gates();
  for (ArenaReader& arena : arenas_) arena.finish();
  events_.flush_until(end_of_time);
}

bool ProbeSource::is_busy() const {
  return std::ranges::any_of(arenas_, &ArenaReader::in_use) || (sign_ && !sign_->can_be_followed()) ||
         (newcomers_ && newcomers_->are_coming(context_.now_ns()));
}

OpenWork ProbeSource::calls_of(ThreadId thread) {
  for (ArenaReader& arena : arenas_) {
    if (const std::optional<OpenWork> work = arena.drain_thread(thread)) return *work;
  }
  return {};
}

void ProbeSource::attach_to_arena_of(pid_t pid) {
  const std::optional<std::filesystem::path> path = find_arena(pid);
  struct stat file {};
  // An arena that has no size yet is being made.
  if (!path || stat(path->c_str(), &file) != 0 || file.st_size == 0 || file.st_ino == arenas_.front().inode())
    return;
  const bool is_new = children_.emplace(pid, file.st_ino).second;
  if (std::ranges::any_of(arenas_, [&](const ArenaReader& arena) { return arena.inode() == file.st_ino; }))
    return;
  constexpr std::size_t max_arenas = 8;
  try {
    if (arenas_.size() > max_arenas) forget_ended_children();
    if (arenas_.size() > max_arenas)
      throw Error("a recording attaches to at most {} of their probes", max_arenas);
    arenas_.emplace_back(SharedArena::attach(*path, pid, SharedArena::Pages::small), context_, events_,
                         *counted_);
    context_.builder.add_loss(
        "late-probes", is_new ? 1 : 0,
        "child processes, or more, whose first scopes are missing, because their probes could not find the "
        "recorder: they are the first release's, or run as another user or in a container. Launch the "
        "program "
        "with 'record' to get all");
  } catch (const Error& error) {
    context_.builder.add_loss("probes", is_new ? 1 : 0,
                              fmt::format("child processes whose scopes are not recorded: {}", error.what()));
  }
}

void ProbeSource::survey_arenas() {
  for (const pid_t pid : context_.processes) attach_to_arena_of(pid);
  forget_ended_children();
}

void ProbeSource::forget_ended_children() {
  std::erase_if(children_, [](const auto& child) { return !maps_arena(child.first, child.second); });
  std::set<ino_t> alive{arenas_.front().inode()};
  for (const auto& [pid, inode] : children_) alive.insert(inode);
  arenas_.remove_if([&](ArenaReader& arena) {
    if (arena.in_use() || alive.contains(arena.inode())) return false;
    arena.finish();
    return true;
  });
}

}  // namespace cs::record
