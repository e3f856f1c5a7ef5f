// Hands out the plans for --time, and records what came of them. The calls themselves come through the probe.
#pragma once

#include "record/source.hpp"
#include "timed/plan_server.hpp"

#include <thread>

namespace cs::record {

// Returns null if no function is to be timed. Throws Error if they cannot be.
std::unique_ptr<timed::PlanServer> plan_timing(const Options& options);

class TimedSource final : public Source {
 public:
  TimedSource(SourceContext& context, std::unique_ptr<timed::PlanServer> server);
  ~TimedSource() override;

  void start() override;
  void read(Nanos /*now_ns*/) override {}
  void flush(Nanos now_ns) override;
  void set_paused(bool /*paused*/) override {}
  void finish(const std::optional<Exit>& exit) override;

 private:
  void stop();

  SourceContext& context_;
  std::unique_ptr<timed::PlanServer> server_;
  std::optional<timed::Outcome> stored_;
  std::thread thread_;
};

}  // namespace cs::record
