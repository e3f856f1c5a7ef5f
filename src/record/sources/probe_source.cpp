#include "record/sources/probe_source.hpp"

#include "base/error.hpp"

#include <sys/stat.h>

namespace cs::record {

ProbeSource::ProbeSource(SourceContext& context, std::shared_ptr<CountedCalls> counted,
                         std::unique_ptr<SharedArena> arena, bool looks_for_arenas)
    : context_(context), counted_(std::move(counted)), looks_for_arenas_(looks_for_arenas) {
  if (arena) arenas_.emplace_back(std::move(arena), context_, events_, *counted_);
}

void ProbeSource::read(Nanos now_ns) {
  // A thread may be preempted between reading the clock and publishing its event.
  constexpr Nanos events_wait_ns = 50 * millisecond;
  for (ArenaReader& arena : arenas_) arena.drain();
  events_.flush_until(now_ns - events_wait_ns);
}

void ProbeSource::flush(Nanos now_ns) {
  if (now_ns >= next_survey_ns_) {
    // Threads mostly take their names as they start, and programs start most of their threads early.
    next_survey_ns_ = now_ns + std::min(now_ns, second);
    for (ArenaReader& arena : arenas_) arena.refresh_thread_names();
    if (looks_for_arenas_ && !paused_) attach_to_new_arenas();
  }
  for (ArenaReader& arena : arenas_) arena.report_running();
}

void ProbeSource::set_paused(bool paused) {
  paused_ = paused;
  for (ArenaReader& arena : arenas_) paused ? arena.pause() : arena.resume();
  if (!paused) return;
  events_.flush_until(end_of_time);
  context_.builder.forget_last_events();
}

void ProbeSource::finish(const std::optional<Exit>& /*exit*/) {
  for (ArenaReader& arena : arenas_) arena.finish();
  events_.flush_until(end_of_time);
}

bool ProbeSource::is_busy() const { return std::ranges::any_of(arenas_, &ArenaReader::in_use); }

const store::CallTrack* ProbeSource::calls_of(ThreadId thread) {
  for (ArenaReader& arena : arenas_) {
    if (const store::CallTrack* track = arena.drain_thread(thread)) return track;
  }
  return nullptr;
}

void ProbeSource::attach_to_new_arenas() {
  std::set<ino_t> alive;
  for (const pid_t pid : context_.processes) {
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
      arenas_.emplace_back(SharedArena::attach(*path, pid), context_, events_, *counted_);
    } catch (const Error& error) {
      if (refused_arenas_.insert(file.st_ino).second)
        context_.builder.add_loss(
            "probes", 1, fmt::format("child processes whose scopes are not recorded: {}", error.what()));
    }
  }
  arenas_.remove_if([&](ArenaReader& arena) {
    if (arena.in_use() || alive.contains(arena.inode())) return false;
    arena.finish();
    return true;
  });
}

}  // namespace cs::record
