// Turns the stack samples and waits of a batch into its rows.
#pragma once

#include "model/waits.hpp"
#include "store/batch.hpp"

#include <set>

namespace cs::store {

// A row has one bit for every 64th thread, so that a reader of one thread can skip most rows.
constexpr std::int64_t thread_bit(ThreadId thread) {
  return static_cast<std::int64_t>(std::uint64_t{1} << index_of(thread) % 64);
}

class StackWriter {
 public:
  void add(StackSample sample);
  void add(Wait wait);
  void move_into(Batch& batch);

 private:
  struct Open {
    Wait wait;
    bool given = true;    // since the last batch
    bool changed = true;  // likewise
  };

  void add_open(Wait wait);
  template <typename Row, typename Record>
  void add_rows(std::vector<Record> records, Batch& batch) const;
  [[nodiscard]] static Nanos needed_from(const StackSample& sample);
  [[nodiscard]] Nanos needed_from(const Wait& wait) const;

  std::vector<StackSample> samples_;
  std::vector<Wait> waits_;
  std::map<ThreadId, Open> open_;
  std::set<ThreadId> holders_;  // the newest threads that any wait has named
};

}  // namespace cs::store
