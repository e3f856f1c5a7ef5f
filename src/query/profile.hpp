// Where the time went, by stack: what the flame graph draws, and the tables 'stacks' and 'functions' list.
#pragma once

#include "model/waits.hpp"
#include "query/tables.hpp"
#include "query/worst.hpp"

namespace cs::query {

// Which time a profile is of.
struct ProfileQuestion {
  TimeRange range;
  ThreadFilter threads;
  std::optional<NameId> inside;  // only the time inside the calls of this scope, or the turns of this name
  bool tail = false;  // only inside those above p99; with no `inside`, of the leading scope or turns
  std::optional<WorstCall> call;  // only the time inside this call or turn
  bool with_idle = true;          // whether idle waits count
  // If the range has more stacks than can be read in about this time, the profile is of its end, with a
  // notice.
  std::optional<Nanos> effort_ns;

  bool operator==(const ProfileQuestion&) const = default;
};

enum class ThreadState : std::uint8_t { on_cpu, blocked };

struct Profile {
  // All the time at one stack in one state. Stacks that differ only in their lines have an entry each.
  struct Entry {
    StackRef stack;
    ThreadState state = ThreadState::on_cpu;
    bool idle = false;
    Nanos time_ns = 0;
    std::int64_t samples = 0;  // for blocked time, the waits
  };
  std::vector<Entry> entries;
  // The length of the calls or turns that were asked about. The entries cover only a part of it.
  std::optional<Nanos> whole_ns;
  // Why it is empty or partial, that times are estimates, and which modules lack symbols.
  Notices notices;
};

Profile profile_of(Session& session, const ProfileQuestion& question);

}  // namespace cs::query
