// The families of series, with their names and labels. docs/metrics.md lists them.
#pragma once

#include "metrics/reading.hpp"
#include "metrics/text_writer.hpp"

namespace cs::metrics {

std::string write_families(std::span<const LabelledReading> sessions, Format format);

}  // namespace cs::metrics
