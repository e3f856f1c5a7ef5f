#include "store/rows.hpp"
#include "store/stream.hpp"

namespace cs::store {

std::span<const Stream* const> all_streams() {
  static const std::array streams{
      &stream_of<InfoRow>(),        &stream_of<Name>(),        &stream_of<Thread>(),
      &stream_of<Counter>(),        &stream_of<Formula>(),     &stream_of<BudgetRow>(),
      &stream_of<Bookmark>(),       &stream_of<ChunkRow>(),    &stream_of<TagRow>(),
      &stream_of<TagKeyRow>(),      &stream_of<WorstTagRow>(), &stream_of<Fold>(),
      &stream_of<ScopeTotals>(),    &stream_of<OpenCalls>(),   &stream_of<TurnRow>(),
      &stream_of<StackSampleRow>(), &stream_of<WaitRow>(),     &stream_of<OpenWaitRow>(),
      &stream_of<ScheduleRow>(),    &stream_of<Gap>(),         &stream_of<Event>(),
      &stream_of<Sample>(),         &stream_of<SummaryRow>(),  &stream_of<Loss>(),
      &stream_of<SubtotalRow>(),    &stream_of<CourseRow>(),
  };
  return streams;
}

}  // namespace cs::store
