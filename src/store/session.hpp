// Reads a session, saved or live. The functions that read one stream are defined in that stream's file.
#pragma once

#include "model/summary.hpp"
#include "store/buckets.hpp"
#include "store/chunk.hpp"
#include "store/compat/format_1.hpp"
#include "store/schedule.hpp"
#include "store/sqlite.hpp"

#include <functional>
#include <list>
#include <map>

namespace cs::store {

enum class SessionState : std::uint8_t { recording, finished, ended_early };

struct Progress {
  SessionState state = SessionState::recording;
  Nanos end_ns = 0;
  Nanos sealed_ns = 0;
  std::int64_t calls = 0;
  std::int64_t events = 0;
  Nanos first_event_ns = 0;

  [[nodiscard]] TimeRange range() const { return {0, end_ns + 1}; }
  bool operator==(const Progress&) const = default;
};

// For one thread at a time. Every function throws Error if the file is damaged.
class Session {
 public:
  explicit Session(const std::filesystem::path& path);
  ~Session();
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;

  // While one of these lives, the session stands still. A writer cannot shorten its WAL meanwhile, so they
  // are kept briefly. They nest.
  class Snapshot {
   public:
    explicit Snapshot(Session& session);
    ~Snapshot();
    Snapshot(const Snapshot&) = delete;
    Snapshot& operator=(const Snapshot&) = delete;

   private:
    Session& session_;
  };

  // Long reads ask this now and then, and throw Cancelled if it says true.
  void cancel_when(std::function<bool()> cancelled) { cancelled_ = std::move(cancelled); }
  // Long reads tell this what share of their work is done. It returns the one that it replaces.
  std::function<void(double)> tell_progress_to(std::function<void(double share)> listener) {
    return std::exchange(progress_listener_, std::move(listener));
  }

  // Caches more decoded chunks. That pays when several views ask about the same range.
  void keep_more_chunks() { max_recent_chunks_ = 48; }

  // As of the latest snapshot.
  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] const Progress& progress() const { return progress_; }
  [[nodiscard]] const std::vector<Name>& names() const { return names_; }
  [[nodiscard]] const std::vector<Thread>& threads() const { return threads_; }
  [[nodiscard]] const std::vector<Counter>& counters() const { return counters_; }
  // It goes up whenever a name, a thread or a counter is new or changed.
  [[nodiscard]] std::int64_t definitions_version() const { return definitions_version_; }
  [[nodiscard]] const std::vector<Thinned>& thinned() const { return thinned_; }
  // The key changes whenever a formula is saved again, so results can be cached by it.
  [[nodiscard]] const std::map<std::int64_t, Formula>& formulas() const { return formulas_; }
  [[nodiscard]] const Name& name(NameId id) const;
  [[nodiscard]] const Thread& thread(ThreadId id) const;
  [[nodiscard]] const Counter& counter(CounterId id) const;

  // A session from another release may lack streams that we know, or have some that we do not.
  [[nodiscard]] bool has_stream(std::string_view name) const;
  [[nodiscard]] std::vector<std::string> unknown_streams() const;
  // Whether the kernel's records name the thread.
  [[nodiscard]] bool is_watched(ThreadId id) const { return !watched_ids_of(id).empty(); }
  // The same for all the ids that format 1 gives to one thread. In any later format it is `id`.
  [[nodiscard]] ThreadId one_id_of(ThreadId id) const;

  // Returns what `read(Database&)` returns, so that a stream can have readers outside this class.
  template <typename Read>
  auto read(Read&& read) {
    check_cancelled();
    return guard([&] { return read(*database_); });
  }

  std::vector<std::pair<std::string, Cell>> info();
  Cell info(const char* key);
  std::vector<Loss> losses();
  std::vector<Bookmark> bookmarks();
  std::vector<std::string> budgets();
  std::vector<TimeRange> gaps(Gap::Kind kind, TimeRange overlapping = {});
  // Whether every call, event and context switch that was recorded in the range is still there.
  bool has_detail(TimeRange range);
  // The first time, from `time_ns` on, at which any stream has detail. `time_ns` starts a bucket.
  Nanos next_detail_from(Nanos time_ns);
  std::int64_t size_bytes();

  // The part of a range that the session has, as summaries and ends.
  [[nodiscard]] Cover cover(TimeRange range, int first_level = 0) const;

  // Empty if there is nothing in the bucket.
  DurationSummary durations(Bucket bucket, Series series);
  SampleSummary samples(Bucket bucket, CounterId counter);
  void for_each_summary(Bucket bucket, Measure measure,
                        const std::function<void(NameId, const DurationSummary&)>& visit);

