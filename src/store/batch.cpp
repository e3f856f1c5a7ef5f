#include "store/batch.hpp"

#include "store/stream.hpp"

namespace cs::store {

Weight Batch::weight() const {
  Weight sum{sizeof(Batch)};
  for (const auto& [stream, list] : rows_) {
    const Weight weight = stream->weigh(*this);
    sum = {sum.bytes + weight.bytes, sum.summary_bytes + weight.summary_bytes,
           sum.scattered_pages + weight.scattered_pages};
  }
  return sum;
}

void Batch::append(Batch later) {
  later.check_streams();
  for (const Stream* stream : all_streams()) stream->append(*this, later);
  end_ns = later.end_ns;
  sealed_ns = later.sealed_ns;
  calls += later.calls;
  events += later.events;
  thinned.insert(thinned.end(), later.thinned.begin(), later.thinned.end());
}

void Batch::check_streams() const {
  for (const auto& [stream, list] : rows_) {
    if (std::ranges::count(all_streams(), stream) == 0)
      throw std::logic_error(fmt::format("the stream '{}' is missing from all_streams()", stream->name()));
  }
}

}  // namespace cs::store
