// What each event of Trace Event JSON becomes.
#include "import/trace/trace_import.hpp"

#include "base/text.hpp"
#include "base/units.hpp"
#include "import/numbers.hpp"
#include "import/trace/trace_names.hpp"
#include "import/trace/trace_pairs.hpp"
#include "import/trace/trace_reader.hpp"
#include "import/trace/trace_tags.hpp"
#include "import/trace/trace_threads.hpp"
#include "model/trace_extensions.hpp"

namespace cs::importing {
namespace {

using Field = TraceEvent::Field;

constexpr Skip flow_event{"flow-events", "arrows from one call to another, which a session does not hold"};
constexpr Skip other_phase{"other-events", "objects, call stacks, memory dumps and events of unknown kinds"};
constexpr Skip turn_or_wait{
    "turns-and-waits",
    "turns, waits and stretches that cyclescope exported for viewers, which are not scopes"};
constexpr Skip damaged_event{"damaged-events", "events, or text around them, that are not JSON"};
constexpr Skip no_time{"untimed-events", "events that have no 'ts'"};
constexpr Skip no_duration{"no-duration", "complete (X) events whose 'dur' is absent or negative"};
constexpr Skip no_value{"non-numbers", "counters' values that are not finite numbers"};

// What an event is, whichever of several letters its 'ph' has for that.
enum class Phase : std::uint8_t {
  metadata,
  complete,
  begin,
  end,
  async_begin,
  async_end,
  counter,
  instant,
  flow,
  other
};

Phase phase_of(const TraceEvent& event) {
  switch (event[Field::ph].size() == 1 ? event[Field::ph].front() : '?') {
    case 'M': return Phase::metadata;
    case 'X': return Phase::complete;
    case 'B': return Phase::begin;
    case 'E': return Phase::end;
    case 'b':
    case 'S': return Phase::async_begin;
    case 'e':
    case 'F': return Phase::async_end;
    case 'C': return Phase::counter;
    case 'i':
    case 'I':
    case 'n':
    case 'R':
    case 'T':
    case 'p': return Phase::instant;
    case 's':
    case 't':
    case 'f': return Phase::flow;
    default: return Phase::other;
  }
}

bool is_boundary(Phase phase) {
  return phase == Phase::begin || phase == Phase::end || phase == Phase::async_begin ||
         phase == Phase::async_end;
}

bool is_from_our_export(const TraceEvent& event) { return event[Field::cat] == trace_extension::category; }

class TraceImport {
 public:
  TraceImport(Input& input, ImportedSession& session)
      : input_(input),
        session_(session),
        sorter_(session),
        pairs_(session, sorter_),
        threads_(session.builder()),
        tags_(session.builder().tags()) {}

  void run() {
    const TraceEnding ending = read_trace(
        input_, [this](const TraceEvent& event) { add(event); },
        [this](const TraceEvent& event, std::int64_t line, std::string_view problem) {
          add_damaged(event, line, problem);
        });
    if (ending == TraceEnding::within_event) skip(cut_off_end);
    if (ending == TraceEnding::unclosed)
      session_.note("The trace has no closing bracket, so it may be cut off.");
    threads_.write_names();
    const double share = pairs_.match();
    if (sorter_.empty() && first_problem_) input_.fail(first_problem_->first, first_problem_->second);
    if (sorter_.empty()) throw Error("'{}' has no calls, instants or counters to import", input_.name());
    sorter_.rename(names_.write(session_.builder()));
    sorter_.write(share);
  }

 private:
  struct Plotted {
    CounterId id{};
    std::uint64_t owner = 0;  // a hash of the process and id that first had the counter
  };

  void skip(const Skip& reason) { session_.skip(reason, input_.line_number()); }
  [[noreturn]] void fail(std::string_view problem) { input_.fail(input_.line_number(), problem); }

