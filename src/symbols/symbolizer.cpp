#include "symbols/symbolizer.hpp"

#include "base/text.hpp"
#include "symbols/advice.hpp"
#include "symbols/module_names.hpp"
#include "symbols/perf_map.hpp"

#include <algorithm>
#include <set>

namespace cs::symbols {
namespace {

constexpr std::size_t max_loaded_modules = 48;
constexpr std::size_t max_loaded_weight_bytes = 64 << 20;
constexpr std::size_t max_answers_weight_bytes = 16 << 20;
constexpr std::size_t max_problems = 200;

}  // namespace

class Symbolizer::State {
 public:
  explicit State(Options options) : options_(options) {}

  StackRef name(const RawStack& raw) {
    if (answers_weight_bytes_ > max_answers_weight_bytes) {
      frames_.clear();
      stacks_.clear();
      answers_weight_bytes_ = 0;
    }
    Stack stack{.cut_short = raw.end != RawStack::End::root};
    for (std::size_t rest = raw.frames.size(); rest > 0; --rest) {
      const Address& address = raw.frames[rest - 1];
      if (!address.module) continue;
      if (address.module->kind() == Module::Kind::generated) {
        stack.frames.push_back(generated_frame(address));
      } else {
        const std::vector<FrameRef>& frames = frames_at(address);
        stack.frames.insert(stack.frames.end(), frames.begin(), frames.end());
      }
    }
    StackRef& known = stacks_[raw.hash()];
    if (!known || known->frames != stack.frames || known->cut_short != stack.cut_short) {
      answers_weight_bytes_ += 128 + stack.frames.capacity() * sizeof(FrameRef);
      known = std::make_shared<const Stack>(std::move(stack));
    }
    return known;
  }

  std::string name_of_variable(const Address& address) {
    const ModuleNames* names = address.module ? names_of(*address.module) : nullptr;
    if (!names) return {};
    const std::string name = names->variable_at(address.value);
    return names->has_changed() ? "" : name;
  }

  std::vector<Problem> take_problems() { return std::exchange(problems_, {}); }

 private:
  struct Loaded {
    std::unique_ptr<ModuleNames> names;
    std::unique_ptr<PerfMap> perf_map;
    std::uint64_t last_use = 0;

    [[nodiscard]] std::size_t weight_bytes() const {
      return (names ? names->weight_bytes() : 0) + (perf_map ? perf_map->weight_bytes() : 0);
    }
  };

  // It unloads other modules, if too much is loaded.
  Loaded& load(const Module& module) {
    Loaded& wanted = loaded_[module.id()];
    wanted.last_use = ++uses_;
    while (loaded_.size() > 1) {
      std::size_t weight_bytes = 0;
      for (const auto& [id, loaded] : loaded_) weight_bytes += loaded.weight_bytes();
      // A module that is over the limit alone would be read again for every stack.
      const auto fits = [](const auto& entry) {
        return entry.second.weight_bytes() <= max_loaded_weight_bytes;
      };
      if (const auto large = std::ranges::find_if_not(loaded_, fits); large != loaded_.end())
        weight_bytes -= large->second.weight_bytes();
      if (loaded_.size() <= max_loaded_modules && weight_bytes <= max_loaded_weight_bytes) break;
      loaded_.erase(
          std::ranges::min_element(loaded_, {}, [](const auto& entry) { return entry.second.last_use; }));
    }
    return wanted;
  }

  // Null if the module has a fault.
  ModuleNames* names_of(Module& module) {
    if (module.kind() == Module::Kind::generated || module.fault() != Module::Fault::none) return nullptr;
    std::unique_ptr<ModuleNames>& names = load(module).names;
    if (names && (names->has_changed() || names->added_weight_bytes() > max_loaded_weight_bytes / 2))
      names.reset();
    if (!names) names = ModuleNames::open(module, options_.uses_debuginfod);
    return names.get();
  }

  const std::vector<FrameRef>& frames_at(const Address& address) {
    Module& module = *address.module;
    const bool is_sound = module.fault() == Module::Fault::none;
    std::vector<FrameRef>& known = frames_[{module.id(), address.value, address.is_whole_function, is_sound}];
    if (!known.empty()) return known;
    for (Frame& frame : work_out(address)) {
      answers_weight_bytes_ +=
          128 + sizeof frame + frame.function.size() + frame.module.size() + frame.file.size();
      known.push_back(std::make_shared<const Frame>(std::move(frame)));
    }
    return known;
  }

  std::vector<Frame> work_out(const Address& address) {
    Module& module = *address.module;
    ModuleNames* names = names_of(module);
    std::vector<Frame> frames = names ? names->frames_at(address) : std::vector<Frame>();
    if (!names || names->has_changed()) {
      report(Problem::Kind::bad_file, module, [&] { return advice_on_fault(module); });
      return {unnamed_frame(module, address.value)};
    }
    // The lines of a runtime library are seldom of use.
    const bool is_runtime = unnamed_frame(module, 0).runtime;
    if (module.kind() == Module::Kind::vdso || (is_runtime && frames[0].named)) return frames;
    if (!names->has_all_symbols() && !names->has_lines())
      report(Problem::Kind::no_symbols, module,
             [&] { return with_debuginfod(advice_on_no_symbols(module)); });
    else if (!names->has_lines() && !is_runtime)
      report(Problem::Kind::no_lines, module,
             [&] { return with_debuginfod(advice_on_no_lines(module, names->has_unreadable_lines())); });
    return frames;
  }

  [[nodiscard]] std::string with_debuginfod(const std::string& advice) const {
    return options_.uses_debuginfod ? advice + ' ' + why_debuginfod_gave_nothing() : advice;
  }

  // Generated code comes and goes, so its names are never kept by address.
  FrameRef generated_frame(const Address& address) {
    const Module& module = *address.module;
    std::unique_ptr<PerfMap>& map = load(module).perf_map;
    if (!map) map = std::make_unique<PerfMap>(module.perf_map());
    if (FrameRef frame = map->frame_at(address.value)) return frame;
    report(Problem::Kind::no_symbols, module, [&] { return advice_on_no_symbols(module); });
    return unnamed_generated_frame_;
  }

  template <typename Advise>
  void report(Problem::Kind kind, const Module& module, Advise advise) {
    if (reported_.size() < max_problems && reported_.emplace(kind, module.path()).second)
      problems_.push_back({kind, to_valid_utf8(module.path()), to_valid_utf8(advise())});
  }

  Options options_;
  std::map<std::uint64_t, Loaded> loaded_;  // by the module's id
  std::uint64_t uses_ = 0;
  // By the module's id, the address, whether that stands for a whole function, and whether the module is
  // sound.
  std::map<std::tuple<std::uint64_t, std::uint64_t, bool, bool>, std::vector<FrameRef>> frames_;
  std::unordered_map<std::uint64_t, StackRef> stacks_;  // by the raw stack's hash
  std::size_t answers_weight_bytes_ = 0;
  FrameRef unnamed_generated_frame_ =
      std::make_shared<const Frame>(Frame{.function = "[generated code]", .named = false});
  std::set<std::pair<Problem::Kind, std::string>> reported_;
  std::vector<Problem> problems_;
};

Symbolizer::Symbolizer(Options options) : state_(std::make_unique<State>(options)) {}
Symbolizer::~Symbolizer() = default;

StackRef Symbolizer::name(const RawStack& stack) { return state_->name(stack); }
std::string Symbolizer::name_of_variable(const Address& address) { return state_->name_of_variable(address); }
std::vector<Symbolizer::Problem> Symbolizer::take_problems() { return state_->take_problems(); }

}  // namespace cs::symbols
