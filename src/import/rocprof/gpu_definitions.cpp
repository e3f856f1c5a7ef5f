#include "import/rocprof/gpu_definitions.hpp"

#include "base/text.hpp"
#include "formula/formula_set.hpp"

#include <set>

namespace cs::importing {
namespace {

// Our names may hold hyphens and rocprofiler's may not, so a hyphen after a name gets spaces around it.
std::string in_our_language(std::string_view formula) {
  std::string text;
  bool in_name = false;
  for (const char character : trim(formula)) {
    text += character == '-' && in_name ? " - " : std::string(1, character);
    const bool follows_digits =
        text.size() > 1 && std::isdigit(static_cast<unsigned char>(text[text.size() - 2])) != 0;
    in_name = std::isalpha(static_cast<unsigned char>(character)) != 0 || character == '_'
                  ? in_name || !follows_digits
                  : in_name && std::isdigit(static_cast<unsigned char>(character)) != 0;
  }
  return to_valid_utf8(text);
}

// A constant is a property of the GPU that rocprofiler gets from the driver, such as SE_NUM or simd_count.
bool is_constant(const std::string& name) {
  return name.ends_with("_NUM") || name == "MAX_WAVE_SIZE" || name == lower_case(name);
}

std::vector<std::string> names_in(const Formula& formula) {
  std::vector<std::string> names;
  try {
    for (const formula::Reference& reference : formula::parse(formula).references)
      names.push_back(reference.name);
  } catch (const formula::FormulaError&) {
    // A FormulaSet reports the mistake later, as the metric's problem.
  }
  return names;
}

std::set<std::string> undefined_names(const GpuDefinitions& definitions) {
  std::set<std::string> undefined;
  for (const auto& [name, counter] : definitions.counters) {
    for (const std::string& other : names_in({name, counter.formula})) {
      if (!definitions.counters.contains(other)) undefined.insert(other);
    }
  }
  return undefined;
}

void gather_names(const std::map<std::string, std::vector<std::string>>& names, const std::string& from,
                  std::set<std::string>& found) {
  for (const std::string& name : names.at(from)) {
    if (names.contains(name) && found.insert(name).second) gather_names(names, name, found);
  }
}

// How a value changes when the same work is done twice.
enum class Growth : std::uint8_t { none, doubles, other, unknown };

class GrowthFinder {
 public:
  explicit GrowthFinder(const GpuDefinitions& definitions) : definitions_(definitions) {}

  Growth of_name(const std::string& name, std::size_t depth) {
    const auto defined = definitions_.counters.find(name);
    if (defined == definitions_.counters.end()) return is_constant(name) ? Growth::none : Growth::doubles;
    if (defined->second.formula.empty()) return Growth::doubles;
    // The entry is made first, so that a circle of definitions ends.
    const auto [entry, added] = known_.try_emplace(name, Growth::unknown);
    if (!added || depth == formula::max_depth) return entry->second;
    try {
      entry->second = of_expression(formula::parse({name, defined->second.formula}), depth + 1);
    } catch (const formula::FormulaError&) {
      return Growth::unknown;
    }
    return entry->second;
  }

 private:
  using Kind = formula::Operation::Kind;

  static Growth combine(Kind kind, Growth left, Growth right) {
    if (left == Growth::unknown || right == Growth::unknown) return Growth::unknown;
    if (kind == Kind::add || kind == Kind::subtract) return left == right ? left : Growth::other;
    if (kind == Kind::multiply && left == Growth::none) return right;
    const bool scales = kind == Kind::multiply || kind == Kind::divide || left == Growth::none;
    return scales && right == Growth::none ? left : Growth::other;
  }

  Growth of_expression(const formula::Expression& expression, std::size_t depth) {
    std::vector<Growth> stack;
    for (const formula::Operation& operation : expression.operations) {
      switch (operation.kind) {
        case Kind::number: stack.push_back(Growth::none); break;
        case Kind::duration: stack.push_back(Growth::doubles); break;
        case Kind::whole:
        case Kind::instance:
        case Kind::sum:
          stack.push_back(of_name(expression.references[operation.reference].name, depth));
          break;
        case Kind::avr:
        case Kind::min:
        case Kind::max: stack.push_back(Growth::other); break;
        case Kind::negate: break;
        default: {
          const Growth right = stack.back();
          stack.pop_back();
          stack.back() = combine(operation.kind, stack.back(), right);
        }
      }
    }
    return stack.back();
  }

