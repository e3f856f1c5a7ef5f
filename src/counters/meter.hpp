#pragma once

#include "kernel/target.hpp"
#include "kernel/unavailable.hpp"
#include "model/records.hpp"

#include <memory>
#include <vector>

namespace cs::counters {

// A count since the previous reading, or a gauge's value now.
struct Amount {
  std::optional<Number> value;
  double coverage = 1;
};

struct Instance {
  enum class Kind : std::uint8_t { thread, cpu, other_threads, gpu };

  Kind kind = Kind::thread;
  int id = 0;

  auto operator<=>(const Instance&) const = default;
};

struct Reading {
  Amount whole;
  // What each instance counted. If there are any parts, those of a count add up to the whole. A thread
  // that counted nothing is left out.
  std::vector<std::pair<Instance, Amount>> parts;
};

// Reads one counter.
class Meter {
 public:
  Meter() = default;
  virtual ~Meter() = default;
  Meter(const Meter&) = delete;
  Meter& operator=(const Meter&) = delete;

  // Waits for at most this long until the meter knows whether it works, and returns a note or nothing. Throws
  // kernel::Unavailable.
  virtual std::string get_ready(Nanos /*most_ns*/) { return {}; }

  virtual Reading read(const kernel::Target& target) = 0;

  // Lets the meter start on the target's new threads now, since the next reading may be a long way off.
  virtual void follow(const kernel::Target& /*target*/) {}

  // What has happened since it was opened that its counter's note should say, or nothing.
  [[nodiscard]] virtual std::string_view later_note() const { return {}; }
};

struct OpenCounter {
  std::unique_ptr<Meter> meter;
  std::string note;  // What the counter leaves out, or where a substitute comes from.
};

// The most threads that one counter tells apart at a time. The others are added together.
inline constexpr std::size_t max_thread_instances = 64;

// Splits a counter's whole count among its threads, which are read just after the whole. What none of them
// accounts for was counted by threads that came and went unseen.
class ThreadSplit {
 public:
  void add(pid_t tid, const Amount& amount);
  // Adds a thread that is read for the first time. `count` is all that it has counted since it began, and
  // earlier wholes may have included some of that.
  void add_newcomer(pid_t tid, Number count) { newcomers_.emplace_back(tid, count); }

  // Returns the reading, whose whole is the sum of its parts. The parts were read later, so their sum may be
  // a little more than `whole`. The next reading is that much less.
  Reading finish(const Amount& whole);

 private:
  void place_newcomers(Number unexplained);

  Reading reading_;
  std::vector<std::pair<pid_t, Number>> newcomers_;
  Number in_threads_ = 0;
  Number ahead_ = 0;
};

}  // namespace cs::counters
