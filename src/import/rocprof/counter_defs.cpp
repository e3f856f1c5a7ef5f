// rocprofiler's counter_defs.yaml: a map from names, or since ROCm 7 a list under 'rocprofiler-sdk'.
#include "base/text.hpp"
#include "import/csv_fields.hpp"
#include "import/rocprof/gpu_definitions.hpp"

#include <yaml-cpp/yaml.h>

#include <set>

namespace cs::importing {
namespace {

class Reader {
 public:
  Reader(Input& input, GpuDefinitions& definitions) : input_(input), definitions_(definitions) {}

  void run() {
    const YAML::Node root = YAML::Load(std::string(whole_text(input_)));
    require(root, root.IsMap(), "a map of counters");
    if (const YAML::Node sdk = root["rocprofiler-sdk"]) {
      require(sdk, sdk.IsMap() && sdk["counters"] && sdk["counters"].IsSequence(), "a list named 'counters'");
      for (const YAML::Node& counter : sdk["counters"]) read_listed(counter);
    } else {
      for (const auto& entry : root) read_named(entry.first.Scalar(), entry.second);
    }
    definitions_.architectures.assign(architectures_.begin(), architectures_.end());
  }

 private:
  void require(const YAML::Node& node, bool holds, std::string_view what) const {
    if (!holds) input_.fail(std::max(node.Mark().line, 0) + 1, fmt::format("{} is expected here", what));
  }

  static std::string text_of(const YAML::Node& map, const char* key) {
    const YAML::Node value = map[key];
    return value && value.IsScalar() ? to_valid_utf8(trim(value.Scalar())) : "";
  }

  void read_named(const std::string& name, const YAML::Node& counter) {
    require(counter, counter.IsMap() && counter["architectures"] && counter["architectures"].IsMap(),
            "a counter with a map named 'architectures'");
    for (const auto& entry : counter["architectures"]) {
      for (const std::string_view gpu : split(entry.first.Scalar(), '/'))
        define(to_valid_utf8(name), counter, gpu, entry.second);
    }
  }

  void read_listed(const YAML::Node& counter) {
    require(counter, counter.IsMap() && counter["definitions"] && counter["definitions"].IsSequence(),
            "a counter with a list named 'definitions'");
    for (const YAML::Node& definition : counter["definitions"]) {
      require(definition,
              definition.IsMap() && definition["architectures"] && definition["architectures"].IsSequence(),
              "a list named 'architectures'");
      for (const YAML::Node& gpu : definition["architectures"])
        define(text_of(counter, "name"), counter, gpu.Scalar(), definition);
    }
  }

  void define(const std::string& name, const YAML::Node& counter, std::string_view gpu,
              const YAML::Node& definition) {
    // With aliases, a short file can stand for a vast one.
    constexpr std::size_t max_definitions = 1'000'000;
    if (++count_ > max_definitions)
      throw Error("'{}' has more than {} definitions, which is the limit", input_.name(), max_definitions);
    if (*architectures_.insert(lower_case(trim(gpu))).first != definitions_.gpu) return;
    require(counter, !name.empty(), "a name");
    require(definition, definition.IsMap() && (definition["expression"] || definition["block"]),
            "an expression, or a block and an event,");
    definitions_.counters[name] = {name, text_of(counter, "description"), text_of(definition, "block"),
                                   text_of(definition, "event"), text_of(definition, "expression")};
  }

  Input& input_;
  GpuDefinitions& definitions_;
  std::set<std::string> architectures_;
  std::size_t count_ = 0;
};

}  // namespace

void read_counter_defs(Input& input, GpuDefinitions& definitions) {
  try {
    Reader(input, definitions).run();
  } catch (const YAML::Exception& error) {
    input.fail(std::max(error.mark.line, 0) + 1, "the YAML is damaged: " + error.msg);
  }
}

}  // namespace cs::importing
