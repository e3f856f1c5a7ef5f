#include "store/stack_writer.hpp"

#include "store/stack_codec.hpp"

namespace cs::store {
namespace {

// Long records get rows of their own, or all that overlaps one of them would have to read many short ones.
template <typename Record>
bool is_long_record(const Record& record) {
  return extent_of(record).length() > width_of(0);
}

// Puts the wait's parts within it, and it within the session, which may have begun in the middle of it.
void make_consistent(Wait& wait) {
  TimeRange& during = wait.during;
  during.from = std::clamp<Nanos>(during.from, 0, end_of_time);
  during.to = std::clamp(during.to, during.from, end_of_time);
  wait.awake_ns = std::clamp<Nanos>(wait.awake_ns, 0, during.length());
  if (wait.queued_ns) wait.queued_ns = std::clamp<Nanos>(*wait.queued_ns, 0, during.length());
  if (!wait.holder) return;
  TimeRange& held = wait.holder->during;
  held.from = std::clamp(held.from, during.from, during.to);
  held.to = std::clamp(held.to, held.from, during.to);
}

// Whether a reader, who takes an open wait to last until the session's end, would make `now` of `stored`.
bool goes_on_as(const Wait& stored, const Wait& now) {
  std::optional<Holder> holder = stored.holder;
  if (holder && holder->during.to == stored.during.to) holder->during.to = now.during.to;
  const auto rest = [](const Wait& wait) {
    return std::tie(wait.during.from, wait.stack, wait.awaited, wait.queued_ns, wait.awake_ns, wait.idle,
                    wait.estimated, wait.has_timeout);
  };
  return holder == now.holder && rest(stored) == rest(now);
}

}  // namespace

void StackWriter::add(StackSample sample) {
  sample.weight_ns = std::min(sample.weight_ns, sample.time_ns);
  if (sample.weight_ns >= 0) samples_.push_back(std::move(sample));
}

void StackWriter::add(Wait wait) {
  make_consistent(wait);
  constexpr std::size_t most_holders = 4096;
  if (wait.holder && holders_.size() == most_holders) holders_.erase(holders_.begin());
  if (wait.holder) holders_.insert(wait.holder->thread);
  if (wait.open) return add_open(std::move(wait));
  const auto open = open_.find(wait.thread);
  if (open != open_.end() && open->second.wait.during.from < wait.during.to) open->second.given = false;
  waits_.push_back(std::move(wait));
}

void StackWriter::add_open(Wait wait) {
  const auto known = open_.find(wait.thread);
  if (known != open_.end() && goes_on_as(known->second.wait, wait)) {
    known->second.given = true;
    return;
  }
  const ThreadId thread = wait.thread;
  open_[thread] = {std::move(wait)};
}

Nanos StackWriter::needed_from(const StackSample& sample) { return extent_of(sample).from; }

// Hundreds of long idle waits may overlap a worst call, and only those of holders can explain it.
Nanos StackWriter::needed_from(const Wait& wait) const {
  return wait.idle && is_long_record(wait) && !holders_.contains(wait.thread) ? wait.during.to
                                                                              : wait.during.from;
}

template <typename Row, typename Record>
void StackWriter::add_rows(std::vector<Record> records, Batch& batch) const {
  std::map<std::pair<Bucket, bool>, std::vector<Record>> groups;
  for (Record& record : records)
    groups[{Bucket::at(extent_of(record).to), is_long_record(record)}].push_back(std::move(record));
  for (const auto& [key, group] : groups) {
    for (std::span<const Record> rest = group; !rest.empty();) {
      const std::span<const Record> before = rest;
      Row row;
      row.data = encode_some(rest);
      for (const Record& record : before.first(before.size() - rest.size())) {
        const TimeRange extent = extent_of(record);
        row.earliest_ns = std::min(row.earliest_ns, extent.from);
        row.needed_ns = std::min(row.needed_ns, needed_from(record));
        row.to_ns = std::max(row.to_ns, extent.to + 1);
        row.threads |= thread_bit(record.thread);
        ++row.count;
      }
      batch.add(std::move(row));
    }
  }
}

void StackWriter::move_into(Batch& batch) {
  add_rows<StackSampleRow>(std::exchange(samples_, {}), batch);
  add_rows<WaitRow>(std::exchange(waits_, {}), batch);
  for (auto entry = open_.begin(); entry != open_.end();) {
    Open& open = entry->second;
    if (!std::exchange(open.given, false)) {
      batch.add(OpenWaitRow{.thread = entry->first});
      entry = open_.erase(entry);
      continue;
    }
    if (std::span<const Wait> one(&open.wait, 1); std::exchange(open.changed, false))
      batch.add(
          OpenWaitRow{entry->first, open.wait.during.from, open.wait.holder.has_value(), encode_some(one)});
    ++entry;
  }
}

}  // namespace cs::store
