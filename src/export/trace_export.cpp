#include "export/trace_export.hpp"

#include "export/table_formats.hpp"
#include "query/durations.hpp"
#include "store/schema.hpp"
#include "store/session_file.hpp"

#include <fstream>
#include <set>

namespace cs::exporting {
namespace {

using store::Session;

std::string json_text(std::string_view text) {
  std::string json;
  append_json_string(json, text);
  return json;
}

std::string microseconds(Nanos time_ns) {
  return fmt::format("{}{}.{:03}", time_ns < 0 ? "-" : "", std::abs(time_ns) / microsecond,
                     std::abs(time_ns) % microsecond);
}

class TraceExport {
 public:
  TraceExport(Session& session, std::ostream& out) : session_(session), out_(out) {}

  std::vector<std::string> run(TimeRange range, const std::function<bool(double)>& progress = {}) {
    text_ = R"({"displayTimeUnit":"ns","traceEvents":[)";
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
      tell_losses();
    }
    // A snapshot for each stretch lets a live session's writer shorten its log.
    for (Nanos from = range.from; from < range.to;) {
      const Session::Snapshot snapshot(session_);
      const TimeRange page = range.within({from, store::Bucket::at(from, 1).range().to});
      session_.for_each_call(page, [this](const Call& call) { write(call); });
      write_events(page);
      write_samples(page);
      from = session_.next_detail_from(page.to);
      if (progress &&
          !progress(static_cast<double>(page.to - range.from) / static_cast<double>(range.length())))
        throw Cancelled();
    }
    write_checked(out_, text_ += "\n]}\n");
    flush_checked(out_);
    return std::move(notices_);
  }

 private:
  template <typename... Values>
  void add(fmt::format_string<Values...> members, Values&&... values) {
    text_ += std::exchange(first_, false) ? "\n{" : ",\n{";
    fmt::format_to(std::back_inserter(text_), members, std::forward<Values>(values)...);
    text_ += '}';
    constexpr std::size_t block_bytes = 64U << 10U;
    if (text_.size() < block_bytes) return;
    write_checked(out_, text_);
    text_.clear();
  }

  const std::string& name_of(NameId id) {
    const auto [entry, added] = names_.try_emplace(id);
    if (added) entry->second = json_text(session_.name(id).text);
    return entry->second;
  }

  // Two threads with one id, such as the queues of a GPU, would be one track with overlapping calls.
  std::string place_of(ThreadId id) {
    if (const auto known = places_.find(id); known != places_.end()) return known->second;
    const Thread& thread = session_.thread(id);
    constexpr std::int64_t first_spare_tid = 2'000'000'000;
    const bool is_free = ids_.insert({thread.pid, thread.tid}).second;
    const std::string& place = places_[id] = fmt::format(
        R"("pid":{},"tid":{})", thread.pid, is_free ? thread.tid : first_spare_tid + index_of(id));
    if (!thread.name.empty())
      add(R"("ph":"M","name":"thread_name",{},"args":{{"name":{}}})", place, json_text(thread.name));
    return place;
  }

  void write_metadata() {
    pid_ = session_.threads().empty() ? 0 : session_.threads().front().pid;
    if (const std::string command = plain_text(session_.info(store::info_key::command)); !command.empty())
      add(R"("ph":"M","name":"process_name","pid":{},"args":{{"name":{}}})", pid_, json_text(command));
    if (const std::string axis = plain_text(session_.info(store::info_key::axis)); !axis.empty()) {
      add(R"("ph":"M","name":"{}","pid":{},"args":{{"name":{}}})", axis_record, pid_, json_text(axis));
      notices_.push_back(
          fmt::format("the session has no timestamps, so the trace's times only show {}", axis));
    }
  }

  void write_folds(TimeRange range) {
    std::int64_t folded = 0;
    for (const Fold& fold : session_.folds(range)) {
      const auto if_any = [](std::optional<Nanos> value) { return value ? std::to_string(*value) : "null"; };
      add(R"("ph":"M","name":"{}","pid":{},"args":{{"name":{},"from_ns":{},"to_ns":{},"count":{},)"
          R"("total_ns":{},"self_ns":{},"min_ns":{},"max_ns":{}}})",
          folded_calls_record, pid_, name_of(fold.name), fold.during.from, fold.during.to, fold.count,
          fold.total_ns, fold.self_ns, if_any(fold.min_ns), if_any(fold.max_ns));
      folded += fold.count;
    }
    if (folded > 0) {
      notices_.push_back(fmt::format(
          "{} calls are known only by their totals, which the trace holds but a viewer does not draw",
          folded));
    }
  }

