#include "record/collector.hpp"

#include "model/losses.hpp"
#include "store/schema.hpp"

#include <poll.h>

#include <cmath>

namespace cs::record {
namespace {

constexpr Nanos busy_read_every_ns = 10 * millisecond;
constexpr Nanos batch_every_ns = 100 * millisecond;

}  // namespace

Collector::Collector(Sources sources, store::BatchSink& sink)
    : sources_(std::move(sources)), context_(*sources_.context), sink_(sink) {
  sink_.write(context_.builder.take_batch(0));
  context_.write_batch = [this] { write_batch(now_ns()); };
}

void Collector::start() {
  for (const auto& source : sources_.list) source->start();
  try {
    sink_.publish();
  } catch (const Error&) {
    failure_ = std::current_exception();
  }
}

bool Collector::is_busy() const {
  return totals_.calls > 0 ||
         std::ranges::any_of(sources_.list, [](const auto& source) { return source->is_busy(); });
}

void Collector::wait(std::span<const int> fds, Nanos most_ns) {
  std::vector<pollfd> all(sources_.list.size());
  for (const int fd : fds) all.push_back({fd, POLLIN, 0});
  // A program that has a probe mostly starts it early.
  const bool hurries = is_busy() || totals_.elapsed_ns < 200 * millisecond;
  const Nanos until_ns =
      now_ns() + std::clamp<Nanos>(most_ns, 0, hurries ? busy_read_every_ns : batch_every_ns);
  while (true) {
    // A glance may change what a source waits on.
    for (std::size_t index = 0; index < sources_.list.size(); ++index)
      all[index] = {sources_.list[index]->wake_fd(), POLLIN, 0};
    const Nanos glance_ns = failure_ ? end_of_time : next_glance_ns();
    // A read takes the place of the last glance, so that the thread does not wake twice in a row.
    const bool is_last = glance_ns > until_ns - millisecond;
    const timespec timeout{0, std::max<Nanos>(std::min(glance_ns, until_ns) - now_ns(), 0)};
    if (ppoll(all.data(), all.size(), &timeout, nullptr) != 0 || is_last) break;
    glance();
  }
  for (std::size_t index = 0; index < sources_.list.size(); ++index) {
    if (all[index].revents != 0) sources_.list[index]->woken();
  }
}

Nanos Collector::next_glance_ns() const {
  Nanos next_ns = end_of_time;
  for (const auto& source : sources_.list) next_ns = std::min(next_ns, source->next_glance_ns());
  return next_ns;
}

void Collector::glance() {
  try {
    check_clock();
    for (const Nanos started_ns = now_ns(); const auto& source : sources_.list) {
      if (source->next_glance_ns() <= started_ns) source->glance(started_ns);
    }
  } catch (const std::exception&) {
    failure_ = std::current_exception();
  }
}

void Collector::set_paused(bool paused) {
  if (paused == paused_at_ns_.has_value()) return;
  read_sources(now_ns());
  if (!paused) note_pause(now_ns());
  for (const auto& source : sources_.list) source->set_paused(paused);
  paused_at_ns_ = paused ? std::optional(now_ns()) : std::nullopt;
}

void Collector::note_pause(Nanos until_ns) {
  if (paused_at_ns_)
    context_.builder.add_gap({Gap::Kind::pause, {*paused_at_ns_, std::max(*paused_at_ns_, until_ns) + 1}});
}

void Collector::check_clock() {
  if (!context_.timebase.observe(read_clocks(context_.timebase.clock()))) return;
  context_.builder.add_loss(
      "clock-jumps", 1,
      "times that the cycle clock jumped, as at a suspend; calls that were open then may "
      "have wrong lengths");
}

void Collector::read_sources(Nanos now_ns) {
  if (failure_) std::rethrow_exception(failure_);
  check_clock();
  for (const auto& source : sources_.list) source->read(now_ns);
  context_.threads.end_round();
}

void Collector::collect() {
  const Nanos started_ns = totals_.elapsed_ns = now_ns();
  read_sources(started_ns);
  if (started_ns < next_batch_ns_) return;
  const Nanos every_ns = is_busy() || started_ns < second ? batch_every_ns : 2 * batch_every_ns;
  next_batch_ns_ = std::max(next_batch_ns_ + every_ns, started_ns + every_ns / 2);
  write_batch(started_ns);
}

void Collector::write_batch(Nanos now_ns) {
  if (!end_ns_) {
    for (const auto& source : sources_.list) source->flush(now_ns);
    note_pause(now_ns);
  }
  context_.builder.set_clock(context_.timebase.steer());
  write(context_.builder.take_batch(std::min(end_ns_.value_or(now_ns), context_.unread_from_ns)));
}

void Collector::write(store::Batch batch) {
  totals_.calls += batch.calls;
  for (const Loss& loss : batch.rows<Loss>())
    totals_.losses += losses::severity_of(loss.kind) == losses::Severity::lost ? loss.count : 0;
  totals_.deadlocks = context_.deadlocks;
  totals_.size_bytes = sink_.size_bytes();
  sink_.write(std::move(batch));
}

void Collector::finish(const std::optional<Exit>& exit, const char* ended_by) {
  check_clock();
  for (const auto& source : sources_.list) source->finish(exit);
  if (failure_) std::rethrow_exception(failure_);
  const Nanos end_ns = end_ns_.emplace(now_ns());
  for (const auto& source : sources_.list) source->complete(end_ns);
  note_pause(end_ns);
  store::SessionBuilder& builder = context_.builder;
  builder.set_info(store::info_key::clock_hz, std::llround(context_.timebase.ticks_per_second()));
  builder.set_info(store::info_key::ended_by, ended_by);
  if (exit) builder.set_info(store::info_key::exit_status, exit->status);
  if (exit && exit->signal != 0) builder.set_info(store::info_key::signal, exit->signal);
  if (exit && exit->last_status) builder.set_info("last_exit_status", *exit->last_status);
  store::Batch last = builder.take_last_batch(end_ns);
  totals_.elapsed_ns = last.end_ns;
  write(std::move(last));
  sink_.finish();
}

}  // namespace cs::record