  const GpuDefinitions& definitions_;
  std::map<std::string, Growth> known_;
};

}  // namespace

std::optional<bool> adds_up(const GpuDefinitions& definitions, const std::string& counter) {
  if (!definitions.counters.contains(counter)) return std::nullopt;
  const Growth growth = GrowthFinder(definitions).of_name(counter, 0);
  return growth == Growth::unknown ? std::nullopt : std::optional(growth == Growth::doubles);
}

std::string_view whole_text(Input& input) {
  const std::string_view text = input.peek(max_definitions_bytes + 1);
  if (text.size() > max_definitions_bytes) {
    throw Error("'{}' is longer than {} MiB, which is the limit for definitions", input.name(),
                max_definitions_bytes >> 20U);
  }
  if (input.cut_off()) throw Error("'{}' is damaged: its gzip data stops short", input.name());
  return text;
}

GpuDefinitions read_gpu_definitions(const std::filesystem::path& path, const std::string& gpu) {
  Input input(path);
  // The driver adds features to the name, as in gfx90a:sramecc+:xnack-.
  GpuDefinitions definitions{lower_case(gpu.substr(0, gpu.find(':')))};
  const std::string_view text = whole_text(input);
  if (text.find("<metric") != std::string_view::npos || text.find("#include") != std::string_view::npos) {
    read_metrics_xml(input, definitions);
  } else if (text.find("architectures") != std::string_view::npos) {
    read_counter_defs(input, definitions);
  } else {
    throw Error("'{}' is neither rocprofiler's metrics.xml nor its counter_defs.yaml", input.name());
  }
  std::vector<std::string>& known = definitions.architectures;
  std::sort(known.begin(), known.end());
  known.erase(std::unique(known.begin(), known.end()), known.end());
  if (!std::binary_search(known.begin(), known.end(), definitions.gpu)) {
    throw Error(
        "{}; --gpu takes one of {}",
        gpu.empty() ? "definitions need a GPU" : fmt::format("'{}' has no GPU '{}'", input.name(), gpu),
        fmt::join(known, ", "));
  }
  for (auto& [name, counter] : definitions.counters) counter.formula = in_our_language(counter.formula);
  return definitions;
}

std::vector<std::string> hardware_counters(const GpuDefinitions& definitions) {
  std::vector<std::string> names;
  for (const auto& [name, counter] : definitions.counters) {
    if (counter.formula.empty()) names.push_back(name);
  }
  for (const std::string& name : undefined_names(definitions)) {
    if (!is_constant(name)) names.push_back(name);
  }
  return names;
}

std::vector<GpuMetric> gpu_metrics(const GpuDefinitions& definitions, std::span<const std::string> counters,
                                   std::span<const Formula> given) {
  std::set<std::string> taken(counters.begin(), counters.end());
  for (const Formula& formula : given) taken.insert(formula.name);
  std::vector<Formula> formulas;
  for (const auto& [name, counter] : definitions.counters) {
    if (!counter.formula.empty() && !taken.contains(name)) formulas.push_back({name, counter.formula});
  }
  const std::size_t defined = formulas.size();
  formulas.insert(formulas.end(), given.begin(), given.end());
  std::map<std::string, std::vector<std::string>> names;
  for (const Formula& formula : formulas) names[formula.name] = names_in(formula);

  // Constants pass for counters here, so that each formula can say which of them it needs.
  std::vector<std::string> operands(counters.begin(), counters.end());
  for (const std::string& name : undefined_names(definitions)) {
    if (is_constant(name) && !taken.contains(name)) operands.push_back(name);
  }
  const formula::FormulaSet set(formulas, operands);
  std::vector<GpuMetric> metrics;
  for (const Formula& formula : std::span(formulas).first(defined)) {
    GpuMetric& metric = metrics.emplace_back(GpuMetric{formula});
    const std::size_t place = set.find(formula.name).value();
    if (const auto& problem = set.problem(place)) {
      metric.problem =
          formula.text.find("accumulate(") == std::string::npos
              ? problem->problem()
              : "accumulate() runs in the GPU, cycle by cycle; have rocprof collect this metric itself";
      continue;
    }
    for (const auto& [name, by_instance] : set.needs(place)) {
      if (!taken.contains(name)) metric.constants.push_back(name);
      metric.uses_counters |= taken.contains(name);
    }
    std::set<std::string> others;
    gather_names(names, formula.name, others);
    metric.formulas.assign(others.begin(), others.end());
  }
  return metrics;
}

}  // namespace cs::importing
