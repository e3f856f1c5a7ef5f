#include "export/trace_export.hpp"

#include "export/json_lines.hpp"
#include "export/table_formats.hpp"
#include "model/trace_extensions.hpp"
#include "query/axis.hpp"
#include "query/call_filter.hpp"
#include "store/schema.hpp"
#include "store/streams/courses.hpp"
#include "store/streams/stacks.hpp"
#include "store/streams/turns.hpp"
#include "store/temporary_file.hpp"

#include <map>
#include <set>

namespace cs::exporting {
namespace {

using store::Session;

// A double would lose the nanoseconds of a long session, so the digits are worked out from the integer.
std::string microseconds(Nanos time_ns) {
  return fmt::format("{}{}.{:03}", time_ns < 0 ? "-" : "", std::abs(time_ns) / microsecond,
                     std::abs(time_ns) % microsecond);
}

class TraceExport {
 public:
  TraceExport(Session& session, std::ostream& out) : session_(session), out_(out), json_(out) {}

  std::vector<std::string> run(TimeRange range, const std::function<bool(double)>& progress = {}) {
    write_checked(out_, R"({"displayTimeUnit":"ns","traceEvents":)");
    {
      const Session::Snapshot snapshot(session_);
      range = range.within(session_.progress().range());
      if (!session_.folds(range).empty() && query::widen(session_, range) != range) {
        range = query::widen(session_, range).within(session_.progress().range());
        notices_.emplace_back("the range was widened, because calls at its edges were folded");
      }
      if (!session_.has_detail(range))
        notices_.emplace_back(
            "--max-size has dropped detail from this range, and what it dropped is left out");
      write_metadata();
      write_folds(range);
      write_unfinished(range);
      write_open_waits(range);
      tell_losses();
    }
    // A snapshot for each stretch lets a live session's writer shorten its log.
    for (Nanos from = range.from; from < range.to;) {
      const Session::Snapshot snapshot(session_);
      const TimeRange page = range.within({from, store::Bucket::at(from, 1).range().to});
      write_calls(page);
      write_turns(page);
      write_stretches(page);
      write_waits(page);
      write_events(page);
      write_samples(page);
      from = session_.next_detail_from(page.to);
      if (progress &&
          !progress(static_cast<double>(page.to - range.from) / static_cast<double>(range.length())))
        throw Cancelled();
    }
    for (const auto& [counter, plot] : plots_) end_plot(session_.counter(counter), plot);
    json_.finish();
    write_checked(out_, "}\n");
    flush_checked(out_);
    return std::move(notices_);
  }

 private:
  // The ids by which a viewer tells one track from another.
  struct Track {
    std::int64_t pid = 0;
    std::int64_t tid = 0;
    auto operator<=>(const Track&) const = default;
  };

  // How far a counter has been written.
  struct Plot {
    std::optional<Nanos> holds_until_ns;  // when the last value stops being true, if that is known
    std::optional<Nanos> last_sample_ns;
  };

  void begin_event(std::string_view phase, std::string_view name, std::int64_t pid) {
    json_.begin_line();
    json_.add_text("ph", phase);
    json_.add_text("name", name);
    json_.add_integer("pid", pid);
  }

  void begin_event(std::string_view phase, NameId name, ThreadId thread, Nanos time_ns) {
    begin_event(phase, session_.name(name).text, thread, time_ns);
  }

  void begin_event(std::string_view phase, std::string_view name, ThreadId thread, Nanos time_ns) {
    const Track track = track_of(thread);
    begin_event(phase, name, track.pid);
    json_.add_integer("tid", track.tid);
    json_.add_json("ts", microseconds(time_ns));
  }

  void end_event_with_text(std::string_view key, std::string_view text) {
    json_.begin_object("args");
    json_.add_text(key, text);
    json_.end_object();
    json_.end_line();
  }

