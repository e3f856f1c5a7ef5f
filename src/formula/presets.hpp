// Formulas that can be asked for by name: ours, and the user's own.
#pragma once

#include "model/records.hpp"

#include <vector>

namespace cs::formula {

struct Preset {
  Formula formula;
  std::string description;
};

// Throws Error, with the line, if the user's file has a mistake.
std::vector<Preset> presets();

// What -m takes: "NAME=FORMULA", or a preset's name. Throws Error.
Formula formula_or_preset(std::string_view text);

}  // namespace cs::formula
