#include "record/watch/namer.hpp"

#include "base/text.hpp"
#include "record/own_thread.hpp"
#include "store/schema.hpp"

#include <condition_variable>

namespace cs::record {
namespace {

// These keep the memory bounded, at some tens of megabytes.
constexpr std::size_t most_recent_frames = 200'000;
constexpr std::size_t most_unnamed = 20'000;

}  // namespace

std::optional<Wait> UnnamedWait::named() const {
  if (!stack->is_named || (variable && !variable->is_named)) return std::nullopt;
  Wait result = wait;
  result.stack = stack->stack;
  if (!variable || variable->variable.empty()) return result;
  result.awaited.object = variable->variable;
  // The word that a condition's waiter sleeps on is at an offset that changes from one wait to the next.
  if (wait.awaited.kind == WaitKind::condition)
    result.awaited.object = variable->variable.substr(0, variable->variable.rfind("+0x"));
  return result;
}

// The thread may outlive the namer, if a file system keeps it waiting.
struct Namer::Shared {
  void run(symbols::Symbolizer::Options options) {
    symbols::Symbolizer symbolizer(options);
    std::unique_lock lock(mutex);
    while (true) {
      changed.wait(lock, [this] { return stopping || !queue.empty(); });
      if (stopping) return;
      const std::shared_ptr<Naming> naming = queue.front();
      lock.unlock();
      // Nobody wants the name of what was dropped meanwhile.
      const bool has_failed = naming.use_count() > 2 && !give_name(symbolizer, *naming);
      std::vector<symbols::Symbolizer::Problem> found = symbolizer.take_problems();
      lock.lock();
      queue.pop_front();
      failures += has_failed ? 1 : 0;
      std::ranges::move(found, std::back_inserter(problems));
      if (queue.empty()) changed.notify_all();
    }
  }

  // Debug information may be too large for the memory, and the recording goes on without it.
  static bool give_name(symbols::Symbolizer& symbolizer, Naming& naming) {
    bool worked = true;
    try {
      if (const auto* stack = std::get_if<symbols::RawStack>(&naming.raw)) {
        naming.stack = symbolizer.name(*stack);
      } else {
        naming.variable = symbolizer.name_of_variable(std::get<symbols::Address>(naming.raw));
      }
    } catch (const std::exception&) {
      naming.stack = std::make_shared<const Stack>(Stack{.cut_short = true});
      worked = false;
    }
    naming.is_named = true;
    return worked;
  }

  std::mutex mutex;
  std::condition_variable changed;
  std::deque<std::shared_ptr<Naming>> queue;
  std::vector<symbols::Symbolizer::Problem> problems;
  std::int64_t failures = 0;
  bool stopping = false;
};

Namer::Namer(store::SessionBuilder& builder, symbols::Symbolizer::Options options)
    : builder_(builder),
      shared_(std::make_shared<Shared>()),
      thread_(start_thread("cs-symbols", [shared = shared_, options] { shared->run(options); })) {}

Namer::~Namer() {
  std::unique_lock lock(shared_->mutex);
  shared_->stopping = true;
  const bool is_idle = shared_->queue.empty();
  lock.unlock();
  shared_->changed.notify_all();
  is_idle ? thread_.join() : thread_.detach();
}

NamingRef Namer::look_up(std::uint64_t hash, decltype(Naming::raw) raw) {
  if (recent_frames_ > most_recent_frames) {
    recent_.clear();
    recent_frames_ = 0;
  }
  NamingRef& known = recent_[hash];
  if (known && known->raw == raw) return known;
  const auto* stack = std::get_if<symbols::RawStack>(&raw);
  if (stack != nullptr && queued_ + new_.size() >= most_unnamed) {
    recent_.erase(hash);
    const auto dropped = std::make_shared<Naming>();
    dropped->is_dropped = true;
    dropped->raw = symbols::RawStack();
    return dropped;
  }
  recent_frames_ += 4 + (stack != nullptr ? stack->frames.size() : 0);
  new_.emplace_back(std::make_shared<Naming>())->raw = std::move(raw);
  return known = new_.back();
}

NamingRef Namer::name(symbols::RawStack stack) {
  const std::uint64_t hash = stack.hash();
  return look_up(hash, std::move(stack));
}

NamingRef Namer::name(const symbols::Address& variable) { return look_up(variable.value, variable); }

void Namer::count_lost(std::int64_t count) {
  builder_.add_loss(
      "unnamed-stacks", count,
      "stack samples and waits that were dropped because reading symbols took too long, or failed");
}

bool Namer::has_room_for(const Naming& stack) {
  if (stack.is_dropped || (!stack.is_named && samples_.size() + waits_.size() >= most_unnamed)) {
    count_lost(1);
    return false;
  }
  count_if_broken(stack);
  return true;
}

void Namer::count_if_broken(const Naming& stack) {
  using End = symbols::RawStack::End;
  if (const End end = std::get<symbols::RawStack>(stack.raw).end;
      end == End::bad_file || end == End::bad_stack)
    builder_.add_loss("broken-stacks", 1,
                      "stacks that are cut short because a program's or library's file is corrupt, "
                      "unreadable or replaced, or because the stack holds garbage");
}

void Namer::add(StackSample sample, NamingRef stack) {
  if (has_room_for(*stack)) samples_.push_back({std::move(sample), std::move(stack)});
}

void Namer::add(UnnamedWait wait) {
  if (has_room_for(*wait.stack)) waits_.push_back(std::move(wait));
}

void Namer::hand_over() {
  if (new_.empty()) return;
  {
    const std::lock_guard lock(shared_->mutex);
    std::ranges::move(std::exchange(new_, {}), std::back_inserter(shared_->queue));
    queued_ = shared_->queue.size();
  }
  shared_->changed.notify_all();
}

void Namer::flush(Nanos now_ns) {
  std::erase_if(samples_, [this](const UnnamedSample& unnamed) {
    if (!unnamed.stack->is_named) return false;
    StackSample sample = unnamed.sample;
    sample.stack = unnamed.stack->stack;
    builder_.add_stack_sample(std::move(sample));
    return true;
  });
  std::erase_if(waits_, [this](const UnnamedWait& unnamed) {
    std::optional<Wait> wait = unnamed.named();
    if (wait) builder_.add_wait(std::move(*wait));
    return wait.has_value();
  });
  // A remembered stack keeps its modules' files open, and a JIT may have put other code at its addresses.
  if (now_ns >= forget_at_ns_) {
    recent_.clear();
    recent_frames_ = 0;
    forget_at_ns_ = now_ns + 10 * second;
  }
  const std::lock_guard lock(shared_->mutex);
  queued_ = shared_->queue.size();
  if (shared_->failures > 0) count_lost(std::exchange(shared_->failures, 0));
  for (symbols::Symbolizer::Problem& problem : std::exchange(shared_->problems, {}))
    builder_.set_info(fmt::format("{}{}", store::info_key::symbols_prefix, to_valid_utf8(problem.module)),
                      std::move(problem.text));
}

void Namer::finish() {
  if (!give_up_at_) give_up_at_ = std::chrono::steady_clock::now() + std::chrono::seconds(30);
  hand_over();
  {
    std::unique_lock lock(shared_->mutex);
    shared_->changed.wait_until(lock, *give_up_at_, [this] { return shared_->queue.empty(); });
  }
  flush(0);
  count_lost(std::ssize(std::exchange(samples_, {})) + std::ssize(std::exchange(waits_, {})));
}

}  // namespace cs::record
