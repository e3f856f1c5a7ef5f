// What each row of rocprof's CSV becomes: a call of its kernel, and a sample of each counter.
#include "import/rocprof/rocprof_import.hpp"

#include "import/numbers.hpp"
#include "import/rocprof/gpu_counters.hpp"
#include "import/rocprof/rocprof_rows.hpp"

#include <set>

namespace cs::importing {
namespace {

using Role = RocprofColumns::Role;
using Row = RocprofRows::Row;

constexpr Skip bad_times{"untimed-dispatches",
                         "rows whose start or end is absent, or that end before they start"};
constexpr Skip text_column{"other-columns", "columns that hold text, or that repeat another's name"};

constexpr Nanos untimed_dispatch_ns = spacing_ns(AxisKind::dispatch_order);

struct Dispatch {
  Nanos start_ns = 0;
  Nanos end_ns = 0;
  std::int64_t id = 0;
  ThreadId thread{};
  NameId kernel{};

  auto operator<=>(const Dispatch&) const = default;
};

// A row of a file that has one for each counter. Those of a dispatch need not be together.
struct CounterRow {
  Dispatch dispatch;
  GpuCounters::Reading reading;
  std::int64_t line = 0;

  bool operator<(const CounterRow& other) const { return dispatch < other.dispatch; }
};

class RocprofImport {
 public:
  RocprofImport(Input& input, ImportedSession& session)
      : input_(input),
        session_(session),
        rows_(input, session),
        columns_(rows_.columns()),
        sorter_(session),
        counters_(session, sorter_),
        counter_rows_(session.path()) {}

  void run() {
    row_for_each_counter_ = columns_[Role::counter_name] && columns_[Role::counter_value];
    if (!row_for_each_counter_) choose_counter_columns();
    choose_axis();
    while (const std::optional<Row> row = rows_.next()) {
      try {
        add_row(*row);
      } catch (const RocprofRows::Damage& damage) {
        readings_.clear();
        rows_.reject(*row, damage.what());
      }
    }
    rows_.check_damage();
    gather_counter_rows();
    if (sorter_.empty())
      throw Error("'{}' has rocprof's header, but no row with a kernel's name and sound times",
                  input_.name());
    sorter_.write(ImportedSession::reading_share);
  }

 private:
  void choose_axis() {
    std::size_t with_times = 0;
    std::size_t rounded = 0;
    if (const auto start = columns_[Role::start], end = columns_[Role::end]; start && end) {
      for (const Row& row : rows_.ahead()) {
        // A run that only counts may have the columns for times, with 0 in them.
        with_times += row.fields[*end].find_first_of("123456789") != std::string::npos ? 1 : 0;
        rounded += rows_.is_rounded(row, *start) || rows_.is_rounded(row, *end) ? 1 : 0;
      }
    }
    // With no counters, rounded times leave nothing worth having, so each such row counts as damaged.
    const bool spoilt =
        rounded > 0 && 2 * rounded >= with_times && (row_for_each_counter_ || !counter_columns_.empty());
    timed_ = with_times > 0 && !spoilt;
    if (timed_) return;
    session_.set_axis(AxisKind::dispatch_order);
    session_.note(
        fmt::format("{}, so durations are missing, and the axis is dispatch order, at one a millisecond.",
                    spoilt ? "A spreadsheet has rounded the timestamps" : "The file has no timestamps"));
  }

  void add_row(const Row& row) {
    const std::optional<Dispatch> dispatch = dispatch_of(row);
    if (!dispatch) return session_.skip(bad_times, row.line);
    row_for_each_counter_ ? add_counter_row(*dispatch, row) : add_whole_row(*dispatch, row);
  }

  void choose_counter_columns() {
    std::set<std::pair<std::string, std::optional<std::uint32_t>>> seen;
    std::set<std::string> by_instance;
    for (const RocprofColumns::Other& other : columns_.others) {
      if (other.instance) by_instance.insert(other.name);
    }
    for (const RocprofColumns::Other& other : columns_.others) {
      const bool is_text = std::all_of(rows_.ahead().begin(), rows_.ahead().end(),
                                       [&](const Row& row) { return rows_.holds_text(row, other.column); });
      if (is_text || !seen.insert({other.name, other.instance}).second ||
          (!other.instance && by_instance.contains(other.name))) {
        session_.skip(text_column);
        session_.note(fmt::format("The column '{}' is left out.", columns_.titles[other.column]));
      } else {
        counter_columns_.push_back(
            {other.column, {counters_.find(other.name), other.instance, std::nullopt}});
      }
    }
  }

  // Each queue of each GPU is a thread, which takes the id of the first CPU thread that used it.
  ThreadId thread_of(const Row& row) {
    const std::string_view gpu = rows_.text(row, Role::gpu);
    const std::string_view queue = rows_.text(row, Role::queue);
    std::string name;
    if (columns_[Role::kernel]) {
      name = gpu.empty() ? "GPU" : (is_digit(gpu.front()) ? "GPU " : "") + std::string(gpu);
      if (!queue.empty()) (name += " queue ") += queue;
    }
    const std::int64_t pid = rows_.integer(row, Role::pid).value_or(0);
    const std::int64_t tid = rows_.integer(row, Role::tid).value_or(0);
    const auto [entry, added] = threads_.try_emplace({pid, name.empty() ? tid : 0, name});
    if (added) entry->second = session_.builder().add_thread(pid, tid, name);
    return entry->second;
  }