  // The first use of a thread also writes its name. Two threads with one id, such as the queues of a GPU,
  // would be one track with overlapping calls, so the second gets a spare id.
  Track track_of(ThreadId id) {
    if (const auto known = tracks_.find(id); known != tracks_.end()) return known->second;
    const Thread& thread = session_.thread(id);
    constexpr std::int64_t first_spare_tid = 2'000'000'000;
    Track track{thread.pid, thread.tid};
    if (!taken_tracks_.insert(track).second) track.tid = first_spare_tid + index_of(id);
    if (!thread.name.empty()) {
      begin_event("M", "thread_name", track.pid);
      json_.add_integer("tid", track.tid);
      end_event_with_text("name", thread.name);
    }
    return tracks_[id] = track;
  }

  void write_metadata() {
    pid_ = session_.threads().empty() ? 0 : session_.threads().front().pid;
    if (const std::string command = plain_text(session_.info(store::info_key::command)); !command.empty()) {
      begin_event("M", "process_name", pid_);
      end_event_with_text("name", command);
    }
    if (const query::Axis axis = query::Axis::of(session_); !axis.is_time()) {
      begin_event("M", trace_extension::axis, pid_);
      end_event_with_text("name", stored_word(axis.kind));
      notices_.push_back(fmt::format(
          "the session has no usable timestamps, so the trace's times only show {}", axis.title()));
    }
  }

  void write_folds(TimeRange range) {
    std::int64_t folded = 0;
    for (const Fold& fold : session_.folds(range)) {
      begin_event("M", trace_extension::folded_calls, pid_);
      json_.begin_object("args");
      json_.add_text("name", session_.name(fold.name).text);
      json_.add_integer("from_ns", fold.during.from);
      json_.add_integer("to_ns", fold.during.to);
      json_.add_integer("count", fold.count);
      json_.add_integer("total_ns", fold.total_ns);
      json_.add_integer("self_ns", fold.self_ns);
      json_.add_cell("min_ns", cell(fold.min_ns));
      json_.add_cell("max_ns", cell(fold.max_ns));
      json_.end_object();
      json_.end_line();
      folded += fold.count;
    }
    if (folded > 0) {
      notices_.push_back(fmt::format(
          "{} calls are known only by their totals, which the trace holds but a viewer does not draw",
          folded));
    }
  }

  // Unfinished calls are async begins, since a 'B' with no 'E' would take in every later call of its thread.
  void write_unfinished(TimeRange range) {
    for (const OpenCalls& calls : session_.open_calls()) {
      const Name& name = session_.name(calls.name);
      if (name.kind == NameKind::turn && calls.start_ns < range.to) {
        begin_watched_event("b", name.text, calls.thread, calls.start_ns, ++async_ids_);
        json_.end_line();
      }
      if (name.kind != NameKind::scope) continue;
      constexpr std::int64_t deepest = 1 << 16;
      for (std::int64_t call = 0; calls.start_ns < range.to && call < std::min(calls.count, deepest);
           ++call) {
        begin_async_event("b", calls.name, calls.thread, calls.start_ns, ++async_ids_);
        json_.end_line();
      }
    }
  }

  void tell_losses() {
    if (!session_.losses().empty())
      notices_.emplace_back(
          "the session has losses, which the trace does not list; see 'report --table losses'");
  }

  void begin_async_event(std::string_view phase, NameId name, ThreadId thread, Nanos time_ns,
                         std::int64_t id) {
    begin_event(phase, name, thread, time_ns);
    json_.add_text("cat", trace_extension::category);
    json_.add_text("id", fmt::format("{:#x}", id));
  }

  void write(const Call& call, const Tags& tags) {
    if (call.span) {
      begin_async_event("b", call.name, call.thread, call.start_ns, ++async_ids_);
      // Each has an id of its own, so the ids do not say which lie inside others.
      if (call.recursive) json_.add_text("kind", trace_extension::recursive);
      if (call.self_ns < call.duration_ns)
        json_.add_json("inner", microseconds(call.duration_ns - call.self_ns));
    } else {
      begin_event("X", call.name, call.thread, call.start_ns);
      json_.add_json("dur", microseconds(call.duration_ns));
    }
    if (!tags.empty()) json_.add_json("args", plain_text(json_cell(tags)));
    json_.end_line();
    if (!call.span) return;
    begin_async_event("e", call.name, call.thread, call.end_ns(), async_ids_);
    json_.end_line();
  }

