// The tables 'stacks', 'functions' and 'waits'.
#include "query/stack_tables.hpp"

#include "query/stack_walk.hpp"
#include "query/table_writers.hpp"

namespace cs::query {
namespace {

ProfileQuestion profile_question_of(const TableJob& job) {
  // A dashboard limits the calls to decode, and a hundred million take about a second.
  constexpr Nanos effort_of_a_call_ns = 10;
  const Question& question = job.question;
  ProfileQuestion result{.range = question.range, .threads = question.threads, .tail = question.tail};
  if (const std::optional<Name> name = job.named({NameKind::scope, NameKind::turn, NameKind::pool}))
    result.inside = name->id;
  if (question.most_calls) result.effort_ns = *question.most_calls * effort_of_a_call_ns;
  return result;
}

std::vector<Profile::Entry> profile_entries(TableJob& job, const ProfileQuestion& question) {
  Profile profile = profile_of(job.session, question);
  std::ranges::move(profile.notices, std::back_inserter(job.notices));
  return std::move(profile.entries);
}

const char* state_word(ThreadState state) { return state == ThreadState::blocked ? "blocked" : "on-cpu"; }

// The longest come first, but people see the idle ones last.
class RankedRows {
 public:
  explicit RankedRows(TableJob& job) : job_(job) {}

  void add(bool idle, Nanos time_ns, Nanos next_ns, Row row) {
    rows_.emplace(std::tuple(idle && job_.question.for_people, -time_ns, -next_ns), std::move(row));
  }
  void write(std::vector<Column> columns) {
    constexpr std::size_t rows_for_people = 40;
    job_.sink.begin(std::move(columns));
    if (job_.question.for_people && !job_.question.limit && rows_.size() > rows_for_people) {
      job_.question.limit = rows_for_people;
      job_.notices.push_back(fmt::format("these are the first {} of {} rows; --limit gives more",
                                         rows_for_people, rows_.size()));
    }
    for (auto& [rank, row] : rows_) job_.add(std::move(row));
  }

