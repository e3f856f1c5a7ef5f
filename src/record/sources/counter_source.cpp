#include "record/sources/counter_source.hpp"

namespace cs::record {

CounterSource::CounterSource(SourceContext& context, Counting counting, std::shared_ptr<CountedCalls> counted,
                             Nanos interval_ns)
    : context_(context),
      counting_(std::move(counting)),
      counted_(std::move(counted)),
      interval_ns_(interval_ns) {
  SamplerNews first;
  for (const counters::CounterSet::Member& member : counting_.set->members())
    first.counters.push_back({member.counter, member.event});
  log_.add(first);
}

void CounterSource::start() {
  if (counting_.target->kind() == kernel::TargetKind::before_exec) counting_.target->note_exec();
  sampler_.emplace(*counting_.target, *counting_.set, load_, interval_ns_, context_.timebase.origin_ns());
}

void CounterSource::flush(Nanos /*now_ns*/) {
  const SamplerNews news = sampler_.value().take_news();
  log_.add(news);
  if (!news.threads.empty()) context_.processes.clear();
  for (const auto& [tid, task] : news.threads) context_.processes.insert(task.pid);
}

void CounterSource::finish(const std::optional<Exit>& exit) {
  if (counting_.records) counting_.records->check_cpus();
  sampler_.value().finish(exit ? std::optional(exit->usage) : std::nullopt);
  flush(context_.now_ns());
}

}  // namespace cs::record
