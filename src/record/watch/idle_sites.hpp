// Learns where one thread waits for work. docs/turns.md has the rules in words.
#pragma once

#include "model/typical.hpp"
#include "model/waits.hpp"

namespace cs::record {

// What a look at one wait tells of whether it is idle.
struct WaitSite {
  enum class Idle : std::uint8_t {
    never,   // such as a mutex or a file
    always,  // such as epoll_wait or accept
    if_usual,
    // It is in a late call, so it is idle only if the site is known to be, and says nothing of the site.
    if_known,
  };

  std::uint64_t key = 0;  // the same for all waits at one place
  WaitKind kind = WaitKind::system_call;
  Idle idle = Idle::never;
};

class IdleSites {
 public:
  enum class Verdict : std::uint8_t {
    idle,
    busy,
    seems_idle,  // these two may change as more waits are seen
    seems_busy,
  };
  static constexpr bool is_idle(Verdict verdict) {
    return verdict == Verdict::idle || verdict == Verdict::seems_idle;
  }

  // The thread's waits come in order, with or without a site.
  void add(const WaitSite& site, Nanos duration_ns);
  void add_unseen() { ++unseen_; }
  // The thread has left its usual places for this one.
  void adopt(const WaitSite& site);

  [[nodiscard]] Verdict judge(const WaitSite& site) const;

 private:
  struct Known {
    WaitSite site;
    double waits = 0;  // an estimate, which fades
    int looks = 0;
    Typical length;
  };
  [[nodiscard]] const Known* find(const WaitSite& site) const;
  [[nodiscard]] bool is_frequent(const Known& known) const;
  [[nodiscard]] bool is_usual(const Known& known) const;

  std::vector<Known> known_;
  double most_waits_ = 0;
  std::int64_t unseen_ = 0;
};

}  // namespace cs::record