  // Counts the event as a loss if the text is no time.
  std::optional<Nanos> microseconds(std::string_view text, std::string_view key, Nanos limit_ns) {
    const std::optional<Nanos> time_ns = parse_scaled(text, 3);
    if (time_ns && std::abs(*time_ns) <= limit_ns) return time_ns;
    skip(wild_time);
    if (!first_problem_) {
      first_problem_.emplace(input_.line_number(),
                             fmt::format("'{}' is '{}', which is not a number of microseconds up to {}", key,
                                         text.substr(0, 40), limit_ns / microsecond));
    }
    return std::nullopt;
  }

  NameId name_of(TraceNames::Use use, std::string_view text) {
    const NameId name = names_.find(use, text);
    constexpr std::size_t max_name_bytes = 256U << 20U;
    if (names_.size() > max_imported_names || names_.bytes() > max_name_bytes)
      fail(fmt::format("the trace has more than {} names, or 256 MiB of them, which is the limit",
                       max_imported_names));
    return name;
  }

  NameId scope_of(const TraceEvent& event) {
    return name_of(TraceNames::of_call(event[Field::cat]), event[Field::name]);
  }

  ThreadId thread_of(const TraceEvent& event) { return threads_.find(event[Field::pid], event[Field::tid]); }

  TagsPlace tags_of(const TraceEvent& event) {
    return event.arguments().empty() ? TagsPlace::none : sorter_.tags().keep(tags_.of(event.arguments()));
  }

  void add(const TraceEvent& event) {
    ++rank_;
    if (threads_.size() > max_imported_threads)
      fail(fmt::format("the trace has more than {} threads, which is the limit", max_imported_threads));
    // Some producers end the array with an empty object, to follow the last comma.
    if (event[Field::ph].empty() && event[Field::name].empty() && event[Field::ts].empty()) return;
    const Phase phase = phase_of(event);
    if (phase == Phase::metadata) return add_metadata(event);
    if (event[Field::cat] == trace_extension::watched_category)
      return phase == Phase::async_end ? void() : skip(turn_or_wait);
    if (is_from_our_export(event) && event[Field::kind] == trace_extension::gap) return;
    if (phase == Phase::flow) return skip(flow_event);
    if (phase == Phase::other) return skip(other_phase);
    std::optional<Nanos> time_ns;
    if (event[Field::ts].empty()) {
      skip(no_time);
    } else {
      time_ns = microseconds(event[Field::ts], "ts", latest_timestamp_ns);
    }
    if (is_boundary(phase)) return add_boundary(event, time_ns, phase);
    if (!time_ns) return;
    if (phase == Phase::complete) return add_complete(event, *time_ns);
    if (phase == Phase::counter) return add_values(event, *time_ns);
    add_instant(event, *time_ns);
  }

  void add_damaged(const TraceEvent& event, std::int64_t line, std::string_view problem) {
    ++rank_;
    skip(damaged_event);
    if (!first_problem_) first_problem_.emplace(line, problem);
    const Phase phase = phase_of(event);
    if (phase != Phase::begin && phase != Phase::end && !event[Field::ph].empty()) return;
    if (is_boundary(phase) && !event[Field::pid].empty() && !event[Field::tid].empty())
      return add_boundary(event, std::nullopt, phase);
    pairs_.expect_orphans();
  }

  void add_complete(const TraceEvent& event, Nanos start_ns) {
    if (event[Field::dur].empty() ||
        (event[Field::dur].starts_with('-') && parse_scaled(event[Field::dur], 3) != 0))
      return skip(no_duration);
    const std::optional<Nanos> duration_ns = microseconds(event[Field::dur], "dur", longest_import_ns);
    if (!duration_ns) return;
    const TimeRange during{start_ns, start_ns + *duration_ns};
    const ThreadId thread = thread_of(event);
    // When two calls have the same times, only the producer's habit says which is the parent.
    if (thread == previous_thread_ && during != previous_ && !during.empty() && !previous_.empty()) {
      if (during.within(previous_) == during) ++parents_first_;
      if (during.within(previous_) == previous_) --parents_first_;
    }
    previous_ = during;
    previous_thread_ = thread;
    sorter_.add({scope_of(event), thread, start_ns, during.length(), Nesting::nests,
                 parents_first_ < 0 ? -rank_ : rank_, tags_of(event)},
                input_.line_number());
  }

