#include "record/watch/idle_sites.hpp"

namespace cs::record {
namespace {

// A thread has usual places once it has waited so often at one.
constexpr double waits_for_a_habit = 4;

// A thread that often reads a socket or a pipe, or waits for a child, may be waiting for an answer and not
// for work.
bool may_await_an_answer(const WaitSite& site) {
  return site.idle != WaitSite::Idle::always &&
         (site.kind == WaitKind::socket || site.kind == WaitKind::pipe || site.kind == WaitKind::child ||
          site.kind == WaitKind::join);
}

}  // namespace

const IdleSites::Known* IdleSites::find(const WaitSite& site) const {
  const auto known = std::ranges::find(known_, site.key, [](const Known& other) { return other.site.key; });
  return known == known_.end() ? nullptr : &*known;
}

void IdleSites::add(const WaitSite& site, Nanos duration_ns) {
  if (site.idle == WaitSite::Idle::never || site.idle == WaitSite::Idle::if_known) return;
  // The shorter a wait is, the more like it have gone unseen.
  const std::int64_t others =
      std::min({unseen_, 2 * millisecond / std::max<Nanos>(duration_ns, 1), Nanos{64}});
  if (others > 0) unseen_ = 0;

  constexpr std::size_t most_sites = 16;
  auto known = std::ranges::find(known_, site.key, [](const Known& other) { return other.site.key; });
  if (known == known_.end()) {
    if (known_.size() == most_sites) known_.erase(std::ranges::min_element(known_, {}, &Known::waits));
    known = known_.insert(known_.end(), Known{site});
  }
  const auto waits = static_cast<double>(1 + others);
  known->waits = std::max(known->waits + waits, site.idle == WaitSite::Idle::always ? waits_for_a_habit : 0);
  known->looks = std::min(known->looks + 1, 100);
  known->length.add(duration_ns, waits);
  most_waits_ = std::max(most_waits_, known->waits);

  constexpr double memory = 1024;
  if (most_waits_ < memory) return;
  most_waits_ /= 2;
  for (Known& each : known_) each.waits /= 2;
}

void IdleSites::adopt(const WaitSite& site) {
  for (Known& known : known_) {
    if (known.site.key == site.key) known.waits = most_waits_;
  }
}

// The threads of many runtimes take turns between polling and sleeping on a condition, in any proportion.
bool IdleSites::is_frequent(const Known& known) const {
  const bool parks = known.site.kind == WaitKind::condition || known.site.kind == WaitKind::futex;
  return known.waits >= most_waits_ * (parks ? 0.3 : 0.6);
}

bool IdleSites::is_usual(const Known& known) const {
  if (!is_frequent(known)) return false;
  if (!may_await_an_answer(known.site)) return true;
  return std::ranges::none_of(known_, [&](const Known& other) {
    return is_frequent(other) &&
           (!may_await_an_answer(other.site) || other.length.ns() > 4 * known.length.ns().value_or(0));
  });
}

IdleSites::Verdict IdleSites::judge(const WaitSite& site) const {
  if (site.idle == WaitSite::Idle::never) return Verdict::busy;
  if (site.idle == WaitSite::Idle::always) return Verdict::idle;
  const Known* known = find(site);
  const bool has_habits = most_waits_ >= waits_for_a_habit;
  const bool usual = known != nullptr && is_usual(*known);
  if (usual && has_habits && known->looks > 1) return Verdict::idle;
  if (site.idle == WaitSite::Idle::if_known) return usual ? Verdict::seems_idle : Verdict::seems_busy;
  return usual || !has_habits ? Verdict::seems_idle : Verdict::seems_busy;
}

}  // namespace cs::record
