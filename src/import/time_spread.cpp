#include "import/time_spread.hpp"

namespace cs::importing {
namespace {

using Group = TimeSpread::Group;
using store::Int128;

constexpr Skip zero_time{"zero-times", "records at time 0 in a file whose other times are far later"};

constexpr Nanos minute_ns = 60 * second;
constexpr Nanos hour_ns = 60 * minute_ns;
constexpr Nanos day_ns = 24 * hour_ns;

Int128 extent_ns(const Group& group) { return Int128{group.end_ns} - group.first_ns; }

// Whether `other` starts further from `body` than `least_ns`, and than 100 times the body's own extent.
bool is_far_from(const Group& body, const Group& other, Nanos least_ns) {
  const Int128 gap_ns = std::max(Int128{body.first_ns} - other.last_ns, Int128{other.first_ns} - body.end_ns);
  return gap_ns > least_ns && gap_ns > std::min<Int128>(100 * extent_ns(body), longest_import_ns);
}

}  // namespace

void TimeSpread::Group::merge(const Group& other) {
  first_ns = std::min(first_ns, other.first_ns);
  last_ns = std::max(last_ns, other.last_ns);
  end_ns = std::max(end_ns, other.end_ns);
  count += other.count;
  if (first_line == 0 || (other.first_line != 0 && other.first_line < first_line))
    first_line = other.first_line;
}

void TimeSpread::add(TimeRange during, std::int64_t line) {
  Group& group = during.from == 0 ? at_zero_ : days_[during.from / day_ns];
  group.merge({during.from, during.from, during.to, line == 0 ? 0 : 1, line});
}

// The body grows outwards from the busiest day. What it does not reach is wild only if there is little of it.
Group TimeSpread::without_strays(ImportedSession& session) const {
  auto first = std::ranges::max_element(days_, {}, [](const auto& day) { return day.second.count; });
  auto end = std::next(first);
  Group body = first->second;
  for (;;) {
    if (first != days_.begin() && !is_far_from(body, std::prev(first)->second, day_ns)) {
      body.merge((--first)->second);
    } else if (end != days_.end() && !is_far_from(body, end->second, day_ns)) {
      body.merge(end++->second);
    } else {
      break;
    }
  }
  Group strays;
  for (const auto& [day, group] : days_) {
    if (!body.has(group.first_ns)) strays.merge(group);
  }
  if (strays.count <= std::min(body.count / 2, std::max<std::int64_t>(2, body.count / 100))) {
    session.skip(wild_time, strays.first_line, strays.count);
  } else {
    body.merge(strays);
  }
  return body;
}

Group TimeSpread::settle(ImportedSession& session) const {
  if (days_.empty()) return {0, 0, 0};
  Group kept = without_strays(session);
  if (at_zero_.has(0)) {
    // Many files do count from 0, so a record there that took some time is given more credit.
    if (is_far_from(kept, at_zero_, at_zero_.end_ns == 0 ? minute_ns : hour_ns)) {
      session.skip(zero_time, at_zero_.first_line, at_zero_.count);
    } else {
      kept.merge(at_zero_);
    }
  }
  if (extent_ns(kept) > longest_import_ns) {
    throw Error(
        "the file's times run from {} ns to {} ns, which is more than the limit of 9 years; it may mix two "
        "clocks",
        kept.first_ns, kept.end_ns);
  }
  return kept;
}

}  // namespace cs::importing
