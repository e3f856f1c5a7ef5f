#include "timed/planner.hpp"

#include "base/error.hpp"
#include "base/units.hpp"
#include "symbols/demangle.hpp"
#include "timed/misses.hpp"

#include <fmt/ranges.h>

namespace cs::timed {
namespace {

Plan plan_of(const Binary& binary, const Findings& findings) {
  Plan made{findings.guards, binary.path() + '\0', why_unsafe_with(binary)};
  for (const Function& function : findings.functions) {
    if (function.refusal) continue;
    for (const plan::Patch& patch : function.patches)
      made.patches.emplace_back(patch).name = static_cast<std::uint32_t>(made.text.size());
    made.text += function.scope + '\0';
  }
  return made;
}

std::string some_of(const std::set<std::string>& names) {
  constexpr std::ptrdiff_t most = 5;
  const std::ptrdiff_t shown = std::min(most, std::ssize(names));
  const std::string first = fmt::to_string(fmt::join(names.begin(), std::next(names.begin(), shown), ", "));
  return shown == std::ssize(names) ? first : fmt::format("{} and {} more", first, std::ssize(names) - shown);
}

}  // namespace

Planner::Planner(const Command& command, Selection selection)
    : selection_(std::move(selection)),
      uses_debuginfod_(command.uses_debuginfod),
      starting_(starting_modules(command)) {
  if (starting_.empty()) return;  // Launching it will say why.
  if (const std::optional<std::string> reason = why_unsafe(command, starting_))
    throw Error("cannot time the functions of '{}', since {}. Record it without --time", command.program,
                *reason);
  for (const FunctionPattern& pattern : selection_.wanted) misses_[pattern.text()];
  add(starting_);
  for (auto& [pattern, text] : misses_) {
    Miss miss = explain_miss(FunctionPattern(pattern), starting_);
    if (!miss.may_match_later) throw Error(miss.text);
    text = std::move(miss.text);
  }
  if (scope_of_function_.empty() && misses_.empty() && !may_time_later()) throw Error(why_nothing_is_timed());
}

// An exact name has been found, and is taken to mean that function, unless --no-time sets some modules aside.
bool Planner::may_time_later() const {
  const bool sets_modules_aside = std::ranges::any_of(selection_.left_out, &FunctionPattern::has_module);
  return may_run_other_code(starting_) &&
         std::ranges::any_of(selection_.wanted, [&](const FunctionPattern& pattern) {
           return !used_to_leave_out_.contains(pattern.text()) &&
                  (pattern.text().find_first_of("*?") != std::string::npos ||
                   (!pattern.has_module() && sets_modules_aside));
         });
}

std::string Planner::why_nothing_is_timed() const {
  std::vector<std::string> reasons;
  if (!used_to_leave_out_.empty())
    reasons.push_back(fmt::format("is left out by --no-time '{}'", fmt::join(used_to_leave_out_, "', '")));
  for (const auto& [refusal, names] : left_alone_)
    reasons.push_back(fmt::format("cannot be timed ({}: {})", some_of(names), describe(refusal)));
  return fmt::format("there is nothing to time: every function that --time matches {}.",
                     fmt::join(reasons, ", or "));
}

Planner::Key Planner::key_for(const std::string& path, const symbols::OpenFile& file,
                              std::string_view loaded_as) const {
  Key key{file.version(), {}};
  const std::string_view file_name = std::string_view(path).substr(path.rfind('/') + 1);
  for (const std::vector<FunctionPattern>* patterns : {&selection_.wanted, &selection_.left_out}) {
    for (const FunctionPattern& pattern : *patterns)
      key.second.push_back(pattern.matches_module(file_name) || pattern.matches_module(loaded_as));
  }
  return key;
}

// The modules that the command starts with have the first claim to a name, in the loader's order, whether or
// not their function is timed.
bool Planner::has_earlier_namesake(const Function& function) {
  for (std::size_t index = 0; index < starting_.size(); ++index) {
    const Binary& earlier = *starting_[index].binary;
    if (earlier.image().file().version() == function.binary->image().file().version()) break;
    if (index == names_in_starting_.size()) {
      std::unordered_set<std::string>& names = names_in_starting_.emplace_back();
      for (const Body& body : earlier.bodies()) {
        for (const std::string_view symbol : body.symbols) names.insert(symbols::readable_name(symbol));
      }
    }
    if (names_in_starting_[index].contains(function.name)) return true;
  }
  return false;
}

// A function keeps its scope when its file is planned again.
void Planner::name(Function& function) {
  const Binary& binary = *function.binary;
  std::string& scope = scope_of_function_[{function.address, binary.image().file().version()}];
  if (scope.empty()) {
    scope = function.scope;
    if (has_earlier_namesake(function) || scopes_.contains(scope))
      scope = fmt::format("{}:{}", binary.file_name(), function.scope);
    if (scopes_.contains(scope))
      scope = fmt::format("{} [{:#x} in {}]", function.name, function.address, binary.path());
    scopes_.insert(scope);
  }
  function.scope = scope;
}

void Planner::add(std::span<const StartingModule> modules) {
  for (const auto& [binary, loaded_as] : modules) {
    Findings findings = find_functions(*binary, selection_.for_module(*binary, loaded_as));
    for (const std::string& pattern : findings.matched) misses_.erase(pattern);
    used_to_leave_out_.merge(findings.used_to_leave_out);
    if (findings.lacks_a_guard) unguarded_modules_.emplace(binary->file_name());
    for (Function& function : findings.functions) {
      if (function.refusal) {
        left_alone_[*function.refusal].insert(function.name);
      } else {
        name(function);
      }
    }
    plans_[key_for(binary->path(), binary->image().file(), loaded_as)] = plan_of(*binary, findings);
  }
}

const Plan& Planner::plan_for(const std::string& path, const symbols::FileRef& file, pid_t user,
                              const std::string& loaded_as) {
  const Key key = key_for(path, *file, loaded_as);
  if (!plans_.contains(key)) {
    const StartingModule module{Binary::open(path, file, user, uses_debuginfod_), loaded_as};
    if (module.binary && module.binary->is_x86_64()) {
      add({&module, 1});
    } else {
      plans_[key].is_unreadable = true;
    }
  }
  return plans_[key];
}

Outcome Planner::outcome() const {
  Outcome outcome{std::ssize(scope_of_function_)};
  for (const auto& [refusal, names] : left_alone_)
    outcome.notices.push_back(fmt::format("not timed ({}): {}", describe(refusal), some_of(names)));
  if (!unguarded_modules_.empty()) {
    outcome.notices.push_back(
        fmt::format("{} could not be watched, so libraries that are loaded later may not be timed, and calls "
                    "that longjmp or a "
                    "cancellation leaves may stay unfinished",
                    some_of(unguarded_modules_)));
  }
  for (const auto& [text, miss] : misses_) {
    std::set<std::string> unread = unread_modules_;
    std::erase_if(unread, [pattern = FunctionPattern(text)](const std::string& module) {
      return !pattern.matches_module(module);
    });
    outcome.unmatched.push_back(
        unread.empty()
            ? miss
            : fmt::format(
                  "'{}' was not timed, because {} could not be searched; the table 'losses' says why.", text,
                  some_of(unread)));
  }
  if (starting_.empty()) return outcome;
  if (scope_of_function_.empty() && misses_.empty()) outcome.unmatched.push_back(why_nothing_is_timed());
  for (const FunctionPattern& pattern : selection_.left_out) {
    if (!used_to_leave_out_.contains(pattern.text()))
      outcome.idle.push_back(
          fmt::format("--no-time '{}' matches none of the functions that --time matches", pattern.text()));
  }
  return outcome;
}

}  // namespace cs::timed
