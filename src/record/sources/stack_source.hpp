// Turns, waits and stack samples, for a target whose context switches the kernel records.
#pragma once

#include "kernel/switch_bell.hpp"
#include "record/options.hpp"
#include "record/sources/schedule_source.hpp"
#include "record/watch/stack_sampler.hpp"
#include "record/watch/watcher.hpp"

namespace cs::record {

class StackSource final : public Source {
 public:
  // With `options.stacks` off it looks at nothing, and so every wait ends a turn. `schedule` outlives this.
  StackSource(SourceContext& context, ScheduleSource& schedule, Watcher::CallsOf calls_of,
              const kernel::Target& target, const Options& options);

  void read(Nanos now_ns) override { act(now_ns); }
  [[nodiscard]] Nanos next_glance_ns() const override { return next_glance_ns_; }
  void glance(Nanos now_ns) override;
  void flush(Nanos now_ns) override;
  void set_paused(bool paused) override;
  void finish(const std::optional<Exit>& exit) override;
  void complete(Nanos end_ns) override;
  [[nodiscard]] int wake_fd() const override { return is_dozing_ ? bell_fd_ : -1; }
  void woken() override { wake(context_.now_ns()); }

 private:
  void follow(const kernel::PerfRecords::Taken& taken);
  void extend_to(const kernel::Reach& reach);
  void hear(const kernel::PerfRecord& record);
  void hear_switch(const kernel::PerfRecord& record, Nanos time_ns);
  void hear_exec(const kernel::PerfRecord& record, Nanos time_ns);
  WatchedThread& add_thread(const kernel::PerfRecord& record, Nanos time_ns);
  void remove_thread(pid_t tid, Nanos time_ns);
  void add_sample(const StackSampler::Taken& taken);
  void act(Nanos now_ns);
  void doze(Nanos now_ns);
  void wake(Nanos now_ns);
  void tell_unseen_waits();
  [[nodiscard]] Nanos time_of(Nanos clock_ns) const {
    return std::max<Nanos>(clock_ns - context_.timebase.origin_ns(), 0);
  }

  SourceContext& context_;
  ScheduleSource& schedule_;
  Watcher watcher_;
  std::optional<StackSampler> sampler_;  // empty with no stacks
  std::optional<kernel::SwitchBell> bell_;
  int bell_fd_ = -1;
  StackRef kernel_stack_;
  Nanos next_glance_ns_ = end_of_time;
  Nanos latest_switch_ns_ = 0;
  Nanos unknown_until_ns_ = 0;  // switches before this are not believed, since others are missing
  Nanos dozing_since_ns_ = 0;
  Nanos wakeful_ns_ = 0;  // how long all has to be quiet before it dozes
  std::int64_t told_unseen_waits_ = 0;
  bool is_dozing_ = false;
  bool is_paused_ = false;
};

}  // namespace cs::record
