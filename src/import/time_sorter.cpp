#include "import/time_sorter.hpp"

#include "import/call_nester.hpp"

#include <bit>
#include <cmath>

namespace cs::importing {
namespace {

constexpr Nanos never_ends = std::numeric_limits<Nanos>::max();
constexpr std::int64_t text_sizes = TimeSorter::max_text_bytes + 1;

constexpr Skip long_text{"long-texts", "the ends of events' texts, beyond 4096 bytes"};
constexpr Skip zero_time{"zero-times", "records at time 0 in a file whose other times are dates"};

bool fits(Nanos from_ns, Nanos to_ns) { return store::Int128{to_ns} - from_ns <= longest_import_ns; }

}  // namespace

void TimeSorter::cover(Nanos from_ns, Nanos to_ns) {
  if (from_ns == 0) {
    latest_from_zero_ns_ = std::max(latest_from_zero_ns_.value_or(0), to_ns);
    return;
  }
  earliest_ns_ = std::min(earliest_ns_, from_ns);
  latest_ns_ = std::max(latest_ns_, to_ns);
}

void TimeSorter::add_to_total(NameId name, Nanos duration_ns) {
  if (index_of(name) >= totals_ns_.size()) totals_ns_.resize(index_of(name) + 1);
  if ((totals_ns_[index_of(name)] += duration_ns) > end_of_time)
    throw Error(
        "the calls of one name add up to more than 18 years, which is the limit; check the unit of time");
}

void TimeSorter::add(const TimedCall& call) {
  add_to_total(call.name, call.duration_ns.value_or(0));
  cover(call.start_ns, call.start_ns + call.duration_ns.value_or(0));
  Item item{call.start_ns, call.duration_ns.value_or(never_ends), call.rank, index_of(call.name),
            call.thread};
  item.detail = static_cast<std::uint64_t>(call.tags) & ((std::uint64_t{1} << tags_place_bits) - 1);
  item.nesting = call.nesting;
  items_.add(item);
}

void TimeSorter::add(const Sample& sample) {
  cover(sample.time_ns - sample.interval_ns, sample.time_ns);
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

void TimeSorter::add(const Fold& fold) {
  add_to_total(fold.name, fold.total_ns);
  cover(fold.during.from, fold.during.to);
  folds_.push_back(fold);
}

void TimeSorter::add_event(Nanos time_ns, NameId type, ThreadId thread, std::string_view text) {
  if (text.size() > max_text_bytes) session_.skip(long_text);
  text = text.substr(0, max_text_bytes);
  cover(time_ns, time_ns);
  const auto offset = static_cast<std::int64_t>(texts_.append(std::as_bytes(std::span(text))));
  Item item{time_ns, 0, offset * text_sizes + std::ssize(text), index_of(type), thread};
  item.kind = Kind::event;
  items_.add(item);
}

Nanos TimeSorter::choose_origin() {
  if (latest_from_zero_ns_ &&
      fits(std::min<Nanos>(earliest_ns_, 0), std::max(latest_ns_, *latest_from_zero_ns_))) {
    return std::min<Nanos>(earliest_ns_, 0);
  }
  if (!fits(earliest_ns_, latest_ns_) || (latest_from_zero_ns_ && earliest_ns_ < 0)) {
    throw Error(
        "the file's times run from {} ns to {} ns, which is more than the limit of 9 years; it may mix two "
        "clocks",
        earliest_ns_, latest_ns_);
  }
  return empty() ? 0 : earliest_ns_;
}

void TimeSorter::write_event(const Item& item, Nanos time_ns) {
  std::string text(static_cast<std::size_t>(item.payload % text_sizes), '\0');
  if (!text.empty())
    texts_.read(static_cast<std::size_t>(item.payload / text_sizes), std::as_writable_bytes(std::span(text)));
  session_.builder().add_event(time_ns, NameId{item.id}, item.thread, text);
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
  const Nanos origin_ns = choose_origin();
  session_.builder().set_info("first_timestamp_ns", origin_ns);
  for (Fold fold : folds_) {
    if (fold.during.from < origin_ns) {
      session_.skip(zero_time);
      continue;
    }
    fold.during = {fold.during.from - origin_ns, fold.during.to - origin_ns};
    session_.builder().add_fold(fold);
  }
  CallNester nester(session_.builder(), tags_);
  double done = 0;
  items_.drain([&](const Item& item) {
    ++done;
    if (item.time_ns < origin_ns) return session_.skip(zero_time);
    const Nanos time_ns = item.time_ns - origin_ns;
    if (session_.batch_is_due(time_ns)) {
      nester.end_calls_until(time_ns);
      session_.write_batch(time_ns);
      session_.report_progress(first_share + (1 - first_share) * done / static_cast<double>(items_.size()));
    }
    if (item.kind == Kind::call) {
      nester.add({NameId{item.id}, item.thread, time_ns,
                  item.length_ns == never_ends ? std::nullopt : std::optional(item.length_ns), item.nesting,
                  item.payload, TagsPlace{item.detail}});
    } else if (item.kind == Kind::event) {
      write_event(item, time_ns);
    } else {
      write_sample(item, time_ns);
    }
  });
  nester.end_calls_until(end_of_time);
  if (nester.overlaps() > 0) {
    session_.note(
        fmt::format("Calls that overlap another on their thread are kept unnested, and all of their time is "
                    "self time: {}.",
                    nester.overlaps()));
  }
}

}  // namespace cs::importing
