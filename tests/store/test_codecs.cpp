#include "store/call_track.hpp"
#include "store/chunk_codec.hpp"
#include "store/summary_codec.hpp"
#include "support/property.hpp"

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
      for (auto& entry : written.summarisers) {
        entry.second.take_each([&](NameId name, const DurationSummary& summary) {
          const DurationSummary again = read[{entry.first, name}].take();
          RC_ASSERT(again == summary);
          RC_ASSERT(decode_summary<DurationSummary>(encode(summary)) == summary);
        });
      }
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
