#include "record/diagnosis.hpp"

#include "record/add_ons.hpp"

namespace cs::record {

std::vector<counters::Finding> diagnose() {
  std::vector<counters::Finding> findings = counters::diagnose();
  std::ranges::move(diagnose_add_ons(), std::back_inserter(findings));
  return findings;
}

}  // namespace cs::record
