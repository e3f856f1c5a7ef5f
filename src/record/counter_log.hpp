// Puts the sampler's readings into the session, with a counter for each instance.
#pragma once

#include "record/arena/counted_calls.hpp"
#include "record/sampler.hpp"
#include "store/session_builder.hpp"

namespace cs::record {

class CounterLog {
 public:
  // In a whole session. Later threads are counted with the other threads.
  static constexpr std::size_t max_threads = 256;

  CounterLog(store::SessionBuilder& builder, CountedCalls& counted) : builder_(builder), counted_(counted) {}

  void add(const SamplerNews& news);

 private:
  void define(Counter counter);
  void name_thread(pid_t tid, const std::string& name);
  void add(const SamplerNews::Entry& entry);
  bool has_room_for(pid_t tid);
  CounterId instance_of(CounterId whole, counters::Instance instance);
  [[nodiscard]] std::string label_of(counters::Instance instance) const;

  store::SessionBuilder& builder_;
  CountedCalls& counted_;
  std::vector<CounterId> ids_;  // by place in the sampler's set
  std::map<std::pair<counters::Instance, CounterId>, CounterId> instances_;
  std::set<pid_t> told_apart_;
  std::map<pid_t, std::string> thread_names_;
};

}  // namespace cs::record
