#include "record/arena/arena_reader.hpp"

#include "kernel/target.hpp"
#include "model/losses.hpp"
#include "store/schema.hpp"

#include <sys/mman.h>

namespace cs::record {
namespace {

struct LossText {
  const char* kind;
  const char* detail;
};

// In the order of layout::Loss.
constexpr std::array<LossText, static_cast<std::size_t>(layout::Loss::kinds)> loss_texts{{
    {"events", "events that came while the ring was full"},
    {"values", "plotted values that came while the ring was full"},
    {"names",
     "names that the probe's table had no room for; they are counted together as '(too many names)'"},
    {"threads", "threads beyond the 4096 that can have a ring at once; their calls are folded"},
    {losses::clock_steps, losses::clock_steps_detail},
    {"counts",
     "counted calls with no counts: the ring was full, the counters changed or were closed, or the call "
     "moved to another "
     "thread"},
    {"unmapped-probes",
     "probes that could not map their memory, as under a low 'ulimit -v'; nothing from them is recorded"},
    {"tags", "tags that came, or whose calls began or ended, while the ring was full"},
}};

void clear(layout::Slot& slot) {
  slot.tid = slot.pid = 0;
  slot.pid_namespace = 0;
  slot.writer = {};
  slot.folded_from = 0;
  slot.generation = 0;
  slot.life = {};
  slot.taken.store(0, std::memory_order_release);
}

std::int64_t checked(std::uint64_t value) {
  if (value > static_cast<std::uint64_t>(end_of_time) / 1024) throw Garbage();
  return static_cast<std::int64_t>(value);
}

std::int64_t take(std::atomic<std::uint64_t>& total) { return checked(total.exchange(0)); }

// No call is longer than the session, unless the clock has leapt. Returns whether one was.
bool cut_to(Nanos longest_ns, Fold& fold) {
  if (fold.max_ns <= longest_ns) return false;
  const Nanos excess_ns = fold.max_ns.value_or(0) - longest_ns;
  const store::Int128 most_ns = store::Int128{fold.count} * longest_ns;
  fold.total_ns = static_cast<Nanos>(std::clamp<store::Int128>(fold.total_ns - excess_ns, 0, most_ns));
  fold.self_ns = std::min(fold.self_ns, fold.total_ns);
  fold.max_ns = longest_ns;
  fold.min_ns = std::min(fold.min_ns, fold.max_ns);
  return true;
}

}  // namespace

ArenaReader::ArenaReader(std::unique_ptr<SharedArena> arena, SourceContext& context, EventSorter& events,
                         CountedCalls& counted)
    : arena_(std::move(arena)),
      memory_(arena_->memory()),
      threads_(context.threads),
      context_{*arena_, context.timebase, context.builder, events, counted} {
  context_.look_ahead = [this](const RingTags& asker) { look_ahead(asker); };
  // A recorder that was killed leaves the gate open, and its program folding.
  arena_->shut_gate();
  clear_totals();
  open_gate();
}

Nanos ArenaReader::now_ns() const {
  return std::max<Nanos>(context_.builder.clock().ns_at(context_.timebase.ticks_now()), 0);
}

void ArenaReader::open_gate() {
  folds_read_ns_ = std::max(folds_read_ns_, now_ns());
  context_.previous_drain = context_.timebase.ticks_now();
  context_.counted.publish(memory_.header);
  arena_->open_gate(context_.timebase.clock());
  is_shut_ = is_spoilt_ = false;
}

void ArenaReader::drain() {
  if (paused_ || is_spoilt_) return;
  try {
    if (!is_shut_) arena_->check_header();
    context_.counted.publish(memory_.header);
    read_all();
  } catch (const Garbage&) {
    note_garbage();
    is_shut_ ? end_rings() : repair();
    is_spoilt_ = is_shut_;
  }
}

Nanos ArenaReader::unread_from_ns() const {
  Nanos from_ns = end_of_time;
  for (const auto& [index, ring] : rings_)
    from_ns = std::min(from_ns, ring.unread_from_ns().value_or(end_of_time));
  return from_ns;
}

void ArenaReader::shut_gate() {
  if (is_shut_) return;
  drain();
  arena_->shut_gate();
  is_shut_ = true;
}

std::optional<OpenWork> ArenaReader::drain_thread(ThreadId thread) {
  const auto ring =
      std::ranges::find(rings_, thread, [](const auto& entry) { return entry.second.track().thread(); });
  if (ring == rings_.end() || is_shut_) return std::nullopt;
  try {
    arena_->check_header();
    ring_of(ring->first)->drain();
    return ring->second.unread_from_ns() ? std::nullopt : std::optional(ring->second.open_work());
  } catch (const Garbage&) {
    note_garbage();
    repair();
    return std::nullopt;
  }
}

void ArenaReader::read_the_rest() {
  shut_gate();
  context_.reads_to_the_end = true;
  drain();
  context_.reads_to_the_end = false;
  end_rings();
}

void ArenaReader::pause(Reason reason) {
  if (paused_) return;
  read_the_rest();
  paused_ = true;
  const std::int64_t open = context_.unnested.forget_all();
  if (reason == Reason::asked) {
    context_.builder.add_loss("paused-calls", open, "calls that were open when the recording was paused");
  } else {
    context_.builder.add_loss("calls-across-clocks", open, "calls that were open when the clock was changed");
  }
}

void ArenaReader::resume() {
  if (std::exchange(paused_, false)) open_gate();
}

void ArenaReader::finish() {
  if (paused_) return;
  read_the_rest();
  context_.unnested.report_unfinished();
}

void ArenaReader::read_all() {
  const Ticks started = context_.timebase.ticks_now();
  names_used_ = std::min(memory_.header.names_used.load(), layout::name_count - layout::first_name);
  name_text_used_ = std::min(memory_.header.name_text_used.load(), layout::name_text_bytes);
  const std::uint32_t slots = std::min(memory_.header.slots_used.load(), layout::slot_count);
  for (std::size_t index = 0; index < slots; ++index) read_slot(index);
  read_folds();
  read_losses();
  context_.courses.settle_until(std::min(context_.builder.clock().ns_at(started), unread_from_ns()));
  if (context_.arena.has_released_fresh_block())
    context_.builder.set_info(store::info_key::probe_faults_until_ns,
                              context_.builder.clock().ns_at(context_.timebase.ticks_now()));
  context_.previous_drain = started;
}

// Null if the slot's thread has written nothing since the gate opened.
RingReader* ArenaReader::ring_of(std::size_t index) {
  const layout::Slot& slot = memory_.slots.at(index);
  const bool is_current = slot.generation.load(std::memory_order_acquire) == arena_->gate();
  if (const auto ring = rings_.find(index); ring != rings_.end())
    return is_current ? &ring->second : throw Garbage();
  const std::uint32_t first_block = slot.first_block.load(std::memory_order_acquire);
  if (!is_current || first_block == layout::no_block || slot.tid.load(std::memory_order_acquire) == 0)
    return nullptr;
  return &rings_.try_emplace(index, context_, slot, thread_of(index), first_block).first->second;
}

void ArenaReader::look_ahead(const RingTags& asker) {
  const std::uint32_t slots = std::min(memory_.header.slots_used.load(), layout::slot_count);
  for (std::size_t index = 0; index < slots; ++index) {
    if (RingReader* ring = ring_of(index)) ring->look_ahead(asker);
  }
}

void ArenaReader::read_slot(std::size_t index) {
  layout::Slot& slot = memory_.slots.at(index);
  if (slot.tid.load(std::memory_order_acquire) == 0 && !rings_.contains(index)) return;
  const bool died = layout::has_died(slot);
  if (layout::is_held(slot)) held_[index] = true;
  RingReader* ring = ring_of(index);
  check_for_twins(index);
  if (ring != nullptr) ring->drain();
  if (!died || (ring != nullptr && ring->unread_from_ns())) return;
  if (ring != nullptr) ring->finish();
  rings_.erase(index);
  if (const auto key = keys_.extract(index)) threads_.note_ring_gone(key.mapped());
  held_[index] = shared_[index] = false;
  clear(slot);
}

ThreadId ArenaReader::thread_of(std::size_t index) {
  const layout::Slot& slot = memory_.slots.at(index);
  const auto bytes = slot.name;
  const std::string_view name(bytes.data(), strnlen(bytes.data(), bytes.size()));
  const kernel::InnerIds ids{slot.pid.load(), slot.tid.load()};
  keys_.erase(index);
  const std::optional<ThreadTable::Key> key = threads_.key_of(
      {ids, kernel::PidNamespace{slot.pid_namespace.load()}, arena_->inode(), layout::has_died(slot)});
  // Two live threads can have the same ids if their probes do not say which PID namespaces they are in.
  const auto is_its_twin = [&](const auto& other) {
    return other.second == key && !layout::has_died(memory_.slots.at(other.first)) &&
           rings_.contains(other.first);
  };
  if (!key || std::ranges::any_of(keys_, is_its_twin))
    return context_.builder.add_thread(ids.pid, ids.tid, name);
  keys_.emplace(index, *key);
  return threads_.id_of(*key, name);
}

// A probe that does not know its namespace takes a twin's slot for its own. Only a launched command's
// containers share an arena.
void ArenaReader::check_for_twins(std::size_t index) {
  const layout::Slot& slot = memory_.slots.at(index);
  if (shared_[index] || slot.pid_namespace != 0 || arena_->inherited_fd() < 0 ||
      !threads_.has_twins({slot.pid.load(), slot.tid.load()}))
    return;
  shared_[index] = true;
  context_.builder.add_loss("twin-threads", 1,
                            "threads with the same ids as one in another container, which their probe cannot "
                            "tell apart; their calls "
                            "may be mixed up or lost. Link today's probe, and give each container a /proc");
}

void ArenaReader::read_folds() {
  const Nanos started_ns = now_ns();
  if (memory_.header.has_folds.exchange(0) == 0) {
    folds_read_ns_ = std::max(folds_read_ns_, started_ns);
    return;
  }
  const store::ClockLine& clock = context_.builder.clock();
  const std::uint32_t ids =
      std::min(layout::first_name + memory_.header.names_used.load(), layout::name_count);
  std::vector<Fold> folds;
  for (std::uint32_t id = layout::overflow_name; id < ids; ++id) {
    layout::Fold& totals = memory_.folds.at(id);
    if (totals.count.load() == 0) continue;
    Fold fold{context_.names.scope(id),
              {},
              take(totals.count),
              clock.ns_in(take(totals.total)),
              clock.ns_in(take(totals.self))};
    // A call's figures may have gone with the previous fold, ahead of its count.
    const std::uint64_t inverted_min = totals.inverted_min.exchange(0);
    if (inverted_min != 0) fold.min_ns = clock.ns_in(checked(~inverted_min));
    if (const std::uint64_t max = totals.max.exchange(0); max != 0 || inverted_min != 0)
      fold.max_ns = clock.ns_in(checked(max));
    folds.push_back(fold);
  }
  const TimeRange during{folds_read_ns_, std::max(folds_read_ns_, now_ns()) + 1};
  folds_read_ns_ = during.to;
  for (Fold& fold : folds) {
    fold.during = during;
    if (cut_to(during.to, fold)) context_.builder.add_loss("clock-leaps", 1, clock_leaps_detail);
    context_.builder.add_fold(fold);
    context_.unnested.note_folded(fold.name, fold.count);
  }
}

void ArenaReader::read_losses() {
  if (memory_.header.lost_stretches.exchange(0) != 0)
    context_.courses.note_lost_until(context_.timebase.ticks_now());
  for (std::size_t kind = 0; kind < loss_texts.size(); ++kind) {
    std::atomic<std::uint64_t>& count = memory_.header.losses.at(kind);
    if (count.load() != 0)
      context_.builder.add_loss(loss_texts.at(kind).kind, take(count), loss_texts.at(kind).detail);
  }
}

void ArenaReader::refresh_thread_names() {
  for (const auto& [index, key] : keys_) {
    if (rings_.contains(index)) threads_.rename(key, kernel::thread_name(key.first, key.second));
  }
}

void ArenaReader::clear_totals() {
  const std::size_t ids = std::min<std::size_t>(
      std::size_t{layout::first_name} + memory_.header.names_used.load(), layout::name_count);
  for (layout::Fold& fold : std::span(memory_.folds).first(ids))
    fold.count = fold.total = fold.self = fold.inverted_min = fold.max = 0;
  for (std::atomic<std::uint64_t>& count : memory_.header.losses) count = 0;
  memory_.header.lost_stretches = 0;
}

void ArenaReader::end_rings() {
  for (auto& [index, ring] : rings_) ring.finish();
  rings_.clear();
  context_.tags.forget_all();
  context_.courses.settle_until(end_of_time);
  context_.courses.forget_all();
}

void ArenaReader::note_garbage() {
  context_.builder.add_loss(
      "corrupt-memory", 1,
      "times that the program wrote over the probe's memory; the calls that were open then, and all that had "
      "not been read, are lost, and cannot be counted");
}

// A live thread's mutex is a link in its list of robust mutexes, with the program's own behind it. So a slot
// that may have a live thread is left as it is, even if that means that it is never used again.
void ArenaReader::repair_slots() {
  for (std::size_t index = 0; index < layout::slot_count; ++index) {
    layout::Slot& slot = memory_.slots.at(index);
    std::uint32_t taken = slot.taken.load();
    if (held_[index] || layout::is_held(slot)) {
      slot.taken = layout::taken_by_thread;
    } else if (taken != layout::taken_by_thread &&
               slot.taken.compare_exchange_strong(taken, layout::taken_by_recorder)) {
      keys_.erase(index);
      clear(slot);
    }
  }
  memory_.header.slots_used = layout::slot_count;
}

void ArenaReader::repair() {
  arena_->shut_gate();
  end_rings();
  context_.unnested.forget_all();
  repair_slots();
  // Sites remember their ids, so none may be given out again. Some may have been since the last drain.
  constexpr std::uint32_t unseen_names = 256;
  constexpr std::uint32_t unseen_bytes = 1U << 16U;
  if (memory_.header.names_used - names_used_ > unseen_names)
    memory_.header.names_used = std::min(names_used_ + unseen_names, layout::name_count - layout::first_name);
  if (memory_.header.name_text_used - name_text_used_ > unseen_bytes)
    memory_.header.name_text_used = std::min(name_text_used_ + unseen_bytes, layout::name_text_bytes);
  for (std::atomic<std::uint32_t>& cell : memory_.name_hash) cell.store(0, std::memory_order_relaxed);
  madvise(memory_.folds.data(), sizeof memory_.folds, MADV_REMOVE);
  clear_totals();
  context_.names.tolerate_unreadable();
  memory_.header.plan = 0;
  open_gate();
}

}  // namespace cs::record