  static std::uint64_t hash_of(std::initializer_list<std::string_view> texts) {
    std::uint64_t hash = 0;
    for (const std::string_view text : texts) hash = hash * 0x9E3779B97F4A7C15 + TextHash()(text);
    return hash;
  }

  void add_boundary(const TraceEvent& event, std::optional<Nanos> time_ns, Phase phase) {
    const bool begins = phase == Phase::begin || phase == Phase::async_begin;
    const bool async = phase == Phase::async_begin || phase == Phase::async_end;
    const ThreadId thread = thread_of(event);
    const std::string_view name = event[Field::name];
    const std::string_view local_id = event[Field::local_id];
    const std::uint64_t stack = async ? hash_of({event[Field::cat], event[Field::scope], event[Field::id],
                                                 local_id, local_id.empty() ? "" : event[Field::pid]})
                                      : index_of(thread);
    const bool ours = async && is_from_our_export(event);
    pairs_.add({.time_ns = time_ns.value_or(0),
                .stack = stack,
                .rank = rank_,
                .name_hash = name.empty() ? 0 : hash_of({name}),
                .name = begins && time_ns ? scope_of(event) : NameId{},
                .thread = thread,
                .begins = begins,
                .async = async,
                .lost = !time_ns,
                .recursive = ours && event[Field::kind] == trace_extension::recursive,
                .tags = time_ns ? tags_of(event) : TagsPlace::none,
                .line = input_.line_number(),
                .inner_ns = ours ? std::clamp<Nanos>(parse_scaled(event[Field::inner], 3).value_or(0), 0,
                                                     longest_import_ns)
                                 : 0});
  }

  void add_instant(const TraceEvent& event, Nanos time_ns) {
    const std::string text = is_from_our_export(event)   ? std::string(argument(event.arguments(), "text"))
                             : event.arguments().empty() ? ""
                                                         : to_json(event.arguments());
    sorter_.add_event(time_ns, name_of(TraceNames::Use::event_type, event[Field::name]), thread_of(event),
                      text, input_.line_number());
  }

  CounterId counter_of(const TraceEvent& event, const Counter& counter) {
    const std::uint64_t owner = hash_of({event[Field::pid], event[Field::id]});
    const auto [entry, added] = counters_.try_emplace(counter.name, Plotted{{}, owner});
    if (added) entry->second.id = session_.add_counter(counter);
    if (entry->second.owner != owner)
      session_.note("Counters of one name from several processes or ids are merged into one series.");
    return entry->second.id;
  }

  void add_values(const TraceEvent& event, Nanos time_ns) {
    const TraceArguments values = event.arguments();
    if (is_from_our_export(event)) return add_exported_sample(event, time_ns, argument(values, "value"));
    if (values.empty()) skip(no_value);
    for (const TraceArgument& written : values) {
      const std::optional<Number> value = parse_plain(written.scalar());
      if (!value) {
        skip(no_value);
        continue;
      }
      const Counter counter{.name = fmt::format("{}.{}", event[Field::name], written.key),
                            .kind = CounterKind::gauge,
                            .origin = CounterOrigin::value};
      sorter_.add(Sample{counter_of(event, counter), time_ns, 0, value}, input_.line_number());
    }
  }

