#include "query/culprit_words.hpp"

#include "base/units.hpp"
#include "query/stack_walk.hpp"
#include "query/waits.hpp"

namespace cs::query {
namespace {

// A wait that another thread ends.
bool is_for_a_thread(const Activity& activity) {
  return activity.awaited &&
         (activity.awaited->kind <= WaitKind::futex || activity.awaited->kind == WaitKind::gil);
}

bool is_a_sleep(const Activity& activity) {
  return activity.awaited && activity.awaited->kind == WaitKind::sleep;
}

// " for the mutex g_cache, held by flusher (4312)"
std::string purpose_of(const Session& session, const Activity& activity,
                       std::span<const HolderActivity> holders) {
  if (!activity.awaited || is_a_sleep(activity)) return "";
  return " " + purpose_words(*activity.awaited,
                             holders.empty() ? nullptr : &session.thread(holders.front().thread));
}

}  // namespace

std::string place_words(const Activity& activity, std::string_view scope) {
  const Frame* function = activity.function();
  const std::string place = function != nullptr                               ? frame_words(*function)
                            : activity.stack && is_in_kernel(*activity.stack) ? "the kernel"
                                                                              : "";
  if (place.empty()) return scope.empty() ? "" : fmt::format(" in {}", scope);
  const bool says_more = !scope.empty() && (function == nullptr || function->function != scope);
  return says_more ? fmt::format(" in {}, inside {}", place, scope) : " in " + place;
}

std::string holder_words(const HolderActivity& holder) {
  using State = HolderActivity::State;
  const Activity& activity = holder.activity;
  const std::string place = place_words(activity, {});
  if (holder.closes_cycle) return "closes a cycle";
  if (holder.state == State::preempted) return "was preempted";
  if (!activity.stack) {
    return fmt::format("{} ({})",
                       holder.state == State::on_cpu    ? "was on a CPU"
                       : holder.state == State::blocked ? "was blocked"
                                                        : "has no stack",
                       holder.why_no_stack);
  }
  if (!activity.awaited) return (holder.state == State::on_cpu ? "was on a CPU" : "was") + place;
  if (is_a_sleep(activity)) return "slept" + place;
  if (is_for_a_thread(activity)) return "waited" + place;
  const WaitKind kind = activity.awaited->kind;
  const Frame* function = activity.function();
  if (kind == WaitKind::child || kind == WaitKind::page_in)
    return fmt::format("waited{} for {}", place, awaited_words(*activity.awaited));
  return fmt::format("was in {}{}", awaited_words(*activity.awaited),
                     function != nullptr ? ", called from " + frame_words(*function) : "");
}

std::string waiting_words(const Session& session, const Culprit& culprit, std::string_view scope) {
  const Activity& activity = culprit.activity;
  const std::string place = place_words(activity, scope);
  const std::string purpose = purpose_of(session, activity, culprit.holders);
  const bool has_aside = place != place_words(activity, {}) && activity.function() != nullptr;
  std::string words =
      fmt::format("{} {}{}{}{}{}", is_a_sleep(activity) ? "slept" : "waited",
                  activity.estimated ? "about " : "", format_duration(static_cast<double>(activity.time_ns)),
                  place, has_aside && !purpose.empty() ? "," : "", purpose);
  for (std::span rest = culprit.holders; !rest.empty(); rest = rest.subspan(1)) {
    const HolderActivity& holder = rest.front();
    words += ", which " + holder_words(holder);
    if (is_for_a_thread(holder.activity)) words += purpose_of(session, holder.activity, rest.subspan(1));
  }
  if (const Nanos queued_ns = activity.queued_ns.value_or(0); queued_ns > activity.time_ns / 10)
    words += fmt::format("; for {} of that it had been woken, and had no CPU",
                         format_duration(static_cast<double>(queued_ns)));
  return words;
}

std::string rival_words(const Session& session, const Rival& rival) {
  if (rival.is_hypervisor) return "the hypervisor (steal)";
  if (!rival.thread) return "another process";
  return thread_words(session.thread(*rival.thread)) + (rival.among_others ? " and others" : "");
}

std::string coverage_words(const Culprit& culprit) {
  constexpr double well_covered = 0.75;
  if (!culprit.coverage) return "";
  std::string covered = *culprit.coverage < well_covered
                            ? fmt::format("stacks cover {} of the excess", format_share(*culprit.coverage))
                            : "";
  if (culprit.activity.stack) return covered;
  if (*culprit.coverage <= 0.5) return covered + ", too little to name a function";
  return fmt::format("{}{}no function is named, since {}", covered, covered.empty() ? "" : ", and ",
                     culprit.why_no_function);
}

}  // namespace cs::query