  std::optional<Dispatch> dispatch_of(const Row& row) {
    Dispatch dispatch{.id = rows_.integer(row, Role::dispatch).value_or(0)};
    if (timed_) {
      dispatch.start_ns = rows_.integer(row, Role::start).value_or(-1);
      dispatch.end_ns = rows_.integer(row, Role::end).value_or(-1);
      if (dispatch.start_ns < 0 || dispatch.end_ns <= 0 || dispatch.end_ns < dispatch.start_ns ||
          dispatch.end_ns - dispatch.start_ns > longest_import_ns)
        return std::nullopt;
    }
    dispatch.thread = thread_of(row);
    dispatch.kernel = session_.builder().name(
        NameKind::scope, rows_.text(row, columns_[Role::kernel] ? Role::kernel : Role::function));
    if (index_of(dispatch.kernel) == max_imported_names || threads_.size() > max_imported_threads)
      input_.fail(row.line, fmt::format("there are more than {} kernels or queues, which is the limit",
                                        max_imported_names));
    return dispatch;
  }

  void add_whole_row(const Dispatch& dispatch, const Row& row) {
    for (const auto& [column, reading] : counter_columns_)
      readings_.push_back({reading.counter, reading.instance, rows_.number(row, column)});
    add(dispatch, row.line);
  }

  void add_counter_row(const Dispatch& dispatch, const Row& row) {
    if (!timed_ && !columns_[Role::dispatch])
      input_.fail(row.line, "there is neither a Dispatch_Id nor a time");
    const RocprofColumns::Other counter = split_instance(rows_.text(row, Role::counter_name));
    if (counter.name.empty()) throw RocprofRows::Damage("the counter has no name");
    counter_rows_.add({dispatch,
                       {counters_.find(counter.name), counter.instance,
                        rows_.number(row, columns_[Role::counter_value].value())},
                       row.line});
  }

  void gather_counter_rows() {
    std::optional<CounterRow> current;
    counter_rows_.drain([&](const CounterRow& row) {
      if (current && current->dispatch != row.dispatch) {
        add(current->dispatch, current->line);
        session_.report_progress(ImportedSession::reading_share);
      }
      if (readings_.size() == ImportedSession::max_counters)
        throw Error("one dispatch has more than {} counts, which is the limit", readings_.size());
      if (readings_.empty()) current = row;
      readings_.push_back(row.reading);
    });
    if (current) add(current->dispatch, current->line);
  }

  // Adds a dispatch, with the readings that `readings_` has gathered for it.
  void add(const Dispatch& dispatch, std::int64_t line) {
    const TimeRange during =
        timed_ ? TimeRange{dispatch.start_ns, dispatch.end_ns}
               : TimeRange{dispatches_ * untimed_dispatch_ns, (dispatches_ + 1) * untimed_dispatch_ns};
    sorter_.add({dispatch.kernel, dispatch.thread, during.from, during.length(),
                 columns_[Role::kernel] ? Nesting::flat : Nesting::nests, dispatches_++},
                line);
    counters_.add(dispatch.kernel, during, readings_);
    readings_.clear();
  }

  Input& input_;
  ImportedSession& session_;
  RocprofRows rows_;
  const RocprofColumns& columns_;
  TimeSorter sorter_;
  GpuCounters counters_;
  ExternalSort<CounterRow> counter_rows_;
  bool row_for_each_counter_ = false;
  bool timed_ = false;
  std::vector<std::pair<std::size_t, GpuCounters::Reading>> counter_columns_;
  std::vector<GpuCounters::Reading> readings_;
  std::map<std::tuple<std::int64_t, std::int64_t, std::string>, ThreadId> threads_;
  std::int64_t dispatches_ = 0;
};

// A spreadsheet may have put titles above the header.
bool has_header(std::string_view start) {
  constexpr int examined_lines = 200;
  for (int line = 0; line < examined_lines && !start.empty(); ++line) {
    const std::size_t end = std::min(start.find_first_of("\r\n"), start.size() - 1) + 1;
    if (parse_rocprof_header(start.substr(0, end))) return true;
    start.remove_prefix(end);
  }
  return false;
}

// A file of definitions is claimed too, in order to tell the user where it belongs.
bool starts_as_rocprof(std::string_view start) {
  return has_header(start) || has(start, "<metric") || has(start, "architectures:");
}

bool import_rocprof(Input& input, ImportedSession& session) {
  if (!has_header(input.peek(examined_bytes)))
    throw Error("'{}' holds definitions of counters; give it to --definitions", input.name());
  RocprofImport(input, session).run();
  return true;
}

}  // namespace

Importer rocprof_importer() {
  return {"rocprof CSV",
          starts_as_rocprof,
          import_rocprof,
          {{"gpu-id", "its header has no KernelName"}, {"Agent_Id", "its header has no Kernel_Name"}}};
}

}  // namespace cs::importing
