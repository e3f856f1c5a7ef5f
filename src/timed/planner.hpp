// Makes the plan for each module of a recording, and keeps track of what the patterns have come to.
#pragma once

#include "timed/functions.hpp"
#include "timed/program.hpp"

#include <unordered_set>

namespace cs::timed {

struct Plan {
  std::vector<plan::Patch> patches;
  std::string text;
  std::optional<std::string> why_unsafe;  // if set, a process with this module must time nothing more
  bool is_unreadable = false;
};

struct Outcome {
  std::int64_t timed_functions = 0;
  std::vector<std::string> notices;    // the functions that were left alone, by reason
  std::vector<std::string> unmatched;  // a message for each pattern that has matched nothing so far
  std::vector<std::string> idle;       // and for each of --no-time that has left nothing out

  bool operator==(const Outcome&) const = default;
};

class Planner {
 public:
  // Plans the modules with which the command starts. Throws Error if it cannot be timed safely, if a
  // pattern cannot come to match anything, or if nothing can come to be timed.
  Planner(const Command& command, Selection selection);

  // `file` is the one at `path` as the process `user` sees it. The plan lives as long as the planner.
  const Plan& plan_for(const std::string& path, const symbols::FileRef& file, pid_t user,
                       const std::string& loaded_as);

  // For a module whose functions could not be searched.
  void note_unread(const std::string& loaded_as) { unread_modules_.insert(loaded_as); }

  [[nodiscard]] Outcome outcome() const;

 private:
  // A file has another plan under a name to which other patterns apply.
  using Key = std::pair<symbols::FileVersion, std::vector<bool>>;
  [[nodiscard]] Key key_for(const std::string& path, const symbols::OpenFile& file,
                            std::string_view loaded_as) const;
  void add(std::span<const StartingModule> modules);
  void name(Function& function);
  bool has_earlier_namesake(const Function& function);
  [[nodiscard]] bool may_time_later() const;
  [[nodiscard]] std::string why_nothing_is_timed() const;

  Selection selection_;
  bool uses_debuginfod_;
  std::vector<StartingModule> starting_;
  std::vector<std::unordered_set<std::string>> names_in_starting_;  // of as many as were needed so far
  std::map<Key, Plan> plans_;
  std::map<std::pair<std::uint64_t, symbols::FileVersion>, std::string> scope_of_function_;
  std::set<std::string> scopes_;
  std::map<Refusal, std::set<std::string>> left_alone_;
  std::set<std::string> unguarded_modules_;
  std::set<std::string> unread_modules_;
  std::set<std::string> used_to_leave_out_;
  std::map<std::string, std::string> misses_;  // by pattern
};

}  // namespace cs::timed
