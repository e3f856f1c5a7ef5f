#include "store/summary_codec.hpp"

namespace cs::store {
namespace {

void write(const Histogram& histogram, ByteWriter& out) {
  out.natural(histogram.entries().size());
  Histogram::Bin previous = -Histogram::max_bin - 1;
  for (const auto& [bin, count] : histogram.entries()) {
    out.count(bin - previous - 1);
    out.count(count);
    previous = bin;
  }
}

Histogram read_histogram(ByteReader& in) {
  std::vector<Histogram::Entry> entries(in.length());
  Histogram::Bin previous = -Histogram::max_bin - 1;
  for (Histogram::Entry& entry : entries) {
    if (previous == Histogram::max_bin) throw Malformed("a histogram has too many bins");
    const auto room = static_cast<std::uint64_t>(Histogram::max_bin - previous - 1);
    entry.bin = previous += static_cast<Histogram::Bin>(in.natural_up_to(room)) + 1;
    entry.count = in.count();
  }
  return Histogram(std::move(entries));
}

// Writes a number as a double and what that leaves over, since long double differs between machines.
void write(Number value, ByteWriter& out) {
  constexpr double largest = std::numeric_limits<double>::max();
  const auto rounded = static_cast<double>(value);
  const double rest = rounded > largest || rounded < -largest ? 0 : static_cast<double>(value - rounded);
  out.real(rounded);
  out.natural(rest == 0 ? 0 : 1);
  if (rest != 0) out.real(rest);
}

Number read_number(ByteReader& in) {
  const Number rounded = in.real();
  return in.natural() == 0 ? rounded : rounded + in.real();
}

}  // namespace

void write_durations(const DurationSummary& summary, ByteWriter& out) {
  out.count(summary.unmeasured);
  out.count(summary.count);
  if (summary.count > 0) {
    for (const Nanos time : {summary.total_ns, summary.self_ns, summary.recursive_ns, summary.min_ns})
      out.count(time);
    out.natural(static_cast<std::uint64_t>(summary.sum_of_squares));
    out.natural(static_cast<std::uint64_t>(summary.sum_of_squares >> 64U));
    Nanos previous_end_ns = 0;
    for (const Outlier& outlier : summary.outliers) {
      out.count(outlier.duration_ns);
      out.integer(outlier.end_ns - std::exchange(previous_end_ns, outlier.end_ns));
      out.natural(index_of(outlier.thread));
    }
    write(summary.histogram, out);
  }
}

DurationSummary read_durations(ByteReader& in) {
  DurationSummary summary;
  summary.unmeasured = in.count();
  summary.count = in.count();
  if (summary.count == 0) return summary;
  for (Nanos* time : {&summary.total_ns, &summary.self_ns, &summary.recursive_ns, &summary.min_ns})
    *time = in.count();
  summary.sum_of_squares = in.natural();
  summary.sum_of_squares |= Uint128{in.natural()} << 64U;
  summary.outliers.resize(std::min(static_cast<std::size_t>(summary.count), DurationSummary::max_outliers));
  Nanos end_ns = 0;
  for (Outlier& outlier : summary.outliers) {
    outlier.duration_ns = in.count();
    if (__builtin_add_overflow(end_ns, in.integer(), &end_ns) || !TimeRange().contains(end_ns)) {
      throw Malformed("a call's time is out of range");
    }
    outlier.end_ns = end_ns;
    outlier.thread = ThreadId{in.word()};
  }
  summary.histogram = read_histogram(in);
  return summary;
}

Bytes encode(const DurationSummary& summary) {
  ByteWriter out;
  write_durations(summary, out);
  return with_checksum(out.take());
}

template <>
DurationSummary decode_summary(ByteView bytes) {
  ByteReader in(verified(bytes));
  return read_durations(in);
}

Bytes encode(const SampleSummary& summary) {
  ByteWriter out;
  for (const std::int64_t value :
       {summary.count, summary.missing, summary.interval_ns, summary.missing_ns, summary.uncovered_ns}) {
    out.count(value);
  }
  for (const Number value : {summary.sum, summary.min, summary.max}) write(value, out);
  out.real(summary.min_per_second);
  out.real(summary.max_per_second);
  write(summary.histogram, out);
  return with_checksum(out.take());
}

template <>
SampleSummary decode_summary(ByteView bytes) {
  ByteReader in(verified(bytes));
  SampleSummary summary;
  for (std::int64_t* value :
       {&summary.count, &summary.missing, &summary.interval_ns, &summary.missing_ns, &summary.uncovered_ns}) {
    *value = in.count();
  }
  for (Number* value : {&summary.sum, &summary.min, &summary.max}) *value = read_number(in);
  summary.min_per_second = in.real();
  summary.max_per_second = in.real();
  summary.histogram = read_histogram(in);
  return summary;
}

}  // namespace cs::store
