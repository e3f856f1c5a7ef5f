#include "remote/ledger.hpp"

namespace cs::remote {
namespace {

std::int64_t effort_of(const Segment& segment) { return segment.bytes + 100 * (segment.rows + 1); }

}  // namespace

void Ledger::add_holding(const Segment& segment) {
  if (segment.last < segment.first || (!held_.empty() && segment.first <= held_.rbegin()->first))
    throw Malformed("the segments of a table are out of order");
  held_.emplace_hint(held_.end(), segment.last, segment);
}

std::optional<KeyRange> Ledger::extent() const {
  std::optional<KeyRange> own = table_.extent();
  if (held_.empty()) return own;
  const KeyRange held{held_.begin()->second.first, held_.rbegin()->first};
  return own ? KeyRange{std::min(own->first, held.first), std::max(own->last, held.last)} : held;
}

bool Ledger::compare_start_of(KeyRange& range, Changes& changes) {
  if (range.last < range.first || (range.last == range.first && range.omits_first)) return false;
  const auto next = range.omits_first ? held_.upper_bound(range.first) : held_.lower_bound(range.first);
  if (next == held_.end() || range.last < next->second.first) return send_start_of(range, changes);

  const Segment& held = next->second;
  if (KeyRange gap{range.first, held.first, range.omits_first, true};
      gap.first < gap.last && send_start_of(gap, changes)) {
    range = {gap.first, range.last, true};
    return true;
  }
  const Segment own = table_.read({held.first, held.last}, nullptr, held.rows + 1, held.bytes + 1);
  changes.effort += effort_of(own);
  Key last = held.last;
  if (own.rows != held.rows || own.hash != held.hash) send_again(next, range, changes);
  range = {std::move(last), range.last, true};
  return true;
}

bool Ledger::send_start_of(KeyRange& range, Changes& changes) {
  ByteWriter body;
  write_text(body, table_.name());
  Segment added = table_.read(range, &body);
  changes.effort += effort_of(added);
  if (added.rows == 0) return false;
  if (std::any_of(erased_.lower_bound(added.first), erased_.end(),
                  [&](const auto& ends) { return ends.second <= added.last; })) {
    changes.corrections.push_back({Kind::rows, body.take()});
  } else {
    changes.additions.push_back({Kind::rows, body.take()});
    changes.added_bytes += added.bytes;
  }

  // A live session gains a few rows at a time, and the ledger must not grow by a segment for each few.
  if (const auto before = range.omits_first ? held_.find(range.first) : held_.end();
      before != held_.end() && before->second.rows + added.rows <= Segment::usual_rows &&
      before->second.bytes + added.bytes <= Segment::usual_bytes) {
    const Segment& held = before->second;
    added = {held.first, added.last, held.rows + added.rows, held.bytes + added.bytes,
             held.hash + added.hash};
    held_.erase(before);
  }
  range.first = added.last;
  range.omits_first = true;
  held_.emplace(range.first, std::move(added));
  return true;
}

// A range ends where the table grows. A segment is split there, or each new row would spoil it again.
void Ledger::send_again(Segments::iterator held, const KeyRange& range, Changes& changes) {
  const Segment spoilt = std::move(held_.extract(held).mapped());
  ByteWriter body;
  write_text(body, table_.name());
  write_values(body, spoilt.first);
  write_values(body, spoilt.last);
  changes.corrections.push_back({Kind::erase, body.take()});
  erased_.emplace(spoilt.last, spoilt.first);
  for (KeyRange within{spoilt.first, std::min(spoilt.last, range.last)}; send_start_of(within, changes);) {
  }
  if (spoilt.last <= range.last) return;
  const Segment next = table_.read({range.last, spoilt.last, true}, nullptr, 1);
  for (KeyRange beyond{next.first, spoilt.last}; next.rows > 0 && send_start_of(beyond, changes);) {
  }
}

}  // namespace cs::remote
