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
  enum class Kind : std::uint8_t { thread, cpu, other_threads };

  Kind kind = Kind::thread;
  int id = 0;

  auto operator<=>(const Instance&) const = default;
};

struct Reading {
  Amount whole;
  // If there are any, they add up to the whole. A thread that counted nothing is left out.
  std::vector<std::pair<Instance, Amount>> parts;
};

// Where one counter's readings come from.
class Meter {
 public:
  Meter() = default;
  virtual ~Meter() = default;
  Meter(const Meter&) = delete;
  Meter& operator=(const Meter&) = delete;

  virtual Reading read(const kernel::Target& target) = 0;

  // The target may have new threads, and the next reading may be a long way off.
  virtual void follow(const kernel::Target& /*target*/) {}
};

struct OpenCounter {
  std::unique_ptr<Meter> meter;
  std::string note;  // what it leaves out, or where a substitute comes from
};

// The threads of one counter that are told apart at any one time. The others are added together.
inline constexpr std::size_t max_thread_instances = 64;

// Splits a count among threads that are read just after it. What none of them accounts for was counted by
// threads that came and went unseen.
class ThreadSplit {
 public:
  void add(pid_t tid, const Amount& amount);
  // All that a thread has counted since it began. Earlier wholes may have taken in some of it.
  void add_newcomer(pid_t tid, Number count) { newcomers_.emplace_back(tid, count); }

  // The whole becomes the sum of the parts, which may be a moment ahead. The next reading makes up for that.
  Reading finish(const Amount& whole);

 private:
  void place_newcomers(Number unexplained);

  Reading reading_;
  std::vector<std::pair<pid_t, Number>> newcomers_;
  Number in_threads_ = 0;
  Number ahead_ = 0;
};

}  // namespace cs::counters
