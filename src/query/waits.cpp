#include "query/waits.hpp"

#include "base/units.hpp"
#include "store/streams/stacks.hpp"

namespace cs::query {
namespace {

// The tables keep the whole name.
std::string name_for_a_sentence(std::string name) {
  constexpr std::string_view noise = "(anonymous namespace)::";
  for (std::size_t at = 0; (at = name.find(noise, at)) != std::string::npos;) name.erase(at, noise.size());
  return name;
}

}  // namespace

std::vector<Wait> waits_in(Session& session, TimeRange range, std::optional<ThreadId> thread) {
  std::vector<Wait> waits = store::StackReader(session).waits(range, thread);
  std::erase_if(waits, [&](const Wait& wait) { return wait.during.within(range).empty(); });
  std::ranges::sort(waits, {}, [](const Wait& wait) { return std::pair(wait.during.from, wait.thread); });
  return waits;
}

std::vector<Deadlock> deadlocks(Session& session) {
  const std::vector<Wait> open = store::StackReader(session).open_waits_with_holders();
  std::vector<Deadlock> all;
  for (const std::vector<std::size_t>& places : find_deadlocks(open)) {
    Deadlock& deadlock = all.emplace_back();
    std::string words;
    for (const std::size_t place : places) {
      const Wait& wait = deadlock.cycle.emplace_back(open[place]);
      deadlock.since_ns = std::max(deadlock.since_ns, wait.during.from);
      words += words.empty() ? thread_words(session.thread(wait.thread)) + " waits " : ", which waits ";
      if (const Frame* frame = wait.stack->own_frame()) words += fmt::format("in {} ", frame_words(*frame));
      words += purpose_words(wait.awaited, wait.holder ? &session.thread(wait.holder->thread) : nullptr);
    }
    deadlock.sentence =
        fmt::format("deadlock since {}: {}", format_time(deadlock.since_ns, millisecond), words);
  }
  return all;
}

std::string thread_words(const Thread& thread) {
  return fmt::format("{} ({})", thread.name.empty() ? "thread" : thread.name, thread.tid);
}

std::string frame_words(const Frame& frame) {
  const std::string location = frame.location();
  const std::string function = name_for_a_sentence(frame.function);
  return location.empty() ? function
                          : fmt::format("{} ({})", function, location.substr(location.rfind('/') + 1));
}

std::string awaited_words(const Awaited& awaited) {
  const std::string& object = awaited.object;
  const std::string call = awaited.system_call.empty() ? awaited.word() : awaited.system_call;
  switch (awaited.kind) {
    case WaitKind::mutex:
    case WaitKind::rwlock:
    case WaitKind::condition:
    case WaitKind::semaphore:
    case WaitKind::futex:
      return object.empty() ? "a " + awaited.word()
                            : fmt::format("the {} {}", awaited.word(), name_for_a_sentence(object));
    case WaitKind::gil: return "the GIL";
    case WaitKind::join: return "a thread to end";
    case WaitKind::child: return "a child process";
    case WaitKind::page_in: return object.empty() ? "a page from the disk" : "a page of " + object;
    case WaitKind::socket:
      return fmt::format("{} on {}", call, object.empty() ? "a socket" : "the socket " + object);
    case WaitKind::pipe:
      return fmt::format("{} on {}", call, object.empty() ? "a pipe" : "the pipe " + object);
    default: return object.empty() ? call : fmt::format("{} of {}", call, object);
  }
}

std::string purpose_words(const Awaited& awaited, const Thread* holder) {
  if (holder == nullptr) return "for " + awaited_words(awaited);
  if (awaited.kind == WaitKind::join) return "to join " + thread_words(*holder);
  return fmt::format("for {}, held by {}", awaited_words(awaited), thread_words(*holder));
}

}  // namespace cs::query
