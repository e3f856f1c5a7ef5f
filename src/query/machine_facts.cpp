#include "query/machine_facts.hpp"

#include "base/units.hpp"
#include "model/machine_load.hpp"
#include "store/schema.hpp"

#include <fmt/ranges.h>

#include <cmath>

namespace cs::query {

MachineFacts machine_facts(Session& session) {
  const auto text = [&](const char* key) { return plain_text(session.info(key)); };
  const auto number = [&](const char* key) { return number_in(session.info(key)); };
  return {text("cpu"),
          text("architecture"),
          text("kernel"),
          text(store::info_key::clock),
          number("cpus"),
          number(store::info_key::clock_hz),
          number(load_key::other_load),
          number(load_key::steal_share)};
}

Notices machine_differences(const MachineFacts& one, const MachineFacts& other, std::string_view one_label,
                            std::string_view other_label) {
  const auto both = [&](std::string_view what, const std::string& a, const std::string& b) {
    return fmt::format("{} {} {} and {} {}", what, a, one_label, b, other_label);
  };
  const auto differ = [](std::optional<double> a, std::optional<double> b, double by) {
    return a && b && std::abs(*a - *b) >= by;
  };
  std::vector<std::string> parts;
  for (const auto& [what, fact] : {std::pair{"the CPU was", &MachineFacts::cpu},
                                   {"the architecture was", &MachineFacts::architecture},
                                   {"the kernel was", &MachineFacts::kernel}}) {
    if (!(one.*fact).empty() && !(other.*fact).empty() && one.*fact != other.*fact)
      parts.push_back(both(what, one.*fact, other.*fact));
  }
  if (differ(one.cpus, other.cpus, 1))
    parts.push_back(both("the number of CPUs was", format_amount(one.cpus.value_or(0)),
                         format_amount(other.cpus.value_or(0))));
  // Virtual machines on different hardware may give their CPUs one name.
  if (const double hz = one.clock_hz.value_or(0);
      one.cpu == other.cpu && one.clock == other.clock && hz > 0 && differ(hz, other.clock_hz, hz / 50))
    parts.push_back(
        both("the clock ran at", format_amount(hz) + "Hz", format_amount(other.clock_hz.value_or(0)) + "Hz"));

  Notices notices;
  const auto tell = [&](std::string_view subject, const std::string& how) {
    notices.push_back(fmt::format("{} differs, so a change may not be the program's: {}", subject, how));
  };
  if (!parts.empty()) tell("the machine", fmt::to_string(fmt::join(parts, "; ")));
  // One busy CPU more means much among two, and nothing among a hundred.
  const double least_load = std::max(0.25, std::min(one.cpus.value_or(0), other.cpus.value_or(0)) / 10);
  if (differ(one.other_load, other.other_load, least_load))
    tell("the machine's load",
         both("other processes used", fmt::format("{:.1f} CPUs", one.other_load.value_or(0)),
              fmt::format("{:.1f}", other.other_load.value_or(0))));
  if (constexpr double least_steal = 0.02; differ(one.steal_share, other.steal_share, least_steal))
    tell("the machine's steal",
         both("the hypervisor took", format_share(one.steal_share.value_or(0)) + " of the CPU time",
              format_share(other.steal_share.value_or(0))));
  return notices;
}

}  // namespace cs::query
