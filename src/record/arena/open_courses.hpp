// Gathers each span's stretches from all the rings, and gives the session its course once it has ended.
#pragma once

#include "record/arena/unnested_calls.hpp"
#include "store/session_builder.hpp"

namespace cs::record {

class OpenCourses {
 public:
  // A span is known by the start that the probe stated, and its name.
  using Key = std::pair<store::Ticks, NameId>;

  OpenCourses(store::SessionBuilder& builder, const UnnestedCalls& unnested)
      : builder_(builder), unnested_(unnested) {}

  void enter(Key span, ThreadId thread, Nanos time_ns);
  void leave(Key span, ThreadId thread, Nanos time_ns);
  // `first_thread` is empty if the span's begin has not been read. It then comes through `note_first_thread`.
  void note_end(Key span, const Outlier& call, std::optional<ThreadId> first_thread);
  void note_first_thread(Key span, ThreadId thread) { open(span).first_thread = thread; }
  // A span that began by this time may lack stretches.
  void note_lost_until(store::Ticks time) { lost_until_ = std::max(lost_until_, time); }

  // Rings are read one after another, so a span's end may be read before its stretches. This hands over the
  // spans that ended before `time_ns`, up to which every ring has been read.
  void settle_until(Nanos time_ns);
  void forget_all();

  // Whether it has been entered, and has not been handed over.
  [[nodiscard]] bool is_open(Key span) const { return open_.contains(span); }
  [[nodiscard]] std::optional<Nanos> typical_ns(NameId name) const;

 private:
  static constexpr store::Ticks never = std::numeric_limits<store::Ticks>::min();

  struct Ended {
    Key span;
    Outlier call;
    std::optional<ThreadId> first_thread;
  };

  Course& open(Key span);
  // `has_twin` if a span with the same key has yet to be settled.
  void settle(const Ended& ended, bool has_twin);

  store::SessionBuilder& builder_;
  const UnnestedCalls& unnested_;
  std::map<Key, Course> open_;
  std::size_t stretches_ = 0;  // in all of those
  std::vector<Ended> ended_;
  bool has_stretches_ = false;
  store::Ticks lost_until_ = never;
  std::unordered_map<NameId, Typical> typical_;
};

}  // namespace cs::record