  struct ChunkPlace {
    std::int64_t id = 0;
    ThreadId thread{};
    TimeRange during;
    std::int64_t calls = 0;
  };
  // Those that overlap the range, in order within each thread.
  std::vector<ChunkPlace> chunks_in(TimeRange range);
  // Those that lie after `time_ns`, and end a call that began before it.
  std::vector<ChunkPlace> chunks_reaching_back_to(Nanos time_ns);
  std::shared_ptr<const Chunk> chunk(std::int64_t id);
  // Takes the visitors of store::for_each_call.
  template <typename... Visit>
  void walk_until(const ChunkPlace& place, Nanos until_ns, Visit&&... visit) {
    const std::shared_ptr<const Chunk> decoded = chunk(place.id);
    guard([&] { for_each_call_until(*decoded, until_ns, visit...); });
  }
  template <typename... Visit>
  void walk(const ChunkPlace& place, Visit&&... visit) {
    walk_until(place, std::numeric_limits<Nanos>::max(), visit...);
  }
  // The calls that ended in the range, in order within each thread.
  template <typename Visit>
  void for_each_call(TimeRange range, Visit&& visit) {
    for (const ChunkPlace& place : chunks_in(range)) {
      walk_until(place, range.to, [&](const Call& call) {
        if (range.contains(call.end_ns())) visit(call);
      });
    }
  }
  // Calls `visit(ThreadId, const Sample&)` with what each counted call that ended in the range counted.
  template <typename Visit>
  void for_each_count(TimeRange range, Visit&& visit) {
    for (const ChunkPlace& place : chunks_in(range)) {
      walk_until(place, range.to, Ignore(), [&](const Sample& sample) {
        if (range.contains(sample.time_ns)) visit(place.thread, sample);
      });
    }
  }
  // The calls in the chunks that overlap the range, which is what `for_each_call` would decode.
  std::int64_t calls_near(TimeRange range);
  // Where to go on looking for calls that ended at or after `time_ns`. Empty if there are none.
  std::optional<Nanos> next_call_from(Nanos time_ns);

  // Those that overlap the range, in order of time.
  std::vector<Fold> folds(TimeRange range);
  std::vector<OpenCalls> open_calls();

  // These stop when `visit` returns false.
  enum class Order { oldest_first, newest_first };
  void for_each_event(TimeRange range, Order order, const std::function<bool(Event&)>& visit);
  void for_each_sample(CounterId counter, TimeRange range, Order order,
                       const std::function<bool(const Sample&)>& visit);

  // Those that overlap the range, of one thread or of all, in order within each thread.
  void for_each_schedule(TimeRange range, std::optional<ThreadId> thread,
                         const std::function<void(const Schedule&)>& visit);
  // The thread's first that starts at or after `time_ns`, or its last that starts before.
  std::optional<Schedule> schedule_near(ThreadId thread, Nanos time_ns, Order order);
  std::int64_t schedule_bytes_in(TimeRange range);

 private:
  void read_streams();
  [[nodiscard]] std::vector<ThreadId> watched_ids_of(ThreadId id) const;
  void begin_snapshot();
  void end_snapshot() noexcept;
  void refresh();
  void refresh_definitions();
  std::vector<ChunkPlace> places_in(Query rows) const;
  void check_cancelled() const;
  [[noreturn]] void fail(std::string_view damage) const;

  template <typename Read>
  auto guard(Read&& read) const {
    try {
      return read();
    } catch (const Malformed& malformed) {
      fail(malformed.what());
    }
  }

  std::filesystem::path path_;
  std::unique_ptr<Database> database_;
  std::optional<Transaction> transaction_;
  int snapshots_ = 0;
  bool has_wal_open_ = false;
  std::optional<std::int64_t> data_version_;
  std::function<bool()> cancelled_;
  std::function<void(double)> progress_listener_;

  bool is_format_1_ = false;
  std::optional<format_1::ThreadPairs> thread_pairs_;
  std::vector<std::string> streams_;
  Progress progress_;
  std::vector<Name> names_;
  std::vector<Thread> threads_;
  std::vector<Counter> counters_;
  std::int64_t definitions_version_ = 0;
  std::map<std::int64_t, Formula> formulas_;
  std::vector<Thinned> thinned_;

  // Newest first. Fresh memory costs more than decoding, so few are kept for a reader that asks once.
  std::size_t max_recent_chunks_ = 6;
  std::list<std::pair<std::int64_t, std::shared_ptr<const Chunk>>> recent_chunks_;
};

}  // namespace cs::store
