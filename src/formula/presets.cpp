#include "formula/presets.hpp"

#include "base/text.hpp"
#include "formula/expression.hpp"

#include <fstream>
#include <sstream>

namespace cs::formula {
namespace {

constexpr const char* ours =
#include "presets.inc"
    ;

std::string users_file() {
  const char* config = std::getenv("XDG_CONFIG_HOME");
  const char* home = std::getenv("HOME");
  return (config != nullptr && *config == '/' ? config
                                              : std::string(home == nullptr ? "" : home) + "/.config") +
         "/cyclescope/presets.txt";
}

void read_presets(std::istream& in, const std::string& file_name, std::vector<Preset>& all) {
  int number = 0;
  for (std::string text; std::getline(in, text);) {
    std::string_view line = text;
    if (++number == 1 && line.starts_with("\xEF\xBB\xBF")) line.remove_prefix(3);
    std::size_t hash = line.find('#');
    while (hash != std::string_view::npos && std::count(line.begin(), line.begin() + hash, '`') % 2 == 1)
      hash = line.find('#', hash + 1);
    if (trim(line.substr(0, hash)).empty()) continue;
    try {
      Preset preset{split_definition(line.substr(0, hash)),
                    hash == std::string_view::npos ? "" : std::string(trim(line.substr(hash + 1)))};
      parse(preset.formula);
      std::erase_if(all, [&](const Preset& other) { return other.formula.name == preset.formula.name; });
      all.push_back(std::move(preset));
    } catch (const Error& error) {
      throw Error("{}, line {}: {}", file_name, number, error.what());
    }
  }
}

}  // namespace

std::vector<Preset> presets() {
  std::vector<Preset> all;
  std::istringstream built_in(ours);
  read_presets(built_in, "the built-in presets", all);
  std::ifstream file(users_file());
  read_presets(file, users_file(), all);
  return all;
}

Formula formula_or_preset(std::string_view text) {
  if (text.find('=') != std::string_view::npos) return split_definition(text);
  std::vector<std::string> names;
  for (const Preset& preset : presets()) {
    if (preset.formula.name == trim(text)) return preset.formula;
    names.push_back(preset.formula.name);
  }
  throw Error("'{}' is neither NAME=FORMULA nor a preset; the presets are {}", text.substr(0, 60),
              fmt::join(names, ", "));
}

}  // namespace cs::formula
