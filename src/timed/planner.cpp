#include "timed/planner.hpp"

#include "base/error.hpp"
#include "base/units.hpp"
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
    : selection_(std::move(selection)), uses_debuginfod_(command.uses_debuginfod) {
  const std::vector<StartingModule> modules = starting_modules(command);
  if (modules.empty()) return;  // Launching it will say why.
  if (const std::optional<std::string> reason = why_unsafe(command, modules))
    throw Error("cannot time the functions of '{}', since {}. Record it without --time", command.program,
                *reason);
  for (const FunctionPattern& pattern : selection_.wanted) misses_[pattern.text()];
  add(modules);
  for (auto& [pattern, text] : misses_) {
    Miss miss = explain_miss(FunctionPattern(pattern), modules);
    if (!miss.may_match_later) throw Error(miss.text);
    text = std::move(miss.text);
  }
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

// A function keeps its scope when its file is planned again.
void Planner::name(std::vector<Findings>& all) {
  const auto identity = [](const Function& function) {
    return std::pair(function.address, function.binary->image().file().version());
  };
  std::vector<Function*> unnamed;
  for (Findings& findings : all) {
    for (Function& function : findings.functions) {
      if (function.refusal) {
        left_alone_[*function.refusal].insert(function.name);
      } else if (const auto known = scope_of_function_.find(identity(function));
                 known != scope_of_function_.end()) {
        function.scope = known->second;
      } else {
        unnamed.push_back(&function);
      }
    }
  }
  name_scopes(unnamed, scopes_);
  for (const Function* function : unnamed) scope_of_function_[identity(*function)] = function->scope;
}

void Planner::add(std::span<const StartingModule> modules) {
  std::vector<Findings> all;
  for (const auto& [binary, loaded_as] : modules) {
    const Findings& findings =
        all.emplace_back(find_functions(*binary, selection_.for_module(*binary, loaded_as)));
    for (const std::string& pattern : findings.matched) misses_.erase(pattern);
    if (findings.lacks_a_guard) unguarded_modules_.emplace(binary->file_name());
  }
  name(all);
  for (std::size_t index = 0; const auto& [binary, loaded_as] : modules)
    plans_[key_for(binary->path(), binary->image().file(), loaded_as)] = plan_of(*binary, all[index++]);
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
  for (const auto& [pattern, text] : misses_) outcome.unmatched.push_back(text);
  return outcome;
}

}  // namespace cs::timed
