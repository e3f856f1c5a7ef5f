#include "support/full_session.hpp"

#include "store/schema.hpp"
#include "store/session_builder.hpp"
#include "store/session_writer.hpp"
#include "store/thinning.hpp"

namespace cs::test {
namespace {

using Kind = store::Schedule::Kind;
constexpr Nanos period_ns = 100 * millisecond;

StackRef player_stack(std::initializer_list<const char*> functions) {
  Stack stack;
  for (const char* function : functions)
    stack.frames.push_back(std::make_shared<Frame>(Frame{function, "/bin/player", "player.cpp", 30}));
  return std::make_shared<Stack>(std::move(stack));
}

class Player {
 public:
  void add_frame(int index) {
    const Nanos start_ns = index * period_ns + millisecond;
    const Nanos blocked_ns = index == 10 || index == 80 ? 28 * millisecond : 0;
    const Nanos decoded_ns = start_ns + 2 * millisecond + blocked_ns;
    store::CallTrack& track = builder.track(main_);
    if (index == 0) track.begin(play_, 0);
    track.begin(frame_, start_ns);
    track.begin(decode_, start_ns);
    track.end(decoded_ns);
    builder.add_counts(track, std::array{store::CallCount{decode_faults_, store::PackedCount::of(3, 1)}});
    track.end(decoded_ns + millisecond);
    builder.add_tags(track, {{"number", index}, {"kind", blocked_ns > 0 ? "key" : "delta"}, {"rate", 29.97}});
    builder.add_event(decoded_ns, shown_, main_, fmt::format("frame {} ✓", index));
    builder.add_sample({queue_, decoded_ns, 0, index % 4});

    schedule_.entries = {{start_ns, Kind::running, 1}, {start_ns + 1, Kind::fault, 1}};
    if (blocked_ns > 0) {
      schedule_.entries.push_back({start_ns + millisecond, Kind::blocked, 1});
      schedule_.entries.push_back({start_ns + millisecond + blocked_ns, Kind::running, 1});
    }
    schedule_.entries.push_back({start_ns + 90 * millisecond, Kind::preempted, 1});
    builder.add_schedule(schedule_);
    schedule_.start_next();
    builder.add_turn({turn_, pool_, main_, start_ns, decoded_ns + 2 * millisecond - start_ns});
  }

  void add_burst(Nanos start_ns, int calls) {
    for (Nanos call = 0; call < calls; ++call) {
      builder.track(worker_).begin(walk_, start_ns + 10 * call);
      builder.track(worker_).end(start_ns + 10 * call + 5);
    }
  }

  void add_stacks(int index) {
    const Nanos start_ns = index * period_ns + millisecond;
    builder.add_stack_sample({main_, start_ns + millisecond / 2, millisecond / 2, decoding_});
    if (index != 10 && index != 80) return;
    builder.add_wait({.thread = main_,
                      .during = {start_ns + millisecond, start_ns + 29 * millisecond},
                      .awaited = {WaitKind::file_read, "read", "film.mkv"},
                      .stack = reading_});
  }

  void add_samples(int index) {
    const Nanos time_ns = (index + 1) * period_ns;
    builder.add_sample({faults_, time_ns, period_ns, 5, 1, true});
    builder.add_sample({main_faults_, time_ns, period_ns, 5});
    builder.add_sample({memory_, time_ns, period_ns, 1000 + index});
    builder.add_sample(index == 50 ? Sample{cycles_, time_ns, period_ns, std::nullopt, 0}
                                   : Sample{cycles_, time_ns, period_ns, 200, 0.5});
  }

