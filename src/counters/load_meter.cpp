#include "counters/load_meter.hpp"

#include "base/clocks.hpp"
#include "base/text.hpp"
#include "counters/proc_meters.hpp"

#include <algorithm>
#include <cmath>

namespace cs::counters {
namespace {

// The kernel counts in steps of 10 ms, so a shorter time would give mostly its rounding.
constexpr Nanos shortest_telling_ns = 100 * millisecond;

Nanos own_cpu_ns() { return clock_ns(CLOCK_PROCESS_CPUTIME_ID); }

double rounded_ratio(Nanos part_ns, Nanos whole_ns, double steps) {
  return std::round(steps * static_cast<double>(std::max<Nanos>(part_ns, 0)) /
                    static_cast<double>(whole_ns)) /
         steps;
}

}  // namespace

LoadMeter::LoadMeter(const kernel::Target& target) : own_ns_(own_cpu_ns()) {
  try {
    target_cpu_ = open_cpu_time(target);
  } catch (const kernel::Unavailable&) {
    // The whole machine is the target, or /proc hides the process, so the others' load is not known.
  }
  read_times(0);
  first_ = latest_;
  busy_ns_ = latest_.busy_ns;
}

void LoadMeter::read_times(Nanos now_ns) {
  const Nanos tick_ns = second / sysconf(_SC_CLK_TCK);
  Nanos most_stolen_ns = 0;
  for (const std::string_view line : split(file_.read(), '\n')) {
    if (!line.starts_with("cpu")) break;
    // The columns are user, nice, system, idle, iowait, irq, softirq and steal.
    const auto sum_ns = [&](std::initializer_list<std::size_t> columns) {
      Nanos sum = 0;
      for (const std::size_t column : columns)
        sum += static_cast<Nanos>(kernel::number_at(line, column).value_or(0)) * tick_ns;
      return sum;
    };
    const Nanos stolen_ns = sum_ns({8});
    if (line.starts_with("cpu ")) {
      latest_ = {sum_ns({1, 2, 3, 4, 5, 6, 7, 8}), sum_ns({1, 2, 3, 6, 7}), sum_ns({6}), stolen_ns};
    } else {
      Nanos& before_ns =
          stolen_ns_.try_emplace(kernel::number_at(line.substr(3), 0).value_or(0), stolen_ns).first->second;
      most_stolen_ns = std::max(most_stolen_ns, stolen_ns - std::exchange(before_ns, stolen_ns));
    }
  }
  if (most_stolen_ns > 0) keep({{read_at_ns_, now_ns}, most_stolen_ns});
  read_at_ns_ = now_ns;
}

void LoadMeter::keep(const Steal& steal) {
  steals_.push_back(steal);
  if (steals_.size() > Steal::most_kept)
    steals_.erase(std::ranges::min_element(steals_, {}, &Steal::stolen_ns));
}

void LoadMeter::add_other_load(const kernel::Target& target) {
  const std::optional<Number> target_ns = target_cpu_ ? target_cpu_->read(target).whole.value : std::nullopt;
  const Nanos busy_ns = latest_.busy_ns - std::exchange(busy_ns_, latest_.busy_ns);
  const Nanos own_before_ns = std::exchange(own_ns_, own_cpu_ns());
  const Nanos passed_ns = read_at_ns_ - std::exchange(used_at_ns_, read_at_ns_);
  if (!target_ns) return;
  others_ns_ += busy_ns - static_cast<Nanos>(*target_ns) - (own_ns_ - own_before_ns);
  known_ns_ += passed_ns;
}

MachineLoad LoadMeter::finish(const kernel::Target& target, Nanos now_ns) {
  read_times(now_ns);
  add_other_load(target);
  // A kernel that times interrupts leaves those out of the threads' clocks too.
  MachineLoad load{.steals = steals_,
                   .clocks_omit_steal = latest_.stolen_ns > 0 && latest_.interrupts_ns == 0};
  const Nanos all_ns = latest_.all_ns - first_.all_ns;
  if (all_ns <= 0 || now_ns < shortest_telling_ns) return load;
  load.steal_share = std::min(rounded_ratio(latest_.stolen_ns - first_.stolen_ns, all_ns, 1e6), 1.0);
  if (known_ns_ >= shortest_telling_ns) load.other_load = rounded_ratio(others_ns_, known_ns_, 100);
  return load;
}

std::optional<MachineLoad> LoadMeter::follow(const kernel::Target& target, Nanos now_ns) {
  if (now_ns < next_read_ns_) return std::nullopt;
  // The file is long where there are many CPUs, so it is read less often there.
  next_read_ns_ = now_ns + std::clamp(4 * millisecond * std::ssize(stolen_ns_), 90 * millisecond, second);
  if (now_ns >= next_figures_ns_) {
    next_figures_ns_ = now_ns + std::min(now_ns, second);
    return finish(target, now_ns);
  }
  read_times(now_ns);
  return std::nullopt;
}

}  // namespace cs::counters
