#include "store/call_track.hpp"
#include "store/chunk_codec.hpp"
#include "store/summary_codec.hpp"
#include "support/property.hpp"

#include <random>

using namespace cs;
using namespace cs::store;
using namespace cs::test;

namespace {

// Random ops of every kind, on a clock of any rate.
TrackOutput any_calls() {
  TrackOutput output;
  output.clock = {any_in<Ticks>(0, 1000), 0, any_in<std::uint64_t>(ClockLine::one / 6, ClockLine::one * 42)};
  CallTrack track(ThreadId{3}, output);
  Ticks now = 1000;
  const Ticks longest = Ticks{1} << any_in(1, 34);
  for (int op = any_in(2, 400); op > 0; --op) {
    now += any_in<Ticks>(0, longest);
    const NameId name{any_in(0U, 300U)};
    switch (track.frames().empty() ? 0 : any_in(0, 9)) {
      case 4: track.exit(now, any_in<Ticks>(0, longest)); break;
      case 5: track.drop(); break;
      case 6: track.add_unnested(name, now - any_in<Ticks>(0, longest), now, std::nullopt); break;
      case 7:
      case 8: track.end(now); break;
      default: track.begin(name, now);
    }
  }
  track.close_chunk();
  return output;
}

}  // namespace

class TestCodecs : public QObject {
  Q_OBJECT

 private Q_SLOTS:
  void chunks_give_back_the_calls_that_were_summarised() {
    QVERIFY(holds([] {
      TrackOutput written = any_calls();
      std::map<std::pair<Bucket, NameId>, DurationAccumulator> read;
      for (const ChunkRow& row : written.chunks) {
        std::int64_t calls = 0;
        for_each_call(decode_chunk(row.data), [&](const Call& call) {
          RC_ASSERT(row.during.contains(call.end_ns()) && call.start_ns >= row.earliest_ns &&
                    call.self_ns >= 0);
          read[{Bucket::at(call.end_ns()), call.name}].add(call);
          ++calls;
        });
        RC_ASSERT(calls == row.calls);
      }
      for (auto& written_bucket : written.buckets) {
        const Bucket bucket = written_bucket.first;
        BucketCalls& tallied = written_bucket.second;
        std::map<NameId, DurationSummary> by_name;
        for (const PathTotals& root : tallied.paths.take()) {
          root.add_by_name(by_name);
          RC_ASSERT(static_cast<bool>(PathTotals::decode(encode(root)) == root));
        }
        for (const auto& entry : by_name) {
          const DurationSummary again = read.at({bucket, entry.first}).take();
          RC_ASSERT(again == entry.second);
          RC_ASSERT(decode_summary<DurationSummary>(encode(again)) == again);
        }
      }
    }));
  }

  // The paths are too many for the tally, and too deep, and the clock moves in steps of any size.
  void the_quick_way_in_and_a_cursor_give_the_same_calls() {
    QVERIFY(holds([] {
      std::mt19937 random(any_in(0U, 1000U));
      const Ticks step = any_in<Ticks>(1, 40);
      const auto names = any_in(2U, 90U);
      const bool has_odd_steps = any_in(0, 2) == 0;
      std::vector<CallTrack::Boundary> boundaries;
      std::vector<Call> open;
      std::vector<Call> expected;
      for (Ticks now = 0; boundaries.size() < 10'000; now += step * static_cast<Ticks>(random() % 50)) {
        if (has_odd_steps && boundaries.size() == 9000) ++now;
        if (open.empty() || random() % 100 >= 30 + open.size() / 3) {
          const NameId name{static_cast<std::uint32_t>(random() % names)};
          open.push_back({name,
                          {},
                          now,
                          0,
                          0,
                          static_cast<std::uint32_t>(open.size()),
                          std::ranges::count(open, name, &Call::name) > 0});
          boundaries.push_back({true, name, now});
          continue;
        }
        Call& call = expected.emplace_back(open.back());
        open.pop_back();
        call.self_ns += call.duration_ns = now - call.start_ns;
        if (!open.empty()) open.back().self_ns -= call.duration_ns;
        boundaries.push_back({false, call.name, now});
      }
      TrackOutput output;
      CallTrack track(ThreadId{}, output);
      for (std::span<const CallTrack::Boundary> left = boundaries; !left.empty();) {
        const std::size_t taken =
            track.add_plain(left.size(), end_of_time, 0, [&](std::size_t index, CallTrack::Boundary& next) {
              next = left[index];
              return true;
            });
        if (taken == 0) left[0].begins ? track.begin(left[0].name, left[0].time) : track.end(left[0].time);
        left = left.subspan(std::max<std::size_t>(taken, 1));
      }
      track.close_chunk();
      RC_ASSERT(output.chunks.at(0).calls == std::ssize(expected));
      const Chunk chunk = decode_chunk(output.chunks.at(0).data);
      RC_ASSERT(chunk.fixed_ns_per_tick ==
                ClockLine::one * static_cast<std::uint64_t>(has_odd_steps ? 1 : step));

      const Nanos from_ns =
          any_in(0, 2) == 0 ? 0 : boundaries[any_in<std::size_t>(0, boundaries.size())].time;
      const ChunkCursor cursor = cursor_at(chunk, from_ns);
      std::size_t index = cursor.calls;
      bool all_fit = index == 0 || expected.at(index - 1).end_ns() < from_ns;
      for_each_call_from(
          chunk, cursor, end_of_time, [&](const Call& call) { all_fit &= call == expected.at(index++); },
          Ignore(), Ignore(), [&] { all_fit &= expected.at(index++).start_ns < from_ns; });
      RC_ASSERT(all_fit && index == expected.size());
    }));
  }

  void any_changed_or_missing_byte_of_a_chunk_is_noticed() {
    QVERIFY(holds([] {
      const Bytes whole = any_calls().chunks.front().data;
      Bytes changed = whole;
      changed[any_in<std::size_t>(0, whole.size())] ^= any_in<std::uint8_t>(1, 255);
      RC_ASSERT_THROWS_AS(decode_chunk(changed), Malformed);
      RC_ASSERT_THROWS_AS(decode_chunk(ByteView(whole).first(any_in<std::size_t>(0, whole.size()))),
                          Malformed);
    }));
  }

  void a_summary_of_samples_keeps_counts_beyond_a_double() {
    SampleSummary summary;
    summary.add({{}, 1, 1, Number{(1ULL << 60U) + 1}});
    summary.add({{}, 2, 1, 2, 0.5});
    const auto again = decode_summary<SampleSummary>(encode(summary));
    QVERIFY(again.sum == Number{(1ULL << 60U) + 3} && again.min == 2 && again.estimated());
  }

  void a_clock_that_steps_back_gives_no_negative_duration() {
    TrackOutput output;
    CallTrack track(ThreadId{}, output);
    track.begin(NameId{}, 5000);
    track.end(4000);
    track.close_chunk();
    std::vector<Nanos> durations;
    for_each_call(decode_chunk(output.chunks.at(0).data),
                  [&](const Call& call) { durations.push_back(call.duration_ns); });
    QCOMPARE(durations, std::vector<Nanos>{0});
    QCOMPARE(output.clock_steps_back, 1);
  }
};

QTEST_GUILESS_MAIN(TestCodecs)
#include "test_codecs.moc"
