#include "record/diagnosis.hpp"

#include "record/add_ons.hpp"
#include "timed/preload.hpp"

namespace cs::record {

std::vector<counters::Finding> diagnose() {
  std::vector<counters::Finding> findings = counters::diagnose();
  const std::optional<timed::Obstacle> obstacle = timed::obstacle();
  findings.push_back({"Timing (--time)", !obstacle,
                      obstacle ? obstacle->reason : "the functions of an unchanged program can be timed",
                      obstacle ? obstacle->fix : ""});
  std::ranges::move(diagnose_add_ons(), std::back_inserter(findings));
  return findings;
}

}  // namespace cs::record
