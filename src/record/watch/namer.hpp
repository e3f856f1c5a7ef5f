// Gives samples and waits their names on a thread of its own, since reading debug information can take
// seconds, and then adds them to the session.
#pragma once

#include "model/waits.hpp"
#include "store/session_builder.hpp"
#include "symbols/symbolizer.hpp"

#include <atomic>
#include <deque>
#include <thread>

namespace cs::record {

// A stack or a variable. Its name is there once `is_named` is set.
struct Naming {
  std::variant<symbols::RawStack, symbols::Address> raw;
  std::atomic<bool> is_named = false;
  bool is_dropped = false;  // too many were waiting, so it never will be
  StackRef stack;
  std::string variable;
};
using NamingRef = std::shared_ptr<const Naming>;

// A wait whose stack and lock may have no names yet.
struct UnnamedWait {
  Wait wait;
  NamingRef stack;
  NamingRef variable;  // null unless what it waits for lies in a module's data

  // Empty until the names are there.
  [[nodiscard]] std::optional<Wait> named() const;
};

class Namer {
 public:
  Namer(store::SessionBuilder& builder, symbols::Symbolizer::Options options);
  ~Namer();
  Namer(const Namer&) = delete;
  Namer& operator=(const Namer&) = delete;

  NamingRef name(symbols::RawStack stack);
  NamingRef name(const symbols::Address& variable);

  void add(StackSample sample, NamingRef stack);
  void add(UnnamedWait wait);
  // `add` does this itself.
  void count_if_broken(const Naming& stack);

  // Lets the thread start on what is new.
  void hand_over();
  // Adds to the session what has its names by now.
  void flush(Nanos now_ns);
  // Waits for the rest of the names, for 30 s in all.
  void finish();

 private:
  struct Shared;
  struct UnnamedSample {
    StackSample sample;
    NamingRef stack;
  };
  NamingRef look_up(std::uint64_t hash, decltype(Naming::raw) raw);
  bool has_room_for(const Naming& stack);
  void count_lost(std::int64_t count);

  store::SessionBuilder& builder_;
  std::shared_ptr<Shared> shared_;
  std::thread thread_;
  std::vector<std::shared_ptr<Naming>> new_;
  std::unordered_map<std::uint64_t, NamingRef> recent_;  // by hash
  std::size_t recent_frames_ = 0;
  Nanos forget_at_ns_ = 0;
  std::size_t queued_ = 0;  // as of the latest hand-over or flush
  std::optional<std::chrono::steady_clock::time_point> give_up_at_;
  std::vector<UnnamedSample> samples_;
  std::vector<UnnamedWait> waits_;
};

}  // namespace cs::record
