#include "query/steal.hpp"

#include "base/units.hpp"
#include "query/info_times.hpp"

#include <algorithm>

namespace cs::query {

Steals::Steals(Session& session)
    : steals_(steals_in(plain_text(session.info(load_key::steals)))),
      share_(number_in(session.info(load_key::steal_share)).value_or(0)),
      are_on_clocks_(!is_missing(session.info(load_key::clocks_omit_steal))) {
  if (steals_.empty()) return;
  const Nanos origin_ns = excerpt_origin_ns(session);
  for (Steal& steal : steals_) steal.during = {steal.during.from - origin_ns, steal.during.to - origin_ns};
}

std::string Steals::doubt_about(TimeRange call, Nanos excess_ns) const {
  if (excess_ns <= 0) return "";
  // The kernel counts steal at the CPU's next tick.
  const TimeRange counted{call.from, call.to + Steal::step_ns};
  Nanos stolen_ns = 0;
  for (const Steal& steal : steals_) {
    if (!steal.during.within(counted).empty()) stolen_ns = std::min(stolen_ns + steal.stolen_ns, end_of_time);
  }
  if (stolen_ns > 0 && 2 * (stolen_ns + Steal::step_ns) >= excess_ns) {
    return fmt::format("may include steal: the hypervisor took about {} from a CPU around then",
                       format_duration(static_cast<double>(stolen_ns)));
  }
  // A steal that is not listed is under one step, or no more than the least that is.
  constexpr double heavy_share = 0.01;
  const Nanos unlisted_ns =
      Steal::step_ns +
      (steals_.size() < Steal::most_kept ? 0 : std::ranges::min(steals_, {}, &Steal::stolen_ns).stolen_ns);
  if (share_ < heavy_share || 2 * unlisted_ns < excess_ns) return "";
  return fmt::format("may include steal: the hypervisor took {} of the machine's CPU time",
                     format_share(share_));
}

}  // namespace cs::query
