// The form in which turns are stored. A row has all threads' turns that ended in one bucket and came in one
// batch, since a row for each of hundreds of threads would weigh more than their turns.
#pragma once

#include "model/waits.hpp"
#include "store/rows.hpp"

#include <functional>
#include <map>
#include <unordered_map>

namespace cs::store {

class TurnWriter {
 public:
  // Its start and its duration are not negative.
  void add(const Turn& turn);
  std::map<Bucket, TurnRow> take_rows();

 private:
  // Successive turns of one thread, under the same names.
  struct Run {
    Turn last;
    ByteWriter times;
  };
  struct Draft {
    TurnRow row;
    std::vector<Run> runs;
    std::unordered_map<ThreadId, std::size_t> latest_run;
  };

  std::map<Bucket, Draft> drafts_;
};

// Which turns are wanted. `name` is a thread's turns' or a pool's.
struct TurnFilter {
  std::optional<NameId> name{};
  std::optional<ThreadId> thread{};
};

// Visits a row's turns, in order within each thread. Throws Malformed.
void decode_turns(ByteView data, const TurnFilter& filter, const std::function<void(const Turn&)>& visit);

}  // namespace cs::store