  void write_calls(TimeRange range) {
    store::TagReader tags(session_);
    std::int64_t chunk = 0;
    query::for_each_call_where(session_, range, {}, [&](const Call& call, store::CallPlace place) {
      if (std::exchange(chunk, place.chunk) != place.chunk) tags.forget();
      write(call, tags.of(place));
    });
  }

  // Turns and waits are async, since they need not nest with the calls on their thread's own track.
  void begin_watched_event(std::string_view phase, std::string_view name, ThreadId thread, Nanos time_ns,
                           std::int64_t id) {
    begin_event(phase, name, thread, time_ns);
    json_.add_text("cat", trace_extension::watched_category);
    json_.add_text("id", fmt::format("{:#x}", id));
  }

  void write_turns(TimeRange range) {
    store::for_each_turn_ending_in(session_, range, {}, [this](const Turn& turn) {
      const std::string& name = session_.name(turn.name).text;
      begin_watched_event("b", name, turn.thread, turn.start_ns, ++async_ids_);
      json_.end_line();
      begin_watched_event("e", name, turn.thread, turn.end_ns(), async_ids_);
      json_.end_line();
    });
  }

  void write_stretches(TimeRange range) {
    store::CourseReader(session_).for_each_ending_in(range, [this](const Course& course) {
      const std::string name = "stretch: " + session_.name(course.name).text;
      for (const Stretch& stretch : course.stretches) {
        begin_watched_event("b", name, stretch.thread, stretch.during.from, ++async_ids_);
        json_.begin_object("args");
        json_.add_json("span_ts", microseconds(course.during().from));
        json_.add_integer("thread", session_.thread(stretch.thread).tid);
        json_.end_object();
        json_.end_line();
        begin_watched_event("e", name, stretch.thread, stretch.during.to, async_ids_);
        json_.end_line();
      }
    });
  }

  void write(const Wait& wait) {
    if (wait.idle) return;
    const std::string name = "wait: " + wait.awaited.word();
    begin_watched_event("b", name, wait.thread, wait.during.from, ++async_ids_);
    json_.begin_object("args");
    if (!wait.awaited.object.empty()) json_.add_text("object", wait.awaited.object);
    if (const Frame* frame = wait.stack->own_frame()) {
      json_.add_text("function", frame->function);
      json_.add_cell("location", cell_unless_empty(frame->location()));
    }
    json_.add_text("stack", wait.stack->text());
    if (wait.holder) json_.add_integer("holder", session_.thread(wait.holder->thread).tid);
    if (wait.estimated) json_.add_text("times", "estimated");
    json_.end_object();
    json_.end_line();
    if (wait.open) return;
    begin_watched_event("e", name, wait.thread, wait.during.to, async_ids_);
    json_.end_line();
  }

  void write_waits(TimeRange range) {
    for (const Wait& wait : store::StackReader(session_).waits_ending_in(range)) {
      if (!wait.open) write(wait);
    }
  }

  void write_open_waits(TimeRange range) {
    const Nanos end_ns = session_.progress().end_ns;
    for (const Wait& wait : store::StackReader(session_).waits({end_ns, end_ns + 1})) {
      if (wait.open && wait.during.from < range.to) write(wait);
    }
  }

  void write_events(TimeRange range) {
    session_.for_each_event(range, Session::Order::oldest_first, [this](const Event& event) {
      begin_event("i", event.type, event.thread, event.time_ns);
      json_.add_text("s", "t");
      json_.add_text("cat", trace_extension::category);
      end_event_with_text("text", event.text);
      return true;
    });
  }

  void begin_plot_event(std::string_view phase, std::string_view name, Nanos time_ns) {
    begin_event(phase, name, pid_);
    json_.add_text("cat", trace_extension::category);
    json_.add_json("ts", microseconds(time_ns));
  }

