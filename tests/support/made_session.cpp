#include "support/made_session.hpp"

#include "store/schema.hpp"
#include "store/session_builder.hpp"
#include "store/session_writer.hpp"

#include <cmath>
#include <random>

namespace cs::test {
namespace {

class Maker {
 public:
  explicit Maker(const MadeSession::Recipe& recipe) : recipe_(recipe), random_(recipe.seed) {
    for (std::uint32_t scope = 0; scope < MadeSession::scope_count; ++scope)
      builder.name(NameKind::scope, fmt::format("scope {}", scope), "made.cpp", scope + 1);
    for (const char* type : {"tick", "tock"}) builder.name(NameKind::event_type, type);
    for (std::size_t thread = 0; thread < stacks_.size(); ++thread)
      builder.add_thread(100, 100 + static_cast<std::int64_t>(thread), "maker");
    builder.add_counter({.name = "faults"});
    builder.add_counter({.name = "level", .kind = CounterKind::gauge, .origin = CounterOrigin::value});
    builder.set_info(store::info_key::command, "./made --up");
    builder.set_info(store::info_key::clock_hz, second);
  }

  void step() {
    // Pauses spread over every order of magnitude.
    now() +=
        std::llround(std::pow(recipe_.longest_pause_ns, std::uniform_real_distribution<double>()(random_)));
    const ThreadId thread{below(2)};
    const std::vector<Call>& stack = stacks_.at(index_of(thread));
    const std::uint32_t choice = below(12);
    if (choice == 0) {
      made.events.push_back({now(), below(3) == 0 ? MadeSession::tock : MadeSession::tick, thread,
                             fmt::format("event {}", made.events.size())});
      builder.add_event(now(), made.events.back().type, thread, made.events.back().text);
    } else if (choice <= 2) {
      const bool counts = choice == 1;
      made.samples.push_back({counts ? MadeSession::faults : MadeSession::level, now(),
                              counts ? now() - std::exchange(last_count_ns_, now()) : 0, below(1000)});
      builder.add_sample(made.samples.back());
    } else if (stack.empty() || (stack.size() < 20 && below(2) == 0)) {
      begin(thread);
    } else {
      end(thread);
    }
  }

  void end_all() {
    for (const ThreadId thread : {ThreadId{0}, ThreadId{1}}) {
      for (++now(); !stacks_.at(index_of(thread)).empty(); ++now()) end(thread);
    }
  }

  Nanos& now() { return made.end_ns; }

  MadeSession made;
  store::SessionBuilder builder;

 private:
  std::uint32_t below(std::uint32_t limit) { return static_cast<std::uint32_t>(random_() % limit); }

  void begin(ThreadId thread) {
    std::vector<Call>& stack = stacks_.at(index_of(thread));
    const NameId name{below(MadeSession::scope_count)};
    const bool recursive =
        std::any_of(stack.begin(), stack.end(), [&](const Call& open) { return open.name == name; });
    stack.push_back({name, thread, now(), 0, 0, static_cast<std::uint32_t>(stack.size()), recursive});
    builder.track(thread).begin(name, now());
  }

  void end(ThreadId thread) {
    std::vector<Call>& stack = stacks_.at(index_of(thread));
    Call call = stack.back();
    stack.pop_back();
    call.duration_ns = now() - call.start_ns;
    call.self_ns += call.duration_ns;
    if (!stack.empty()) stack.back().self_ns -= call.duration_ns;
    made.calls.push_back(call);
    builder.track(thread).end(now());
  }

  MadeSession::Recipe recipe_;
  std::mt19937 random_;
  std::array<std::vector<Call>, 2> stacks_;
  Nanos last_count_ns_ = 0;
};

}  // namespace

MadeSession make_session(const std::filesystem::path& path, const MadeSession::Recipe& recipe) {
  store::SessionWriter writer(path, store::IfExists::replace);
  writer.publish();
  if (recipe.max_size_bytes) writer.limit_size(*recipe.max_size_bytes);
  Maker maker(recipe);
  for (int step = 1; step <= recipe.steps; ++step) {
    maker.step();
    if (step % 250 != 0) continue;
    writer.write(maker.builder.take_batch(maker.now()));
    if (recipe.after_batch) recipe.after_batch(step);
  }
  maker.end_all();
  writer.write(recipe.finished ? maker.builder.take_last_batch(maker.now())
                               : maker.builder.take_batch(maker.now()));
  if (recipe.finished) writer.finish();
  return maker.made;
}

}  // namespace cs::test
