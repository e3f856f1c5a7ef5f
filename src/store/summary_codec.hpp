#pragma once

#include "model/summary.hpp"
#include "store/bytes.hpp"

namespace cs::store {

Bytes encode(const DurationSummary& summary);
Bytes encode(const SampleSummary& summary);

// For a blob that holds several summaries. Reading throws Malformed.
void write_durations(const DurationSummary& summary, ByteWriter& out);
DurationSummary read_durations(ByteReader& in);

// About what a summary takes in memory.
inline std::size_t bytes_held_by(const DurationSummary& summary) {
  return sizeof summary + summary.outliers.capacity() * sizeof(Outlier) +
         summary.histogram.entries().capacity() * sizeof(Histogram::Entry);
}

// Decodes either kind of summary. Throws Malformed.
template <typename Summary>
Summary decode_summary(ByteView bytes);

template <>
DurationSummary decode_summary(ByteView bytes);
template <>
SampleSummary decode_summary(ByteView bytes);

}  // namespace cs::store