  // As async begins, since a 'B' with no 'E' would take in every later call of its thread.
  void write_unfinished(TimeRange range) {
    for (const OpenCalls& calls : session_.open_calls()) {
      constexpr std::int64_t deepest = 1 << 16;
      for (std::int64_t call = 0; calls.start_ns < range.to && call < std::min(calls.count, deepest); ++call)
        write_async('b', calls.name, calls.thread, calls.start_ns, ++spans_);
    }
  }

  void tell_losses() {
    if (!session_.losses().empty())
      notices_.emplace_back(
          "the session has losses, which the trace does not list; see 'report --table losses'");
  }

  void write_async(char phase, NameId name, ThreadId thread, Nanos time_ns, std::int64_t id) {
    add(R"("ph":"{}","cat":"{}","name":{},{},"ts":{},"id":"{:#x}")", phase, own_category, name_of(name),
        place_of(thread), microseconds(time_ns), id);
  }

  void write(const Call& call) {
    if (call.span) {
      write_async('b', call.name, call.thread, call.start_ns, ++spans_);
      return write_async('e', call.name, call.thread, call.end_ns(), spans_);
    }
    add(R"("ph":"X","name":{},{},"ts":{},"dur":{})", name_of(call.name), place_of(call.thread),
        microseconds(call.start_ns), microseconds(call.duration_ns));
  }

  void write_events(TimeRange range) {
    session_.for_each_event(range, Session::Order::oldest_first, [this](const Event& event) {
      add(R"("ph":"i","s":"t","cat":"{}","name":{},{},"ts":{},"args":{{"text":{}}})", own_category,
          name_of(event.type), place_of(event.thread), microseconds(event.time_ns), json_text(event.text));
      return true;
    });
  }

  void write_samples(TimeRange range) {
    for (const Counter& counter : session_.counters()) {
      if (!counter.is_listed()) continue;
      const std::string start =
          fmt::format(R"("ph":"C","cat":"{}","name":{},"pid":{},"unit":{})", own_category,
                      json_text(counter.name), pid_, json_text(counter.unit));
      session_.for_each_sample(counter.id, range, Session::Order::oldest_first, [&](const Sample& sample) {
        const std::string value = plain_text(cell(sample.value));
        add(R"({},"ts":{}{}{},"args":{{{}}})", start, microseconds(sample.time_ns),
            counter.kind == CounterKind::count ? R"(,"interval":)" + microseconds(sample.interval_ns) : "",
            sample.coverage < 1 ? fmt::format(R"(,"coverage":{})", sample.coverage) : "",
            value.empty() ? "" : R"("value":)" + value);
        return true;
      });
    }
  }

  Session& session_;
  std::ostream& out_;
  std::string text_;
  bool first_ = true;
  std::int64_t pid_ = 0;
  std::int64_t spans_ = 0;
  std::unordered_map<NameId, std::string> names_;
  std::unordered_map<ThreadId, std::string> places_;
  std::set<std::pair<std::int64_t, std::int64_t>> ids_;
  std::vector<std::string> notices_;
};

}  // namespace

std::vector<std::string> export_trace(Session& session, TimeRange range, std::ostream& out) {
  return TraceExport(session, out).run(range);
}

std::vector<std::string> export_trace(Session& session, TimeRange range, const std::filesystem::path& path,
                                      const std::function<bool(double)>& progress) {
  const store::TemporaryFile draft(path);
  std::ofstream out(draft.path(), std::ios::binary);
  std::vector<std::string> notices = TraceExport(session, out).run(range, progress);
  out.close();
  if (!out || rename(draft.path().c_str(), path.c_str()) != 0)
    throw Error("cannot create '{}': {}", path.string(), describe_errno(errno));
  return notices;
}

}  // namespace cs::exporting
