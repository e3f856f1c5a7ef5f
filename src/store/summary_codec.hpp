#pragma once

#include "model/summary.hpp"
#include "store/bytes.hpp"

namespace cs::store {

Bytes encode(const DurationSummary& summary);
Bytes encode(const SampleSummary& summary);

// Decodes either kind of summary. Throws Malformed.
template <typename Summary>
Summary decode_summary(ByteView bytes);

template <>
DurationSummary decode_summary(ByteView bytes);
template <>
SampleSummary decode_summary(ByteView bytes);

}  // namespace cs::store
