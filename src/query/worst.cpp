#include "query/worst.hpp"

#include "store/streams/subtotals.hpp"

#include <set>

namespace cs::query {
namespace {

using store::Bucket;

// Finds the worst calls. A summary lists its slowest few, and its other calls are looked for only if one of
// them could be among the worst.
class Search {
 public:
  Search(Session& session, Measure measure, TimeRange range, std::size_t limit)
      : session_(session), measure_(measure), range_(range), limit_(limit) {}

  void add_call(const WorstCall& call) {
    if (calls_.size() == limit_) {
      if (!slower(call.outlier, calls_.rbegin()->outlier)) return;
      calls_.erase(std::prev(calls_.end()));
    }
    calls_.insert(call);
    if (calls_.size() == limit_) floor_ns_ = calls_.rbegin()->outlier.duration_ns;
  }

  // Calls down to `listed` were added from a wider bucket already, so only those that rank after it are new.
  void add_summary(NameId name, Bucket bucket, const DurationSummary& summary,
                   const std::optional<Outlier>& listed) {
    for (const Outlier& outlier : summary.outliers) {
      if (range_.contains(outlier.end_ns) && (!listed || slower(*listed, outlier))) add_call({name, outlier});
    }
    if (summary.outliers.empty() || summary.count <= std::ssize(summary.outliers)) return;
    const Outlier& last = summary.outliers.back();
    const Rest rest{name, listed && slower(last, *listed) ? *listed : last, bucket};
    if (could_matter(rest)) rests_.insert(rest);
  }

  // Adds the calls of the range that `is_new` accepts. They have one of `names`, or any if that is empty.
  template <typename IsNew>
  void read(const std::vector<NameId>& names, TimeRange range, IsNew is_new) {
    range = range.within(range_);
    if (range.empty()) return;
    const std::optional<NameId> only = names.size() == 1 ? std::optional(names.front()) : std::nullopt;
    const auto offer = [&](NameId name, const Outlier& outlier) {
      if (outlier.duration_ns >= floor_ns_ && name == only.value_or(name) && range.contains(outlier.end_ns) &&
          is_new(WorstCall{name, outlier}))
        add_call({name, outlier});
    };
    if (measure_ != Measure::calls) return for_each_duration(session_, measure_, only, range, offer);
    // The chunks with the longest calls come first, and so raise the floor for the others.
    std::multimap<Nanos, Session::ChunkPlace, std::greater<>> by_limit;
    for (const Session::ChunkPlace& chunk : session_.chunks_in(range)) {
      Nanos limit_ns = names.empty() ? peaks_.limit_ns(chunk, std::nullopt) : 0;
      for (const NameId name : names) limit_ns = std::max(limit_ns, peaks_.limit_ns(chunk, name));
      by_limit.emplace(limit_ns, chunk);
    }
    for (const auto& [limit_ns, chunk] : by_limit) {
      if (limit_ns <= floor_ns_) break;
      session_.walk_until(chunk, range.to, [&](const Call& call) {
        offer(call.name, {call.duration_ns, call.end_ns(), call.thread});
      });
    }
  }

  std::vector<WorstCall> run() {
    while (!rests_.empty() && could_matter(*rests_.begin())) open(rests_.extract(rests_.begin()).value());
    // Nested scopes are slow at the same moments, so each bucket is decoded once for all of them.
    std::multimap<Outlier, const std::vector<Rest>*, decltype(&slower)> in_order(slower);
    for (const auto& [bucket, rests] : to_decode_) in_order.emplace(rests.front().outlier, &rests);
    for (const auto& [outlier, rests] : in_order) decode(*rests);
    return {calls_.begin(), calls_.end()};
  }

 private:
  // The calls of one name in a bucket that rank after `outlier`, and have not been looked at yet.
  struct Rest {
    NameId name;
    Outlier outlier;
    Bucket bucket;
  };
  struct SlowestFirst {
    template <typename T>
    bool operator()(const T& a, const T& b) const {
      return slower(a.outlier, b.outlier);
    }
  };

  [[nodiscard]] bool could_matter(const Rest& rest) const {
    return calls_.size() < limit_ || slower(rest.outlier, calls_.rbegin()->outlier);
  }

  void open(const Rest& rest) {
    const auto has_lost_its_parts = [&](const store::Thinned& part) {
      return part.level >= rest.bucket.level && part.during.contains(rest.bucket.range().from);
    };
    // A bucket with no narrower summaries has to be decoded. Even a thinned one keeps the detail around its
    // slowest calls.
    if (rest.bucket.level == 0 ||
        std::any_of(session_.thinned().begin(), session_.thinned().end(), has_lost_its_parts)) {
      to_decode_[{rest.bucket.level, rest.bucket.range().from}].push_back(rest);
      return;
    }
    for (int child = 0; child < store::fan_out; ++child) {
      const Bucket bucket = rest.bucket.child(child);
      add_summary(rest.name, bucket, session_.durations(bucket, Series::of(measure_, rest.name)),
                  rest.outlier);
    }
  }

  void decode(std::vector<Rest> rests) {
    std::erase_if(rests, [this](const Rest& rest) { return !could_matter(rest); });
    if (rests.empty()) return;
    std::map<NameId, Outlier> listed;
    std::vector<NameId> names;
    names.reserve(rests.size());
    for (const Rest& rest : rests) listed.emplace(names.emplace_back(rest.name), rest.outlier);
    read(names, rests.front().bucket.range(), [&](const WorstCall& call) {
      const auto last = listed.find(call.name);
      return last != listed.end() && slower(last->second, call.outlier);
    });
  }

  Session& session_;
  store::PeakReader peaks_{session_};
  Measure measure_;
  TimeRange range_;
  std::size_t limit_;
  Nanos floor_ns_ = 0;
  std::multiset<WorstCall, SlowestFirst> calls_;
  std::multiset<Rest, SlowestFirst> rests_;
  std::map<std::pair<int, Nanos>, std::vector<Rest>> to_decode_;
};

}  // namespace

std::vector<WorstCall> worst_calls(Session& session, Measure measure, std::optional<NameId> only,
                                   TimeRange range, std::size_t limit) {
  if (limit == 0) return {};
  Search search(session, measure, range, limit);
  const store::Cover cover = session.cover(whole_buckets_around(session, range));
  for (const Bucket bucket : cover.buckets) {
    const auto add = [&](NameId name, const DurationSummary& summary) {
      search.add_summary(name, bucket, summary, std::nullopt);
    };
    if (only) {
      add(*only, session.durations(bucket, Series::of(measure, *only)));
    } else {
      session.for_each_summary(bucket, measure, add);
    }
  }
  for (const TimeRange end : cover.ends)
    search.read(only ? std::vector{*only} : std::vector<NameId>(), end,
                [](const WorstCall&) { return true; });
  for (const Fold& fold : measure == Measure::calls ? session.folds(range) : std::vector<Fold>()) {
    if (fold.max_ns && (!only || fold.name == *only))
      search.add_call({fold.name, {*fold.max_ns, fold.during.to - 1, {}}, true});
  }
  return search.run();
}

}  // namespace cs::query
