// What a slow call was doing for most of its excess, by its stacks and waits, and who kept it waiting. A
// wrong function is worse than none, so a place is named only if it is seen to hold more than half of the
// excess.
#pragma once

#include "query/call_search.hpp"
#include "query/routes.hpp"
#include "query/stack_excess.hpp"
#include "query/thread_states.hpp"
#include "store/streams/stacks.hpp"

namespace cs::query {

// Where a thread spent most of some time. It is empty if no place can be named.
struct Activity {
  StackRef stack;
  // For a thread that was blocked there. It has no object if the waits were for several.
  std::optional<Awaited> awaited;
  Nanos time_ns = 0;
  std::vector<Wait> waits;         // the single ones there, not clipped
  std::optional<Nanos> queued_ns;  // the part of `time_ns` in which it had been woken, and had no CPU yet
  bool estimated = false;

  // The stack's innermost frame outside the runtime libraries, or null.
  [[nodiscard]] const Frame* function() const { return stack ? stack->own_frame() : nullptr; }
};

// A thread that held the lock, or was being joined, for most of a wait.
struct HolderActivity {
  enum class State : std::uint8_t { unknown, on_cpu, preempted, blocked };

  ThreadId thread{};
  Nanos held_ns = 0;
  State state = State::unknown;  // for most of that time
  Activity activity;
  std::string why_no_stack;
  bool closes_cycle = false;  // it is the call's thread, or an earlier holder
};

struct Culprit {
  Activity activity;
  std::vector<HolderActivity> holders;  // each holds what the one before it waits for
  std::optional<Rival> rival;
  std::optional<double> coverage;  // the share of the excess that stacks are sure to cover; empty with none
  std::string why_no_function;
};

// One part of a call's time, such as that on the CPU, beside a typical call's.
struct PartOfCall {
  Call call;
  Nanos time_ns = 0;
  Nanos typical_ns = 0;

  [[nodiscard]] Nanos excess_ns() const { return time_ns - typical_ns; }
};

// For one snapshot.
class Culprits {
 public:
  explicit Culprits(Session& session);

  [[nodiscard]] bool is_watched() const { return watched_; }
  [[nodiscard]] bool has_waits() const { return reader_.has_waits(); }

  // `typical` are calls near the median. With `follow`, it finds the holders too.
  Culprit of_blocked(const PartOfCall& part, std::span<const FoundCall> typical, bool follow = true);
  Culprit of_running(const PartOfCall& part, Nanos median_ns);

 private:
  // Waits of one kind at one line. Where there is no function of the program's, the stack stands in.
  using Place = std::tuple<std::string, const Frame*, const Stack*>;
  using Stretches = std::vector<Stretch>;  // in order, and with no overlaps
  struct TypicalWaits {
    std::map<Place, Nanos> at;
    Nanos total_ns = 0;
  };

  std::map<Place, Activity> waits_by_place(const Stretches& stretches);
  const TypicalWaits& typical_waits(NameId name, std::span<const FoundCall> calls);
  SampledTime samples_within(const Stretches& stretches, Nanos excess_ns);
  const SampledTime& typical_samples(NameId name, Nanos median_ns);
  Activity running_activity(const SampledTime& sampled, const TypicalRun& typical, Nanos excess_ns,
                            std::string& why_none) const;
  void follow_holders(Stretches stretches, Culprit& culprit);
  void find_common_place(HolderActivity& holder, const Stretches& held);
  void look_at(HolderActivity& holder, const Stretches& held);

  Session& session_;
  store::StackReader reader_;
  Routes routes_{session_};
  bool watched_;
  std::string no_samples_;
  std::string no_waits_;
  std::map<NameId, TypicalWaits> typical_waits_;
  std::map<NameId, SampledTime> typical_samples_;
};

}  // namespace cs::query
