#include "import/time_sorter.hpp"

#include "import/call_nester.hpp"

#include <bit>
#include <cmath>

namespace cs::importing {
namespace {

constexpr Nanos never_ends = std::numeric_limits<Nanos>::max();
constexpr std::int64_t text_sizes = TimeSorter::max_text_bytes + 1;

constexpr Skip long_text{"long-texts", "the ends of events' texts, beyond 4096 bytes"};

}  // namespace

void TimeSorter::add_to_total(NameId name, Nanos duration_ns) {
  if (index_of(name) >= totals_ns_.size()) totals_ns_.resize(index_of(name) + 1);
  if ((totals_ns_[index_of(name)] += duration_ns) > end_of_time)
    throw Error(
        "the calls of one name add up to more than 18 years, which is the limit; check the unit of time");
}

void TimeSorter::add(const TimedCall& call, std::int64_t line) {
  add_to_total(call.name, call.duration_ns.value_or(0));
  spread_.add({call.start_ns, call.start_ns + call.duration_ns.value_or(0)}, line);
  while (unit_ns_ > 1 && (call.start_ns % unit_ns_ != 0 || call.duration_ns.value_or(0) % unit_ns_ != 0))
    unit_ns_ /= 10;
  Item item{call.start_ns, call.duration_ns.value_or(never_ends), call.is_span() ? call.inner_ns : call.rank,
            index_of(call.name), call.thread};
  item.detail = static_cast<std::uint64_t>(call.tags) & ((std::uint64_t{1} << tags_place_bits) - 1);
  item.nesting = call.nesting;
  items_.add(item);
}

void TimeSorter::add(const Sample& sample, std::int64_t line) {
  spread_.add({sample.time_ns - sample.interval_ns, sample.time_ns}, line);
  Item item{.time_ns = sample.time_ns,
            .length_ns = sample.interval_ns,
            .id = index_of(sample.counter),
            .detail = std::bit_cast<std::uint32_t>(static_cast<float>(sample.coverage)),
            .kind = Kind::missing_sample,
            .split = sample.split};
  const Cell value = cell(sample.value);
  if (const auto* whole = std::get_if<std::int64_t>(&value)) {
    item.kind = Kind::whole_sample;
    item.payload = *whole;
  } else if (const auto* real = std::get_if<double>(&value); real != nullptr && std::isfinite(*real)) {
    item.kind = Kind::real_sample;
    item.payload = std::bit_cast<std::int64_t>(*real);
  }
  items_.add(item);
}

void TimeSorter::add(const Fold& fold, std::int64_t line) {
  add_to_total(fold.name, fold.total_ns);
  spread_.add(fold.during, line);
  folds_.push_back(fold);
}

void TimeSorter::add_event(Nanos time_ns, NameId type, ThreadId thread, std::string_view text,
                           std::int64_t line) {
  if (text.size() > max_text_bytes) session_.skip(long_text, line);
  text = text.substr(0, max_text_bytes);
  spread_.add({time_ns, time_ns}, line);
  const auto offset = static_cast<std::int64_t>(texts_.append(std::as_bytes(std::span(text))));
  Item item{time_ns, 0, offset * text_sizes + std::ssize(text), index_of(type), thread};
  item.kind = Kind::event;
  items_.add(item);
}

// Producers round a start and a duration each by itself, and many keep them as doubles, in microseconds.
Nanos TimeSorter::rounding_ns(const TimeSpread::Group& kept) const {
  const double largest_us = static_cast<double>(std::max(-kept.first_ns, kept.end_ns)) / microsecond;
  return unit_ns_ + std::llround((std::nextafter(largest_us, HUGE_VAL) - largest_us) * microsecond);
}

void TimeSorter::write_event(const Item& item, Nanos time_ns) {
  std::string text(static_cast<std::size_t>(item.payload % text_sizes), '\0');
  if (!text.empty())
    texts_.read(static_cast<std::size_t>(item.payload / text_sizes), std::as_writable_bytes(std::span(text)));
  session_.builder().add_event(time_ns, name_of(NameId{item.id}), item.thread, text);
}

void TimeSorter::write_sample(const Item& item, Nanos time_ns) {
  Sample sample{CounterId{item.id}, time_ns, item.length_ns, std::nullopt, 0, item.split};
  if (item.kind != Kind::missing_sample) {
    sample.value = item.kind == Kind::whole_sample ? static_cast<Number>(item.payload)
                                                   : Number{std::bit_cast<double>(item.payload)};
    const auto coverage = std::bit_cast<float>(static_cast<std::uint32_t>(item.detail));
    sample.coverage = std::round(double{coverage} * 1e6) / 1e6;
  }
  session_.builder().add_sample(sample);
}

void TimeSorter::write(double first_share) {
  const TimeSpread::Group kept = spread_.settle(session_);
  const Nanos origin_ns = kept.first_ns;
  session_.builder().set_info("first_timestamp_ns", origin_ns);
  for (Fold fold : folds_) {
    if (!kept.has(fold.during.from)) continue;
    fold.name = name_of(fold.name);
    fold.during = {fold.during.from - origin_ns, fold.during.to - origin_ns};
    session_.builder().add_fold(fold);
  }
  CallNester nester(session_.builder(), tags_, rounding_ns(kept));
  double done = 0;
  items_.drain([&](const Item& item) {
    ++done;
    if (!kept.has(item.kind == Kind::call ? item.time_ns : item.time_ns - item.length_ns)) return;
    const Nanos time_ns = item.time_ns - origin_ns;
    if (session_.batch_is_due(time_ns)) {
      nester.end_calls_until(time_ns);
      session_.write_batch(time_ns);
      session_.report_progress(first_share + (1 - first_share) * done / static_cast<double>(items_.size()));
    }
    if (item.kind == Kind::call) {
      nester.add({name_of(NameId{item.id}), item.thread, time_ns,
                  item.length_ns == never_ends ? std::nullopt : std::optional(item.length_ns), item.nesting,
                  item.payload, TagsPlace{item.detail}, item.payload});
    } else if (item.kind == Kind::event) {
      write_event(item, time_ns);
    } else {
      write_sample(item, time_ns);
    }
  });
  nester.end_calls_until(end_of_time);
  if (nester.fitted() > 0) {
    session_.note(
        fmt::format("Calls that overlap another only by the rounding of the file's times are moved or cut by "
                    "up to {} ns: {}.",
                    rounding_ns(kept), nester.fitted()));
  }
  if (nester.overlaps() > 0) {
    session_.note(
        fmt::format("Calls that overlap another on their thread are kept unnested, and all of their time is "
                    "self time: {}.",
                    nester.overlaps()));
  }
}

}  // namespace cs::importing
