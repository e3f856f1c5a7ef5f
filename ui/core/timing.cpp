#include "core/timing.hpp"

#include "base/error.hpp"
#include "model/function_pattern.hpp"
#include "timed/listing.hpp"
#include "timed/preload.hpp"

namespace cs::ui {

std::optional<query::Subject> scope_timed_by(const query::Outline& outline, const std::string& pattern) {
  for (const Name& name : outline.definitions->names) {
    if (name.kind != NameKind::scope || name.line != 0) continue;
    const std::string own = pattern_for_scope(name.file, name.text);
    if (own == pattern || own.starts_with(pattern + '(')) return query::Subject::of(name);
  }
  return std::nullopt;
}

std::string why_not_timeable(const query::Outline& outline, const Frame& frame) {
  if (outline.digest.imported) return "the session was imported";
  if (!outline.launched) return "cyclescope did not launch the program";
  if (frame.function.empty() || frame.function == cut_short_name) return "this is no function";
  if (frame.function == kernel_name) return "it is in the kernel";
  if (!frame.named) return "it has no symbol";
  if (frame.inlined) return "it was inlined here";
  if (!frame.module.starts_with('/')) return "its module's file is not known";
  if (frame.module.ends_with(timed::library_name)) return "it is part of cyclescope";
  if (scope_timed_by(outline, pattern_for(frame.module, frame.function))) return "it is timed already";
  return {};
}

record::Options with_function_timed(record::Options options, const Frame& frame, const Machine& machine,
                                    const remote::CancelCheck& cancelled) {
  const std::string pattern = pattern_for(frame.module, frame.function);
  const std::string file_name = std::filesystem::path(frame.module).filename();
  std::erase(options.not_timed, pattern);
  for (const std::string& text : options.not_timed) {
    if (const FunctionPattern left_out(text);
        left_out.matches_module(file_name) && left_out.matches_name(frame.function))
      throw Error("cannot time {}: the recording leaves out '{}'", frame.function, text);
  }

  const timed::Command command{options.command.at(0), options.directory, options.environment,
                               options.uses_debuginfod};
  // Another machine's recorder checks its program itself, as it starts.
  const std::vector<timed::StartingModule> modules =
      machine ? std::vector<timed::StartingModule>() : timed::starting_modules(command);
  if (const auto reason = modules.empty() ? std::nullopt : timed::why_unsafe(command, modules))
    throw Error("cannot time the functions of '{}', since {}", command.program, *reason);

  // The module is asked, and not the command, which may load it later or start the program that does.
  timed::Command module = command;
  module.program = frame.module;
  const std::vector<timed::ListedFunction> overloads = machine.list_functions(module, pattern, cancelled);
  if (overloads.empty()) throw Error("cannot time {}: its module does not have it", frame.function);
  if (std::ranges::none_of(overloads, [](const timed::ListedFunction& one) { return one.why_not.empty(); }))
    throw Error("cannot time {}: {}", frame.function, overloads.front().why_not);

  if (std::ranges::count(options.timed, pattern) == 0) options.timed.push_back(pattern);
  return options;
}

}  // namespace cs::ui
