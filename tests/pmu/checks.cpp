// Checks hardware counters against a loop whose instructions are known, through the probe and through the
// recorder's reader. It runs natively, and in an emulated arm64 machine, where counts are exact.
#include "counters/counter_set.hpp"
#include "probe/core/thread_events.hpp"

#include <cyclescope/counters.hpp>

#include <sys/wait.h>

#include <cmath>
#include <memory>
#include <thread>

namespace {

using namespace cs::counters;
using namespace cs::kernel;
using cyclescope::Counters;

int failures = 0;
bool emulated = false;

void check(bool holds, const std::string& what) {
  failures += holds ? 0 : 1;
  std::printf("%s %s\n", holds ? "ok  " : "FAIL", what.c_str());
}

void check_near(const char* what, std::optional<cs::Number> count, cs::Number expected, cs::Number leeway) {
  check(count && std::abs(*count - expected) <= leeway,
        fmt::format("{}: {:.0f}, for {:.0f} within {:.0f}", what, count.value_or(NAN), expected, leeway));
}

// A real CPU counts a few more for each interrupt.
cs::Number noise(cs::Number count) { return emulated ? 0 : 200 + count / 1000; }

// Retires this many instructions, and a constant number for the call.
__attribute__((noinline)) void retire(long instructions) {
  long rounds = instructions / 2;
#if defined(__aarch64__)
  __asm__ volatile("1: subs %0, %0, #1\n b.ne 1b" : "+r"(rounds) : : "cc");
#else
  __asm__ volatile("1: dec %0\n jnz 1b" : "+r"(rounds) : : "cc");
#endif
}

constexpr long million = 1'000'000;

// Whatever the amounts, a region runs the same code around them, so the least that one counts for the
// smallest amount is its overhead. A read that an interrupt falls into is repeated, and counts more.
template <typename Region>
void check_region(const char* what, long expected, Region region) {
  const auto least = [&](long amount) {
    std::optional<cs::Number> count;
    for (int attempt = 0; attempt < 5; ++attempt) {
      if (const std::optional<std::uint64_t> now = region(amount))
        count = std::min<cs::Number>(*now, count.value_or(*now));
    }
    return count;
  };
  const std::optional<cs::Number> small = least(2);
  const std::optional<cs::Number> large = least(2 + million);
  check_near(what, small && large ? std::optional(*large - *small) : std::nullopt, expected, noise(expected));
}

void check_regions(const char* name) {
  Counters counters({name, "cycles"});
  check_region(name, million, [&](long amount) {
    counters.start();
    retire(amount);
    return counters.stop()[0];
  });
  const auto nest = [&](long amount) {
    counters.start();
    retire(3 * amount);
    counters.start();
    retire(7 * amount);
    const auto inner = counters.stop()[0];
    return std::pair(inner, counters.stop()[0]);
  };
  check_region("inner", 7 * million, [&](long amount) { return nest(amount).first; });
  check_region("outer", 10 * million, [&](long amount) { return nest(amount).second; });
  check_region("after a reset, and around a pause", 2 * million, [&](long amount) {
    retire(amount);
    counters.reset();
    retire(amount);
    counters.pause();
    retire(5 * amount);
    counters.resume();
    retire(amount);
    return counters.read()[0];
  });
  check(counters.read()[1] > 0U && counters.read().coverage(1) == 1, "cycles count beside it");
}

void check_user_space_reads(bool after_rotation) {
  const auto system_reads = [] { return number_at(value_of(read_file("/proc/self/io"), "syscr"), 0); };
  const bool allowed = read_file("/proc/sys/kernel/perf_user_access") == "1" ||
                       number_at(read_file("/sys/bus/event_source/devices/cpu/rdpmc"), 0) > 0U;
  Counters counters({"instructions", "cycles"});
  if (after_rotation) {
    const Counters rivals(std::vector<std::string>(12, "instructions"));
    retire(20 * million);
    check(counters.read().coverage(0) < 1, "the group has had to take turns");
  }
  retire(after_rotation ? 5 * million : 2);
  const std::optional<std::uint64_t> before = system_reads();
  for (int i = 0; i < 1000; ++i) static_cast<void>(counters.read());
  const std::uint64_t reads = system_reads().value_or(0) - before.value_or(0);
  // Elsewhere, a hybrid CPU or another user of the PMU may call for more.
  const bool is_right = allowed ? reads < 10 : reads >= 1000 && (!emulated || reads < 1010);
  check(before && is_right, fmt::format("1000 reads of a group take {} system calls, with user access {}",
                                        reads, allowed ? "allowed" : "forbidden"));
}

void check_clock() {
  namespace detail = cyclescope::detail;
  const auto hertz = [](long instructions) {
    const std::uint64_t start_ns = detail::monotonic_ns();
    const std::uint64_t start = cyclescope_read_cycle_clock();
    retire(instructions);
    std::this_thread::sleep_for(std::chrono::milliseconds(200));
    const std::uint64_t ticks = cyclescope_read_cycle_clock() - start;
    return 1e9L * ticks / (detail::monotonic_ns() - start_ns);
  };
#if defined(__aarch64__)
  std::uint64_t expected = 0;
  __asm__("mrs %0, cntfrq_el0" : "=r"(expected));
  check(detail::choose_clock() == detail::Clock::cycles, "scopes use the cycle clock");
#else
  const cs::Number expected = hertz(2);
#endif
  check_near("the clock's rate", hertz(20 * million), expected, expected / (emulated ? 1000 : 10));
}

// Each is a counter of instructions, under a name of its own.
std::vector<Request> twelve_requests() {
  std::vector<Request> requests(12, parse_requests({{"instructions"}}).front());
  for (std::size_t i = 0; i < requests.size(); ++i) requests[i].name += std::to_string(i);
  return requests;
}

std::vector<Amount> read_all(const CounterSet& set, const Target& target) {
  std::vector<Amount> amounts;
  for (const CounterSet::Member& member : set.members())
    amounts.push_back(member.meter ? member.meter->read(target).whole : Amount{std::nullopt, 0});
  return amounts;
}

void check_multiplexing() {
  // Emulated instructions all take the same time. Real ones do not, and the PMU may have room for all.
  const long amount = (emulated ? 200 : 2000) * million;
  const auto check_scaled = [&](const char* what, std::optional<cs::Number> count, double coverage) {
    check_near(what, count, amount, amount / (emulated ? 50.0L : 10.0L));
    if (emulated) check(coverage > 0.3 && coverage < 0.8, fmt::format("its coverage is {:.2f}", coverage));
  };
  {
    Counters counters(std::vector<std::string>(12, "instructions"));
    retire(amount);
    const cyclescope::Counts counts = counters.read();
    for (std::size_t i = 0; i < 12; ++i)
      check_scaled("one of 12 in the probe", counts[i], counts.coverage(i));
    counters.start();
    const cyclescope::Counts brief = counters.stop();
    if (emulated) {
      check(!brief[0] != !brief[11] && !counters.why_missing(brief[0] ? 11 : 0).empty(),
            "in a brief region, a group that had no turn has no value, and says why");
    }
  }
  const Target self(TargetKind::running, getpid());
  CounterSet set(self, {});
  set.add(twelve_requests());
  retire(amount);
  for (const Amount& count : read_all(set, self))
    check_scaled("one of 12 in the recorder", count.value, count.coverage);
  const std::vector<Amount> brief = read_all(set, self);
  if (emulated) {
    check(std::any_of(brief.begin(), brief.end(), [](const Amount& count) { return !count.value; }),
          "an interval in which a counter had no turn is a gap");
  }
}

// The emulated PMU has six registers for these, and the two sets want eight.
void check_counted_scopes_beside_the_recorder() {
  const Target self(TargetKind::running, getpid());
  CounterSet set(self, {});
  const std::vector<Request> requests = twelve_requests();
  set.add(std::span(requests).first(4));
  const auto events = std::make_unique<perf::ThreadEvents>();
  events->keep_registers();
  perf::Reason reason{};
  for (int i = 0; i < 4; ++i) events->add(requests.front().event.value(), reason);
  read_all(set, self);
  int exact = 0;
  for (int call = 0; call < 100; ++call) {
    std::array<perf::Reading, 4> from{};
    std::array<perf::Reading, 4> to{};
    events->read(from.data());
    retire(million);
    const bool are_read = events->read(to.data()) == 0b1111;
    const cyclescope_count count = perf::count_between(from[3], to[3]);
    exact +=
        are_read && count.coverage == 1 && count.value >= million && count.value < million + 2000 ? 1 : 0;
  }
  check(exact == 100, fmt::format("{} of 100 counted calls are exact beside the recorder", exact));
  for (const Amount& count : read_all(set, self))
    check_near("the recorder's estimate beside them", count.value, 100 * million, 5 * million);
  events->close();
}

void check_launched_command() {
  std::array<int, 2> go{};
  const pid_t child = pipe(go.data()) == 0 ? fork() : -1;
  if (child == 0) {
    char byte = 0;
    if (read(go[0], &byte, 1) == 1)
      retire(20 * million);  // This comes before the command, and is not its own.
    execl("/proc/self/exe", "checks", "three-threads", nullptr);
    _exit(127);
  }
  const Target target(TargetKind::before_exec, child);
  CounterSet set(target, {});
  set.add(parse_requests({{"{instructions,cycles}:u"}}));
  check(write(go[1], "", 1) == 1 && waitpid(child, nullptr, 0) == child, "a command with three threads runs");
  const std::vector<Amount> amounts = read_all(set, target);
  // A native one is linked dynamically, which takes some millions.
  check_near("its instructions", amounts[0].value, 150 * million, emulated ? million / 5 : 15 * million);
  check(amounts[1].value > 0, "its cycles count in the same group");
}

void check_refusal() {
  const Counters counters({"instructions", "page-faults"});
  const Target self(TargetKind::running, getpid());
  CounterSet set(self, {});
  set.add(parse_requests({{"instructions,page-faults"}}));
  for (const std::string& reason : {counters.why_missing(0), set.members()[0].counter.problem})
    check(reason.find("perf_event_paranoid is 3") != std::string::npos, "the reason: " + reason);
  const std::vector<char> fresh(std::size_t{1} << 20U, 1);
  __asm__ volatile("" : : "r"(fresh.data()) : "memory");
  const std::vector<Amount> amounts = read_all(set, self);
  check(!counters.read()[0] && !amounts[0].value, "instructions are missing");
  check(counters.read()[1] > 0U && amounts[1].value > 0, "page faults still count");
}

}  // namespace

int main(int argc, char** argv) {
  const std::string_view mode = argc > 1 ? argv[1] : "native";
  emulated = mode != "native";
  if (mode == "three-threads") {
    std::array<std::jthread, 3> threads;
    for (std::jthread& thread : threads) thread = std::jthread(retire, 50 * million);
    return 0;
  }
  if (mode == "refused") {
    check_refusal();
    return failures;
  }
  if (const Counters trial({"instructions"}); !emulated && !trial.read()[0]) {
    std::printf("Skipped: %s\n", trial.why_missing(0).c_str());
    return 77;
  }
  check_regions("instructions");
  check_user_space_reads(false);
  if (mode == "system-calls") return failures;
  if (emulated) {
    check_regions("r8");
    check_regions("armv8_pmuv3/inst_retired/");
    const std::string reason = Counters({"cache-misses"}).why_missing(0);
    check(reason == "this CPU does not have this event", "cache-misses: " + reason);
  }
  check_clock();
  check_multiplexing();
  if (emulated) check_user_space_reads(true);
  if (emulated) check_counted_scopes_beside_the_recorder();
  check_launched_command();
  return failures;
}
