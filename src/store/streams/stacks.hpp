// Reads the stack samples and waits of a session.
#pragma once

#include "store/session.hpp"
#include "store/stack_codec.hpp"

namespace cs::store {

// For one snapshot. It keeps the rows that it decoded last, and equal stacks from it are the same object.
// What it returns is in no order, and is not clipped. Each thread in it is one of the session's.
class StackReader {
 public:
  explicit StackReader(Session& session);

  [[nodiscard]] bool has_samples() const { return has_samples_; }
  [[nodiscard]] bool has_waits() const { return has_ended_waits_ || has_open_waits_; }

  // Those whose `extent_of` overlaps the range or ends in it, of one thread or of all.
  std::vector<StackSample> samples(TimeRange range, std::optional<ThreadId> thread = {});
  // The open ones are among them, and last until the session's end.
  std::vector<Wait> waits(TimeRange range, std::optional<ThreadId> thread = {});
  std::vector<Wait> open_waits_with_holders();
  std::vector<StackSample> samples_ending_in(TimeRange range);
  std::vector<Wait> waits_ending_in(TimeRange range);

  // The latest time, up to `time_ns`, just before which there may be a sample or the end of a wait, or 0.
  Nanos last_end_before(Nanos time_ns);

 private:
  enum class Match : std::uint8_t { overlapping, ending };

  template <typename Record>
  struct Decoded {
    std::map<std::int64_t, std::vector<Record>> rows;
    std::size_t records = 0;
  };

  template <typename Record>
  std::vector<Record> read(Decoded<Record>& decoded, TimeRange range, std::optional<ThreadId> thread,
                           Match match);
  std::vector<Wait> open_waits(std::optional<ThreadId> thread);
  std::vector<Wait> open_waits_in(Query rows);

  Session& session_;
  bool has_samples_;
  bool has_ended_waits_;
  bool has_open_waits_;
  StackPool pool_;
  Decoded<StackSample> samples_;
  Decoded<Wait> waits_;
  std::optional<std::vector<Wait>> all_open_waits_;
};

}  // namespace cs::store
