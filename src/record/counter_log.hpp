// Puts the sampler's readings into the session, with a counter for each instance.
#pragma once

#include "record/arena/counted_calls.hpp"
#include "record/sampler.hpp"
#include "store/session_builder.hpp"

namespace cs::record {

class CounterLog {
 public:
  // The most threads that get instances of their own in a whole session. What later threads count goes to the
  // instance "other threads".
  static constexpr std::size_t max_threads = 256;

  CounterLog(store::SessionBuilder& builder, CountedCalls& counted) : builder_(builder), counted_(counted) {}

  void add(const SamplerNews& news);

 private:
  void define(Counter counter);
  void name_thread(pid_t tid, const std::string& name);
  void add(const SamplerNews::Entry& entry);
  void add(const counters::MachineLoad& load);
  bool has_room_for(pid_t tid);
  CounterId instance_of(CounterId whole, counters::Instance instance);
  [[nodiscard]] std::string label_of(counters::Instance instance) const;

  store::SessionBuilder& builder_;
  CountedCalls& counted_;
  std::vector<CounterId> ids_;  // the session's id for each place in the sampler's set
  std::map<std::pair<counters::Instance, CounterId>, CounterId> instances_;
  std::set<pid_t> told_apart_;
  std::map<pid_t, std::string> thread_names_;
};

}  // namespace cs::record
