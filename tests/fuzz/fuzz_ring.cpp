// The input is the words of a ring. Whatever they are, the reader throws Garbage or makes chunks that can be
// read.
#include "probe/core/names.hpp"
#include "record/arena/ring_reader.hpp"
#include "store/chunk_codec.hpp"

#include <cstdlib>

namespace {

using namespace cs;
using namespace cs::record;

// Names 2 to 4 are scopes, 5 is an event type, 6 is a value, and 7 is the key of a tag.
SharedArena& arena() {
  static const std::unique_ptr<SharedArena> shared = [] {
    using enum layout::NameKind;
    std::unique_ptr<SharedArena> made = SharedArena::create();
    for (std::string name; const layout::NameKind kind : {scope, scope, scope, event, value, tag_key})
      cyclescope::probe::intern(made->memory(), kind, name += 'n');
    return made;
  }();
  return *shared;
}

// So that an input means the same at any time, its times count from the start of the session: those of begins
// and ends, and each word whose top byte is 0x7F.
std::uint64_t with_real_time(std::uint64_t word, std::uint64_t start) {
  if (word >> 56U == 0x7F) return start + (word << 8U >> 8U);
  const layout::Kind kind = layout::kind_of(word);
  const bool is_boundary =
      (kind == layout::Kind::begin || kind == layout::Kind::end) && word >> layout::time_shift != 0;
  return is_boundary ? word + (start << layout::time_shift) : word;
}

void check(const store::Batch& batch, Nanos longest_ns) {
  std::int64_t calls = 0;
  Nanos total_ns = 0;
  for (const store::ChunkRow& row : batch.rows<store::ChunkRow>()) {
    store::for_each_call(store::decode_chunk(row.data), [&](const Call& call) {
      if (call.start_ns < 0 || call.self_ns < 0 || call.duration_ns < 0 || call.end_ns() > longest_ns)
        std::abort();
      ++calls;
      total_ns += call.duration_ns;
    });
  }
  for (const store::TagRow& row : batch.rows<store::TagRow>()) store::decode_chunk_tags(row.data);
  for (const store::CourseRow& row : batch.rows<store::CourseRow>()) store::decode_courses(row.data);
  for (const store::ScopeTotals& totals : batch.rows<store::ScopeTotals>()) {
    calls -= totals.count;
    total_ns -= totals.total_ns;
  }
  if (calls != 0 || total_ns != 0 || batch.end_ns > longest_ns) std::abort();
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  layout::Arena& memory = arena().memory();
  const Nanos now_ns = read_clocks(Clock::monotonic).clock_ns;
  const auto ago = [&](Nanos ns) { return ClockPair{static_cast<std::uint64_t>(now_ns - ns), now_ns - ns}; };
  const Timebase timebase(Clock::monotonic, ago(2 * second), ago(second));

  // The rest goes to block 1, so that a short input can link to it.
  const auto words = static_cast<std::uint32_t>(std::min<std::size_t>(size / 8, 1024));
  constexpr std::uint32_t second_block_from = 64;
  std::fill_n(memory.pool.begin(), 2 * layout::block_words, 0);
  layout::Slot& slot = memory.slots.front();
  slot.writer.position = 0;
  for (std::uint32_t index = 0; index < words; ++index) {
    std::uint64_t word = 0;
    std::memcpy(&word, data + index * sizeof word, sizeof word);
    if (index == second_block_from) slot.writer.position = layout::block_words;
    memory.pool.at(slot.writer.position++) = with_real_time(word, ago(second).raw_ticks);
  }

  store::SessionBuilder builder(timebase.line());
  EventSorter events(builder);
  CountedCalls counted(builder, true);
  RingContext context{arena(), timebase, builder, events, counted};
  RingReader ring(context, slot, builder.add_thread(1, 1, ""), 0);
  try {
    ring.drain();
  } catch (const Garbage&) {
    // What came before it must still be whole.
  }
  ring.finish();
  context.unnested.report_unfinished();
  context.courses.settle_until(end_of_time);
  events.flush_until(end_of_time);
  check(builder.take_last_batch(0), timebase.line().ns_at(timebase.ticks_now()) + 2 * millisecond);
  return 0;
}