  // Our own exports say what the format cannot: that a value is a count, and over what interval.
  void add_exported_sample(const TraceEvent& event, Nanos time_ns, std::string_view value) {
    const bool at_start = !event[Field::dur].empty();
    const std::string_view interval = event[at_start ? Field::dur : Field::interval];
    const bool counts = !interval.empty() && event[Field::kind] != trace_extension::gauge;
    const Counter counter{.name = std::string(event[Field::name]),
                          .kind = counts ? CounterKind::count : CounterKind::gauge,
                          .origin = counts     ? CounterOrigin::process
                                    : at_start ? CounterOrigin::hardware
                                               : CounterOrigin::value,
                          .unit = to_valid_utf8(event[Field::unit])};
    const std::optional<Nanos> written_ns =
        interval.empty() ? 0 : microseconds(interval, at_start ? "dur" : "interval", longest_import_ns);
    if (!written_ns) return;
    const Nanos interval_ns = std::max<Nanos>(*written_ns, 0);
    sorter_.add(
        Sample{counter_of(event, counter), at_start ? time_ns + interval_ns : time_ns, interval_ns,
               parse_plain(value), std::clamp(parse_number(event[Field::coverage]).value_or(1), 0.0, 1.0)},
        input_.line_number());
  }

  void add_metadata(const TraceEvent& event) {
    const std::string_view kind = event[Field::name];
    const TraceArguments arguments = event.arguments();
    const std::string_view name = argument(arguments, "name");
    if (kind == "thread_name") threads_.name_thread(event[Field::pid], event[Field::tid], name);
    if (kind == "process_name") threads_.name_process(event[Field::pid], name);
    if (kind == "process_labels") threads_.label_process(event[Field::pid], argument(arguments, "labels"));
    if (kind == trace_extension::folded_calls) add_fold(arguments);
    if (kind == trace_extension::axis) session_.set_axis(axis_stored_as(name));
  }

  void add_fold(TraceArguments arguments) {
    const auto amount = [&](std::string_view key, Nanos most) {
      const std::optional<Nanos> value = parse_scaled(argument(arguments, key), 0);
      if (!value || *value < 0 || *value > most)
        fail(fmt::format("'{}' of these folded calls is wrong", key));
      return *value;
    };
    const auto if_any = [&](std::string_view key) {
      return argument(arguments, key).empty() ? std::nullopt : std::optional(amount(key, longest_import_ns));
    };
    const Nanos to_ns = amount("to_ns", longest_import_ns);
    const Nanos total_ns = amount("total_ns", longest_import_ns);
    sorter_.add(Fold{name_of(TraceNames::Use::scope, argument(arguments, "name")),
                     {amount("from_ns", to_ns - 1), to_ns},
                     amount("count", Nanos{1} << 36),
                     total_ns,
                     std::min(amount("self_ns", longest_import_ns), total_ns),
                     if_any("min_ns"),
                     if_any("max_ns")},
                input_.line_number());
  }

  Input& input_;
  ImportedSession& session_;
  TimeSorter sorter_;
  TracePairs pairs_;
  TraceThreads threads_;
  TraceTags tags_;
  TraceNames names_;
  TextMap<Plotted> counters_;
  std::optional<std::pair<std::int64_t, std::string>> first_problem_;  // the error, if nothing is sound
  std::int64_t rank_ = 0;

  TimeRange previous_{0, 0};
  ThreadId previous_thread_{};
  std::int64_t parents_first_ = 0;  // how much more often a parent came just before its child than just after
};

bool starts_as_trace(std::string_view start) {
  const std::string_view text = trim(start);
  if (!text.starts_with('[') && !text.starts_with('{')) return false;
  if (has(text, R"("traceEvents")") || has(text, R"("ph")")) return true;
  // perf's JSON starts with a brace too, and so may the output of the program that perf counted.
  const std::string_view inside = trim(text.substr(1));
  return !has(text, R"("counter-value")") && !has(text, "Performance counter stats") &&
         !has(text, "task-clock") && !has(text, "cycles") &&
         (inside.empty() || has("\"{[]}", inside.substr(0, 1)));
}

bool import_trace(Input& input, ImportedSession& session) {
  TraceImport(input, session).run();
  return true;
}

}  // namespace

Importer trace_importer() {
  return {"Trace Event JSON",
          starts_as_trace,
          import_trace,
          {{R"("ph")", "a trace has to start with its '[' or '{', so remove the text before that"}}};
}

}  // namespace cs::importing
