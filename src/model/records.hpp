// What a session holds.
#pragma once

#include "base/time.hpp"

#include <cstdint>
#include <optional>
#include <string>

namespace cs {

// Ids count up from 0 within one session.
enum class NameId : std::uint32_t {};
enum class ThreadId : std::uint32_t {};
enum class CounterId : std::uint32_t {};

template <typename Id>
constexpr std::uint32_t index_of(Id id) {
  return static_cast<std::uint32_t>(id);
}

// Holds every 64-bit count exactly, as well as fractions.
using Number = long double;

// A turn's name is that of one thread's turns, and a pool's is that of the same turns for all like threads.
enum class NameKind : std::uint8_t { scope, event_type, stall, turn, pool };

// A stall is a stretch in which a thread was off its CPU.
enum class StallKind : std::uint8_t { preempted, blocked };
constexpr const char* word_for(StallKind kind) {
  return kind == StallKind::blocked ? "blocked" : "preempted";
}

struct Name {
  NameId id{};
  NameKind kind = NameKind::scope;
  std::string text;
  std::string file;  // empty if unknown
  std::uint32_t line = 0;
  // The thread of a stall or a turn. It is empty if several threads share the name.
  std::optional<ThreadId> thread;
  std::optional<StallKind> stall;
};

struct Thread {
  ThreadId id{};
  std::int64_t pid = 0;
  std::int64_t tid = 0;
  std::string name;
  bool watched = false;  // the kernel's records name it, so its context switches are known
};

struct Call {
  NameId name{};
  ThreadId thread{};
  Nanos start_ns = 0;
  Nanos duration_ns = 0;
  Nanos self_ns = 0;
  std::uint32_t depth = 0;
  bool recursive = false;  // it is inside another call of the same scope
  bool span = false;       // it is a span's, and so is on no thread's stack
  bool moved = false;      // it began on another thread, or it is not known where

  [[nodiscard]] constexpr Nanos end_ns() const { return start_ns + duration_ns; }
  bool operator==(const Call&) const = default;
};

// Calls of one scope that began and have not ended. `start_ns` is the earliest of them.
struct OpenCalls {
  NameId name{};
  ThreadId thread{};
  Nanos start_ns = 0;
  std::uint32_t depth = 0;
  std::int64_t count = 1;
  // As far as a reader knows, neither their thread nor the recording has ended.
  bool running = false;
};

// Calls of one scope that ended within `during`, and that a full ring reduced to totals.
struct Fold {
  NameId name{};
  TimeRange during;
  std::int64_t count = 0;
  Nanos total_ns = 0;
  Nanos self_ns = 0;
  std::optional<Nanos> min_ns;
  std::optional<Nanos> max_ns;
};

struct Event {
  Nanos time_ns = 0;
  NameId type{};
  ThreadId thread{};
  std::string text;
  std::optional<Nanos> cost_ns;  // since the previous event of this type; empty for the first
  std::optional<Nanos> step_ns;  // since this thread's previous event; empty for the first
  // It is the first of its type. Any other event that has no cost came late, or after a pause.
  bool first = false;
};

enum class CounterKind : std::uint8_t { count, gauge, formula };

// Where a counter comes from, which is also its group in lists.
enum class CounterOrigin : std::uint8_t { process, hardware, machine, formula, value };

// The instance for threads that were not told apart.
inline constexpr const char* other_threads = "other threads";

struct Counter {
  CounterId id{};
  std::string name;
  CounterKind kind = CounterKind::count;
  CounterOrigin origin = CounterOrigin::process;
  std::string unit;     // such as "ns" or "bytes"; empty for a plain number
  std::string problem;  // why it gives no values; empty if it does
  std::string note;     // what it leaves out, or where a substitute comes from

  // An instance is a counter of its own: the part of `whole` that one thread or CPU counted.
  std::optional<CounterId> whole;
  std::string instance;
  // What the calls of one counted scope counted is a counter of its own too, with a sample for each call.
  std::optional<NameId> scope;

  [[nodiscard]] bool is_listed() const { return !whole && !scope; }
  bool operator==(const Counter&) const = default;
};

// A count over the interval that ends at `time_ns`, or a gauge's reading at that time.
struct Sample {
  CounterId counter{};
  Nanos time_ns = 0;
  Nanos interval_ns = 0;
  std::optional<Number> value;
  double coverage = 1;  // the share of the interval in which it really counted
  bool split = false;   // its instances have samples of the same interval, which add up to it
};

// Names of the counters from which counted scopes get a cause where the kernel's records cannot be had.
namespace usage_counter {
inline constexpr const char* cpu = "thread-cpu";
inline constexpr const char* faults = "thread-faults";
inline constexpr const char* waits = "voluntary-switches";
inline constexpr const char* preemptions = "involuntary-switches";
}  // namespace usage_counter

// A formula as it was written.
struct Formula {
  std::string name;
  std::string text;
  bool operator==(const Formula&) const = default;
};

// A stretch in which something was not recorded.
struct Gap {
  enum class Kind : std::uint8_t { pause, kernel_records };
  Kind kind = Kind::pause;
  TimeRange during;
};

struct Bookmark {
  Nanos time_ns = 0;
  std::string note;
  bool operator==(const Bookmark&) const = default;
};

struct Loss {
  std::string kind;
  std::int64_t count = 0;
  std::string detail;
};

}  // namespace cs
