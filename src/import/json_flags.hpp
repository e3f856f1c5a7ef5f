// How the importers have RapidJSON read.
#pragma once

#include <rapidjson/reader.h>

namespace cs::importing {

inline constexpr int max_json_depth = 256;

// It reads one value at a time, keeps every digit, and allows what producers write although JSON forbids it.
inline constexpr unsigned json_flags = rapidjson::kParseStopWhenDoneFlag |
                                       rapidjson::kParseNumbersAsStringsFlag |
                                       rapidjson::kParseTrailingCommasFlag | rapidjson::kParseNanAndInfFlag;

}  // namespace cs::importing
