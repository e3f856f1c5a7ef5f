// The counters, which a sampler reads on a thread of its own.
#pragma once

#include "record/counter_log.hpp"
#include "record/source.hpp"

namespace cs::record {

// Each of these uses those before it.
struct Counting {
  std::unique_ptr<kernel::Target> target;
  std::shared_ptr<kernel::PerfRecords> records;  // may be null
  std::unique_ptr<counters::CounterSet> set;
};

class CounterSource final : public Source {
 public:
  CounterSource(SourceContext& context, Counting counting, std::shared_ptr<CountedCalls> counted,
                Nanos interval_ns);

  // Any thread may call it, once the source has started.
  void change_counters(std::function<void(counters::CounterSet&)> change) {
    sampler_.value().change_counters(std::move(change));
  }

  void start() override;
  void read(Nanos /*now_ns*/) override {}
  void flush(Nanos now_ns) override;
  void set_paused(bool paused) override { sampler_.value().set_paused(paused); }
  void finish(const std::optional<Exit>& exit) override;

 private:
  SourceContext& context_;
  Counting counting_;
  std::shared_ptr<CountedCalls> counted_;
  CounterLog log_{context_.builder, *counted_};
  counters::LoadMeter load_{*counting_.target};
  Nanos interval_ns_;
  std::optional<Sampler> sampler_;
};

}  // namespace cs::record
