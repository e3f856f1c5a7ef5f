#include "modes.hpp"

#include <cyclescope/cyclescope.hpp>

#include <atomic>
#include <cmath>
#include <random>

namespace known {
namespace {

enum class Colour { red, green };

// Both uses share the macro's site.
inline void tag_with(const char* key) { CYCLESCOPE_TAG(key, 1); }

void kinds(long /*number*/) {
  CYCLESCOPE("outer");
  CYCLESCOPE_TAG("twice", "first");
  {
    CYCLESCOPE("numbers");
    CYCLESCOPE_TAG("least", INT64_MIN);
    CYCLESCOPE_TAG("most", UINT64_MAX);
    CYCLESCOPE_TAG("double", 0.25);
    CYCLESCOPE_TAG("whole", 2.0);
    CYCLESCOPE_TAG("nan", NAN);
    CYCLESCOPE_TAG("bool", true);
    CYCLESCOPE_TAG("enum", Colour::green);
  }
  {
    CYCLESCOPE_COUNTED("texts");
    CYCLESCOPE_TAG(std::string("made") + " up", std::string("a\"b\n\xff"));
    CYCLESCOPE_TAG("view", std::string_view("abcdef", 3));
    CYCLESCOPE_TAG("empty", std::string_view());
    CYCLESCOPE_TAG("null", static_cast<const char*>(nullptr));
  }
  for (int round = 0; round < 2; ++round) {
    CYCLESCOPE("shared site");
    tag_with("a");
    tag_with("b");
  }
  { CYCLESCOPE("plain"); }
  CYCLESCOPE_TAG("twice", 2);
}

// Each call's tags say which it is, and the records fall on every place in a block.
void numbered(long calls) {
  in_threads(3, [calls] {
    for (long i = 0; i < calls; ++i) {
      CYCLESCOPE("outer");
      CYCLESCOPE_TAG("i", i);
      if (i % 3 != 0) continue;
      CYCLESCOPE("inner");
      CYCLESCOPE_TAG("text", std::to_string(i));
    }
  });
}

// One of 20 sizes is slow, unless `slow` is none of them.
void planted(long slow) {
  std::minstd_rand random(1);
  for (long i = 0; i < 20'000; ++i) {
    const long size = static_cast<long>(random() % 20) + 1;
    CYCLESCOPE("work");
    CYCLESCOPE_TAG("size", size);
    CYCLESCOPE_TAG("turn", i % 7);
    CYCLESCOPE_TAG("id", i);
    spin_for(size == slow ? 300us : 3us);
  }
}

// Two threads take turns with each span, and either may be the one whose ring is read first.
void relay(long count) {
  std::vector<cyclescope::Span> spans(static_cast<std::size_t>(count));
  std::atomic<long> begun = 0;
  const auto end_all = [&] {
    for (long i = 0; i < count; ++i) {
      while (begun <= i) std::this_thread::yield();
      spans[static_cast<std::size_t>(i)].tag("by", "ender");
      spans[static_cast<std::size_t>(i)].end();
    }
  };
  { CYCLESCOPE("first ring"); }
  std::thread beginner([&] {
    for (long i = 0; i < count; ++i, ++begun) {
      cyclescope::Span span("request");
      span.tag("i", i);
      span.tag("by", "beginner");
      spans[static_cast<std::size_t>(i)] = std::move(span);
    }
  });
  end_all();
  beginner.join();
}

void misfits(long /*number*/) {
  CYCLESCOPE_TAG("nowhere", 1);
  {
    CYCLESCOPE("crowded");
    for (int key = 0; key < 40; ++key) CYCLESCOPE_TAG("key " + std::to_string(key), key);
  }
  {
    CYCLESCOPE("long");
    std::string accents = "x";
    for (int i = 0; i < 600; ++i) accents += "é";
    CYCLESCOPE_TAG("text", accents);
  }
  CYCLESCOPE("around");
  CYCLESCOPE_BEGIN(first, "first");
  CYCLESCOPE_BEGIN(second, "second");
  CYCLESCOPE_TAG("before", 1);
  CYCLESCOPE_END(first);
  CYCLESCOPE_TAG("whose", 1);
  CYCLESCOPE_END(second);
  CYCLESCOPE_TAG("after", 1);
}

// It waits now and then, so that the ring never fills.
void many(long count, const std::function<void(long)>& tag) {
  for (long i = 0; i < count; ++i) {
    if (i % 10'000 == 0) std::this_thread::sleep_for(5ms);
    CYCLESCOPE("work");
    tag(i);
  }
}

void many_keys(long count) {
  many(count, [](long i) { CYCLESCOPE_TAG("key " + std::to_string(i), i); });
  CYCLESCOPE_NAMED("a late name");
}

// The ids do not compress.
void heavy(long count) {
  std::mt19937_64 random(1);
  many(count, [&](long i) {
    CYCLESCOPE_TAG("id", std::to_string(random()) + std::to_string(random()) + std::to_string(random()));
    if (i != 1000) return;
    CYCLESCOPE_TAG("planted", true);
    std::this_thread::sleep_for(500ms);
  });
}

// The recorder is stopped at the first line, and has caught up at the second.
void flood(long calls) {
  CYCLESCOPE("outer");
  cyclescope::Span span("span");
  CYCLESCOPE_TAG("status", "ok");
  span.tag("status", "ok");
  say("ready");
  wait_for_line();
  for (long i = 0; i < calls; ++i) {
    CYCLESCOPE("flood");
    CYCLESCOPE_TAG("i", i);
  }
  CYCLESCOPE_TAG("status", "failed");
  span.tag("status", "failed");
  CYCLESCOPE("unopened");
  say("full");
  wait_for_line();
  CYCLESCOPE_TAG("not the outer's", 1);
  CYCLESCOPE("inside");
  CYCLESCOPE_TAG("fits", 1);
}

}  // namespace
}  // namespace known

int main(int argc, char** argv) {
  using namespace known;
  return run({{"kinds", kinds},
              {"numbered", numbered},
              {"planted", planted},
              {"relay", relay},
              {"misfits", misfits},
              {"heavy", heavy},
              {"many-keys", many_keys},
              {"many-values",
               [](long count) {
                 many(count, [](long i) { CYCLESCOPE_TAG("id", "request " + std::to_string(i)); });
               }},
              {"flood", flood}},
             argc, argv);
}