  void add_the_rest() {
    store::CallTrack& track = builder.track(worker_);
    constexpr Nanos start_ns = 6 * second;
    track.begin(walk_, start_ns);
    track.begin(walk_, start_ns + 100);
    track.end(start_ns + 400);
    track.end(start_ns + 1000);
    track.add_unnested(request_, start_ns - second, start_ns + second / 2, std::nullopt, true);
    builder.add_course(
        {request_, track.last_outlier(), main_, {{worker_, {start_ns, start_ns + second / 4}}}});
    builder.add_fold({flood_, {7 * second, 7 * second + period_ns}, 1000, 50'000, 50'000, 20, 900});
    builder.add_gap({Gap::Kind::pause, {9 * second + 20 * millisecond, 9 * second + 70 * millisecond}});
    builder.add_gap({Gap::Kind::kernel_records, {9 * second + period_ns, 9 * second + 2 * period_ns}});
    builder.add_loss("kernel-records", 7, "records that the kernel's ring had no room for");
    builder.add_wait({.thread = worker_,
                      .during = {7 * second, 8 * second},
                      .awaited = {WaitKind::condition, "futex", "g_work"},
                      .stack = player_stack({"work"}),
                      .idle = true,
                      .open = true});
    builder.add_bookmark({8 * second, "the second stall"});
    builder.add_formula({"faults_per_cycle", "page-faults / cycles"});
    builder.add_budget("frame.max<20ms");
    builder.set_info(store::info_key::command, "./player film.mkv");
    builder.set_info(store::info_key::start_time, "2026-01-01T00:00:00Z");
    builder.set_info(store::info_key::clock_hz, second);
    builder.set_info(store::info_key::interval_ns, period_ns);
    builder.set_info(store::info_key::exit_status, 0);
    builder.set_info(store::info_key::notes, "It stalls twice.");
  }

  store::SessionBuilder builder;

 private:
  NameId scope(const char* name) { return builder.name(NameKind::scope, name, "player.cpp", 12); }
  NameId stall(StallKind kind) {
    return builder.add_name(
        {{}, NameKind::stall, store::stall_text(kind, "player (100)"), "", 0, main_, kind});
  }

  ThreadId main_ = builder.add_thread(100, 100, "player", true);
  ThreadId worker_ = builder.add_thread(100, 101, "worker");
  StackRef decoding_ = player_stack({"main", "decode"});
  StackRef reading_ = player_stack({"main", "decode", "read_block"});
  NameId play_ = scope("play");
  NameId frame_ = scope("frame");
  NameId decode_ = scope("decode");
  NameId walk_ = scope("walk");
  NameId request_ = scope("request");
  NameId flood_ = scope("flood");
  NameId shown_ = builder.name(NameKind::event_type, "shown");
  NameId turn_ =
      builder.add_name({.kind = NameKind::turn, .text = turn_text("player", 100), .thread = main_});
  NameId pool_ = builder.name(NameKind::pool, pool_text("player"));
  store::Schedule schedule_{main_, stall(StallKind::preempted), stall(StallKind::blocked)};
  CounterId faults_ = builder.add_counter({.name = "page-faults"});
  CounterId main_faults_ =
      builder.add_counter({.name = "page-faults", .whole = faults_, .instance = "player-100"});
  CounterId decode_faults_ = builder.add_counter({.name = "page-faults", .whole = faults_, .scope = decode_});
  CounterId memory_ = builder.add_counter({.name = "rss", .kind = CounterKind::gauge, .unit = "bytes"});
  CounterId cycles_ = builder.add_counter({.name = "cycles", .origin = CounterOrigin::hardware});
  CounterId queue_ =
      builder.add_counter({.name = "queue", .kind = CounterKind::gauge, .origin = CounterOrigin::value});
};

}  // namespace

std::vector<store::Batch> full_session_batches(int frames, int burst_calls) {
  std::vector<store::Batch> batches;
  Player player;
  for (int index = 0; index < frames; ++index) {
    player.add_frame(index);
    player.add_stacks(index);
    if (index == 20) player.add_burst(index * period_ns, burst_calls);
    player.add_samples(index);
    batches.push_back(player.builder.take_batch((index + 1) * period_ns));
  }
  player.add_the_rest();
  batches.push_back(player.builder.take_last_batch(frames * period_ns));
  return batches;
}

void write_session(const std::filesystem::path& path, std::vector<store::Batch> batches) {
  store::SessionWriter writer(path, store::IfExists::replace);
  for (store::Batch& batch : batches) writer.write(std::move(batch));
  writer.finish();
}

void make_full_session(const std::filesystem::path& path) { write_session(path, full_session_batches()); }

void thin_full_session(const std::filesystem::path& path) {
  const std::unique_ptr<store::Database> database = store::open_to_change(path);
  store::Transaction transaction(*database, store::Transaction::Kind::write);
  store::drop_detail_before(*database, 4 * second, 1200);
  store::coarsen(*database, 4 * second, second / 4);
  transaction.commit();
}

}  // namespace cs::test
