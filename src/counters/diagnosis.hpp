// What works on this machine, why the rest does not, and what would fix it. Finding out changes nothing.
#pragma once

#include <string>
#include <vector>

namespace cs::counters {

struct Finding {
  std::string topic;
  bool works = true;
  std::string detail;
  std::string fix{};  // a command, or advice where there is none
};

std::vector<Finding> diagnose();

// Writes the findings as lines of text, each with its fix below it.
std::string describe(const std::vector<Finding>& findings);

}  // namespace cs::counters
