#include "timed/misses.hpp"

#include "base/text.hpp"
#include "symbols/demangle.hpp"
#include "symbols/runtime.hpp"
#include "timed/functions.hpp"

#include <fmt/ranges.h>

namespace cs::timed {
namespace {

// As "Cache::get" does in "get".
bool ends_in(std::string_view name, std::string_view typed) {
  return name.size() > typed.size() && name.ends_with(typed) && name[name.size() - typed.size() - 1] == ':';
}

// How far a name is from what was typed. One that lacks only its class or namespace is next door.
std::size_t distance_from(std::string_view typed, const std::string& name, bool is_prefix) {
  const std::string plain =
      typed.find('<') == std::string_view::npos ? without_template_arguments(name) : name;
  return ends_in(plain, typed) ? 1 : edit_distance(typed, is_prefix ? plain.substr(0, typed.size()) : plain);
}

struct Nearest {
  std::vector<std::string> names;
  bool looks_like_a_typo = false;
};

Nearest nearest_names(const FunctionPattern& pattern, std::span<const Binary* const> binaries) {
  std::string typed = pattern.name().substr(0, pattern.name().find('(', 1));
  const bool is_prefix = typed.ends_with('*');
  std::erase_if(typed, [](char letter) { return letter == '*' || letter == '\\'; });
  // Of two that are as near, the program's own comes first, and then one that ends in what was typed.
  std::set<std::tuple<std::size_t, bool, bool, std::string>> best;
  for (const Binary* binary : binaries) {
    const bool is_runtime = symbols::is_runtime_library(binary->file_name());
    for (const Body& body : binary->bodies()) {
      std::string name = symbols::readable_name(body.symbols.front());
      const std::size_t distance = distance_from(typed, name, is_prefix);
      best.emplace(distance, is_runtime, distance != 1 || !ends_in(without_template_arguments(name), typed),
                   distance == 0 ? symbols::readable_signature(body.symbols.front()) : name);
      if (constexpr std::size_t most = 3; best.size() > most) best.erase(std::prev(best.end()));
    }
  }
  Nearest nearest;
  for (const auto& [distance, is_runtime, is_misspelt, name] : best) {
    if (distance <= std::get<0>(*best.begin()) + 1) nearest.names.push_back(name);
    nearest.looks_like_a_typo |=
        !is_runtime && (!is_misspelt || (distance <= 2 && 4 * distance <= typed.size()));
  }
  return nearest;
}

std::optional<std::string> inlined_match(const FunctionPattern& pattern,
                                         std::span<const Binary* const> binaries) {
  const FunctionPattern plain(pattern.name().substr(0, pattern.name().find('(', 1)));
  for (const Binary* binary : binaries) {
    // The C library's debug information is large, and seldom meant.
    if (!pattern.has_module() && symbols::is_runtime_library(binary->file_name())) continue;
    for (std::string& name : binary->inlined_functions()) {
      if (pattern.matches_name(name) || plain.matches_name(name)) return std::move(name);
    }
  }
  return std::nullopt;
}

// The first module in which the pattern matches a function.
const Binary* home_of(const FunctionPattern& pattern, std::span<const StartingModule> modules) {
  for (const auto& [binary, loaded_as] : modules) {
    const Selection selection = Selection{{pattern}}.for_module(*binary, loaded_as);
    if (!selection.wanted.empty() && !find_functions(*binary, selection).matched.empty()) return binary.get();
  }
  return nullptr;
}

bool is_a_list(const FunctionPattern& pattern) {
  const std::string plain = without_template_arguments(pattern.name());
  return plain.find(',') < plain.find_first_of("([{<") && plain.find("operator,") == std::string::npos;
}

}  // namespace

Miss explain_miss(const FunctionPattern& pattern, std::span<const StartingModule> modules) {
  std::vector<const Binary*> binaries;
  std::vector<std::string> file_names;
  for (const auto& [binary, loaded_as] : modules) {
    file_names.push_back(loaded_as);
    if (!Selection{{pattern}}.for_module(*binary, loaded_as).wanted.empty()) binaries.push_back(binary.get());
  }
  const std::string start = fmt::format("no function matches '{}'", pattern.text());
  if (is_a_list(pattern)) return {start + ". A pattern is not a list; repeat --time for each function."};
  if (binaries.empty()) {
    const std::string_view module =
        std::string_view(pattern.text()).substr(0, pattern.text().size() - pattern.name().size() - 1);
    if (const FunctionPattern member(fmt::format("{}::{}", module, pattern.name()));
        home_of(member, modules) != nullptr)
      return {fmt::format("{}. One colon ends a module's name; did you mean '{}'?", start, member.text())};
    return {fmt::format("{}: the program starts with no module '{}'.{}", start, module,
                        suggest_if_near(module, file_names)),
            true};
  }
  if (const Binary* home = binaries.size() < modules.size()
                               ? home_of(FunctionPattern("*:" + pattern.name()), modules)
                               : nullptr)
    return {fmt::format("{}. It is in {}; write '{}:{}'.", start, home->file_name(), home->file_name(),
                        pattern.name())};
  const Nearest nearest = nearest_names(pattern, binaries);
  const bool has_other_parameters =
      !nearest.names.empty() && nearest.looks_like_a_typo &&
      nearest.names[0].starts_with(pattern.name().substr(0, pattern.name().find('(', 1)) + '(');
  if (const std::optional<std::string> name =
          has_other_parameters ? std::nullopt : inlined_match(pattern, binaries)) {
    return {fmt::format(
        "'{}' matches only {}, which the compiler has inlined everywhere, so it has no calls to time. "
        "Time a function that calls it, or mark it noinline",
        pattern.text(), *name)};
  }
  std::string text = start + '.';
  if (!nearest.names.empty())
    text += fmt::format(" The nearest names are '{}'.", fmt::join(nearest.names, "', '"));
  if (!binaries.front()->has_all_symbols())
    text += fmt::format(" {} is stripped, so only what it exports has a name; install its debug file.",
                        binaries.front()->file_name());
  const bool is_any_module = pattern.text().starts_with("*:");
  return {text, is_any_module ||
                    (!pattern.has_module() && !nearest.looks_like_a_typo && may_run_other_code(modules))};
}

}  // namespace cs::timed
