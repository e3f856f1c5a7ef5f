#include "modes.hpp"

#include <cyclescope/cyclescope.hpp>

#include <sys/resource.h>
#include <sys/wait.h>

#include <cmath>

namespace known {
namespace {

void nested(long calls) {
  for (long i = 0; i < calls; ++i) {
    CYCLESCOPE("outer");
    for (int j = 0; j < 3; ++j) {
      CYCLESCOPE("inner");
      CYCLESCOPE_NAMED(std::string("leaf ") + std::to_string(j));
    }
  }
}

void one_slow_call(long /*number*/) {
  for (int i = 0; i < 1001; ++i) {
    if (i == 600) CYCLESCOPE_EVENT("mark", "the slow call is next");
    CYCLESCOPE("work");
    spin_for(i == 600 ? 50ms : 100us);
  }
}

long faults_of_this_thread() {
  rusage usage{};
  getrusage(RUSAGE_THREAD, &usage);
  return usage.ru_minflt + usage.ru_majflt;
}

void print_faults_inside_scopes(long calls) {
  in_threads(1, [calls] {
    faults_of_this_thread();
    long faults = 0;
    {
      CYCLESCOPE("all");
      const long before = faults_of_this_thread();
      for (long i = 0; i < calls; ++i) CYCLESCOPE_NAMED(i % 2 == 0 ? "even" : "odd");
      faults = faults_of_this_thread() - before;
    }
    std::printf("%ld\n", faults);
  });
}

// A call each millisecond.
void paced(long calls) {
  for (long i = 0; i < calls; ++i) {
    CYCLESCOPE("paced");
    std::this_thread::sleep_for(1ms);
  }
}

// They come between two lines of input, from eight threads, among tagged spans and plotted values.
void flood_of_events(long each) {
  say("ready");
  wait_for_line();
  in_threads(8, [each] {
    for (long i = 0; i < each; ++i) {
      cyclescope::Span span("span");
      span.tag("round", i % 2);
      CYCLESCOPE_EVENT("flood", "%ld", i);
      CYCLESCOPE_VALUE("level", i);
    }
  });
  say("done");
  wait_for_line();
}

void recurse(long depth) {
  CYCLESCOPE("recurse");
  depth > 1 ? recurse(depth - 1) : spin_for(1ms);
}

void events(long count) {
  for (long i = 0; i < count; ++i) CYCLESCOPE_EVENT(i % 4 == 0 ? "rare" : "common", "event %ld", i);
}

void odd_text(long /*number*/) {
  std::string accents = "x";
  for (int i = 0; i < 600; ++i) accents += "é";
  CYCLESCOPE_EVENT("long", "%s", accents.c_str());
  CYCLESCOPE_EVENT("exact", "%s", std::string(1024, 'a').c_str());
  for (const char* name :
       {"=SUM(A1)", "a,\"b\"\nc", "\033[31mred", "<b>bold</b>", "'; DROP TABLE names; --", "bad \xff byte"})
    CYCLESCOPE_NAMED(name);
}

void values(long /*number*/) {
  for (const double value : {3.0, -1.5, double{NAN}, 8.0, double{INFINITY}}) CYCLESCOPE_VALUE("level", value);
  CYCLESCOPE_VALUE("page-faults", 7);
}

void classes(long /*number*/) {
  cyclescope::CycleProfiler first("first");
  cyclescope::CycleProfiler second("second");
  cyclescope::EventLog log(1);
  for (int i = 0; i < 10; ++i) {
    CYCLESCOPE("around");
    first.start();
    second.start();
    first.stop();
    log.record("log", "round %d", i);
    second.stop();
  }
  std::printf("%llu\n", static_cast<unsigned long long>(first.worst().value_or(0)));
}

void children(long calls) {
  nested(calls);
  if (fork() == 0) {
    nested(calls);
    execl("/proc/self/exe", "child", "nested", std::to_string(calls).c_str(), nullptr);
  }
  wait(nullptr);
}

void flood(long calls) {
  say("ready");
  wait_for_line();
  {
    CYCLESCOPE("around");
    for (long i = 0; i < calls; ++i) {
      CYCLESCOPE("flood");
      if (i == calls - 5) spin_for(200ms);
    }
  }
  say("done");
  wait_for_line();
}

void crash(long calls) {
  nested(calls);
  CYCLESCOPE("doomed");
  std::abort();
}

}  // namespace
}  // namespace known

int main(int argc, char** argv) {
  using namespace known;
  return run({{"nested", nested},
              {"threads", [](long calls) { in_threads(4, [calls] { nested(calls); }); }},
              {"one-slow-call", one_slow_call},
              {"faults-inside-scopes", print_faults_inside_scopes},
              {"recurse", recurse},
              {"events", events},
              {"odd-text", odd_text},
              {"values", values},
              {"classes", classes},
              {"children", children},
              {"flood", flood},
              {"paced", paced},
              {"flood-of-events", flood_of_events},
              {"crash", crash}},
             argc, argv);
}