 private:
  TableJob& job_;
  std::multimap<std::tuple<bool, Nanos, Nanos>, Row> rows_;
};

Cell flag_cell(bool flag) { return std::int64_t{flag ? 1 : 0}; }

template <typename Key>
Key key_with_most(const std::map<Key, Nanos>& times) {
  return std::ranges::max_element(times, {}, &std::pair<const Key, Nanos>::second)->first;
}

}  // namespace

void write_stacks(TableJob& job) {
  std::map<std::tuple<std::string, ThreadState, bool>, std::pair<Nanos, std::int64_t>> stacks;
  for (const Profile::Entry& entry : profile_entries(job, profile_question_of(job))) {
    auto& [time_ns, samples] = stacks[{entry.stack->text(), entry.state, entry.idle}];
    add_time(time_ns, entry.time_ns);
    samples += entry.samples;
  }
  RankedRows rows(job);
  for (const auto& [key, totals] : stacks) {
    const auto& [text, state, idle] = key;
    rows.add(idle, totals.first, 0,
             {cell_unless_empty(text), state_word(state), totals.first, totals.second, flag_cell(idle)});
  }
  rows.write({{"stack", Style::text, "Stack"},
              {"state", Style::text, "State"},
              {"time_ns", Style::duration, "Time"},
              {"samples", Style::amount, "Samples"},
              {"idle", Style::exact, "Idle", true}});
}

namespace {

void tabulate_functions(TableJob& job, const ProfileQuestion& question) {
  struct Totals {
    Nanos self_ns = 0;
    Nanos total_ns = 0;
    std::int64_t samples = 0;
    std::map<std::pair<std::string_view, std::uint32_t>, Nanos> lines;
    const Profile::Entry* last = nullptr;  // so that recursion counts once
  };
  const std::vector<Profile::Entry> entries = profile_entries(job, question);
  std::map<std::tuple<std::string_view, std::string_view, ThreadState, bool>, Totals> functions;
  for (const Profile::Entry& entry : entries) {
    const std::vector<FrameRef>& frames = entry.stack->frames;
    for (auto each = frames.rbegin(); each != frames.rend(); ++each) {
      const Frame& frame = **each;
      Totals& totals = functions[{frame.function, frame.module, entry.state, entry.idle}];
      if (std::exchange(totals.last, &entry) == &entry) continue;
      if (each == frames.rbegin()) add_time(totals.self_ns, entry.time_ns);
      add_time(totals.total_ns, entry.time_ns);
      add_time(totals.lines[{frame.file, frame.line}], entry.time_ns);
      totals.samples += entry.samples;
    }
  }
  RankedRows rows(job);
  for (const auto& [key, totals] : functions) {
    const auto& [function, module, state, idle] = key;
    const auto [file, line] = key_with_most(totals.lines);
    rows.add(idle, totals.self_ns, totals.total_ns,
             {std::string(function), cell_unless_empty(std::string(module)),
              cell_unless_empty(std::string(file)), line > 0 ? Cell(std::int64_t{line}) : Cell(),
              state_word(state), totals.self_ns, totals.total_ns, totals.samples, flag_cell(idle)});
  }
  rows.write({{"function", Style::text, "Function"},
              {"module", Style::text},
              {"file", Style::text, "File", true},
              {"line", Style::exact, "Line", true},
              {"state", Style::text, "State"},
              {"self_ns", Style::duration, "Self"},
              {"total_ns", Style::duration, "Total"},
              {"samples", Style::amount, "Samples"},
              {"idle", Style::exact, "Idle", true}});
}

void tabulate_waits(TableJob& job, const ProfileQuestion& question) {
  struct Totals {
    StackRef stack;
    std::int64_t count = 0;
    Nanos total_ns = 0;
    Nanos max_ns = 0;
    std::map<std::string_view, Nanos> holders;
    bool estimated = false;
  };
  std::map<std::tuple<std::string, std::string, std::string, std::string, bool>, Totals> places;
  const auto add = [&](const Wait& wait, Nanos time_ns) {
    const Frame* frame = wait.stack->own_frame();
    Totals& totals =
        places[{wait.awaited.word(), wait.awaited.object, frame != nullptr ? frame->function : "",
                frame != nullptr ? frame->location() : "", wait.idle}];
    if (++totals.count == 1) totals.stack = wait.stack;
    add_time(totals.total_ns, time_ns);
    totals.max_ns = std::max(totals.max_ns, time_ns);
    totals.estimated |= wait.estimated;
    if (wait.holder)
      add_time(totals.holders[job.session.thread(wait.holder->thread).name],
               std::min(wait.holder->during.length(), time_ns));
  };
  std::ranges::move(walk_stacks(job.session, question, {{}, add}).notices, std::back_inserter(job.notices));
  RankedRows rows(job);
  std::vector<std::pair<const Stack*, Nanos>> stacks;
  for (const auto& [key, totals] : places) {
    const auto& [word, object, function, location, idle] = key;
    if (!idle) stacks.emplace_back(totals.stack.get(), totals.total_ns);
    rows.add(idle, totals.total_ns, 0,
             {cell_unless_empty(word), cell_unless_empty(object), cell_unless_empty(function),
              cell_unless_empty(location), flag_cell(idle), totals.count, totals.total_ns, totals.max_ns,
              totals.holders.empty() ? Cell() : cell_unless_empty(std::string(key_with_most(totals.holders))),
              flag_cell(totals.estimated)});
  }
  std::ranges::move(symbol_hints(job.session, stacks), std::back_inserter(job.notices));
  rows.write({{"wait", Style::text, "Wait"},
              {"object", Style::text, "For", true},
              {"function", Style::text, "Function"},
              {"location", Style::text, "Location", true},
              {"idle", Style::exact, "Idle", true},
              {"count", Style::amount, "Count"},
              {"total_ns", Style::duration, "Total"},
              {"max_ns", Style::duration, "Longest"},
              {"holder_name", Style::text, "Holder", true},
              {"estimated", Style::exact, "Estimated", true}});
}

template <typename Tabulate>
Notices tabulate_alone(Session& session, const ProfileQuestion& question, RowSink& rows, Tabulate tabulate) {
  const Session::Snapshot snapshot(session);
  TableJob job{session, {}, rows, {}};
  tabulate(job, question);
  rows.finish();
  return std::move(job.notices);
}

}  // namespace

void write_functions(TableJob& job) { tabulate_functions(job, profile_question_of(job)); }
void write_waits(TableJob& job) { tabulate_waits(job, profile_question_of(job)); }

Notices functions_table(Session& session, const ProfileQuestion& question, RowSink& rows) {
  return tabulate_alone(session, question, rows, tabulate_functions);
}

Notices waits_table(Session& session, const ProfileQuestion& question, RowSink& rows) {
  return tabulate_alone(session, question, rows, tabulate_waits);
}

}  // namespace cs::query