  // A viewer draws a value until the next, and the format has no value for "none". So the line drops to 0,
  // and a slice says that this is no measurement.
  void write_gap(const Counter& counter, TimeRange during) {
    begin_plot_event("C", counter.name, during.from);
    json_.add_text("kind", trace_extension::gap);
    json_.add_json("args", R"({"value":0})");
    json_.end_line();
    if (during.empty()) return;
    const std::string id = fmt::format("{:#x}", ++async_ids_);
    for (const auto& [phase, time_ns] : {std::pair{"b", during.from}, std::pair{"e", during.to}}) {
      begin_plot_event(phase, "no data: " + counter.name, time_ns);
      json_.add_text("kind", trace_extension::gap);
      json_.add_text("id", id);
      json_.end_line();
    }
  }

  void end_plot(const Counter& counter, const Plot& plot) {
    if (plot.holds_until_ns) write_gap(counter, {*plot.holds_until_ns, plot.last_sample_ns.value_or(0)});
  }

  void write(const Counter& counter, const Sample& sample) {
    const bool counts = counter.kind == CounterKind::count;
    // A hardware gauge is a share or a mean over one dispatch on a GPU.
    const bool lasts = counts || counter.origin == CounterOrigin::hardware;
    const Nanos start_ns = lasts ? sample.time_ns - sample.interval_ns : sample.time_ns;
    const Cell value = cell(sample.value);
    Plot& plot = plots_[counter.id];
    // A gauge that was not read for a while, as in a pause, stays drawn for one more interval.
    if (!lasts && !plot.holds_until_ns && sample.interval_ns > 0 && plot.last_sample_ns &&
        *plot.last_sample_ns + sample.interval_ns < sample.time_ns)
      plot.holds_until_ns = *plot.last_sample_ns + sample.interval_ns;
    plot.last_sample_ns = sample.time_ns;
    if (!is_missing(value)) {
      if (plot.holds_until_ns && *plot.holds_until_ns < start_ns)
        write_gap(counter, {*plot.holds_until_ns, start_ns});
      plot.holds_until_ns = lasts ? std::optional(sample.time_ns) : std::nullopt;
    } else if (!plot.holds_until_ns) {
      plot.holds_until_ns = start_ns;
    }

    begin_plot_event("C", counter.name, start_ns);
    json_.add_text("unit", counter.unit);
    if (lasts) json_.add_json("dur", microseconds(sample.interval_ns));
    if (lasts && !counts) json_.add_text("kind", trace_extension::gauge);
    if (sample.coverage < 1) json_.add_cell("coverage", sample.coverage);
    json_.begin_object("args");
    if (!is_missing(value)) json_.add_cell("value", value);
    json_.end_object();
    json_.end_line();
  }

  void write_samples(TimeRange range) {
    for (const Counter& counter : session_.counters()) {
      if (!counter.is_listed()) continue;
      session_.for_each_sample(counter.id, range, Session::Order::oldest_first, [&](const Sample& sample) {
        write(counter, sample);
        return true;
      });
    }
  }

  Session& session_;
  std::ostream& out_;
  JsonLines json_;
  std::int64_t pid_ = 0;  // of the events that belong to no thread
  std::int64_t async_ids_ = 0;
  std::unordered_map<ThreadId, Track> tracks_;
  std::map<CounterId, Plot> plots_;
  std::set<Track> taken_tracks_;
  std::vector<std::string> notices_;
};

}  // namespace

std::vector<std::string> export_trace(Session& session, TimeRange range, std::ostream& out) {
  return TraceExport(session, out).run(range);
}

std::vector<std::string> export_trace(Session& session, TimeRange range, const std::filesystem::path& path,
                                      const std::function<bool(double)>& progress) {
  std::vector<std::string> notices;
  store::replace_file(path,
                      [&](std::ostream& out) { notices = TraceExport(session, out).run(range, progress); });
  return notices;
}

}  // namespace cs::exporting
