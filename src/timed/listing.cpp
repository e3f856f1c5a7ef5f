#include "timed/listing.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "timed/functions.hpp"
#include "timed/misses.hpp"

namespace cs::timed {

std::vector<ListedFunction> list_functions(const Command& command,
                                           const std::optional<std::string>& pattern) {
  const Selection selection{{FunctionPattern(pattern.value_or("*"))}};
  const std::vector<StartingModule> modules = starting_modules(command);
  if (modules.empty()) throw Error("there is no program or library '{}'", command.program);
  const std::optional<std::string> unsafe = why_unsafe(command, modules);

  const auto searched = std::span(modules).first(pattern ? modules.size() : 1);
  std::vector<ListedFunction> listed;
  for (const auto& [binary, loaded_as] : searched) {
    const Findings findings = find_functions(*binary, selection.for_module(*binary, loaded_as));
    for (const Function& function : findings.functions) {
      listed.push_back({to_valid_utf8(function.scope), to_valid_utf8(binary->file_name()), function.size,
                        unsafe ? *unsafe : std::string(function.refusal ? describe(*function.refusal) : ""),
                        pattern_for_scope(binary->path(), function.scope)});
    }
  }
  if (listed.empty()) throw Error(explain_miss(selection.wanted.front(), searched).text);
  return listed;
}

Table table_of(const std::vector<ListedFunction>& functions) {
  Table table;
  table.columns = {{"name", Style::text, "Function"},
                   {"module", Style::text, "Module"},
                   {"size", Style::exact, "Bytes"},
                   {"timeable", Style::text, "Timeable"},
                   {"why_not", Style::text, "Why not", true}};
  for (const ListedFunction& function : functions) {
    table.rows.push_back({function.name, function.module,
                          function.size == 0 ? Cell() : Cell(static_cast<std::int64_t>(function.size)),
                          function.why_not.empty() ? "yes" : "no", cell_unless_empty(function.why_not)});
  }
  return table;
}

}  // namespace cs::timed
