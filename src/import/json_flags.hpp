#pragma once

#include <rapidjson/reader.h>

namespace cs::importing {

// One value at a time, with every digit, and with what producers write although JSON forbids it.
inline constexpr unsigned json_flags = rapidjson::kParseStopWhenDoneFlag |
                                       rapidjson::kParseNumbersAsStringsFlag |
                                       rapidjson::kParseTrailingCommasFlag | rapidjson::kParseNanAndInfFlag;

}  // namespace cs::importing
