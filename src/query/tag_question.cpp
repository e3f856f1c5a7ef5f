#include "query/tag_question.hpp"

#include "base/text.hpp"
#include "query/words.hpp"

#include <set>

namespace cs::query {
namespace {

// Looks through the values of a condition's key for one that meets it.
class ValueSearch {
 public:
  explicit ValueSearch(TagCondition condition) : condition_(std::move(condition)) {}

  void see(const TagValue& value) {
    constexpr std::size_t most_texts = 10'000;
    const std::optional<Number> number = number_of(value);
    if (condition_.accepts(value)) (number ? found_number_ : found_text_) = true;
    if (!number) {
      if (texts_.size() < most_texts) texts_.insert(std::get<std::string>(value));
      return;
    }
    if (!lowest_ || number < number_of(*lowest_)) lowest_ = value;
    if (!highest_ || number > number_of(*highest_)) highest_ = value;
  }

  [[nodiscard]] bool is_done() const { return condition_.numbers() ? found_number_ : found_text_; }
  [[nodiscard]] bool is_met() const { return found_number_ || found_text_; }
  [[nodiscard]] const TagCondition& condition() const { return condition_; }

  [[nodiscard]] TagCondition settled() const {
    const std::optional<TagCondition::Numbers>& numbers = condition_.numbers();
    return numbers && found_number_ ? TagCondition(condition_.key(), numbers->first, numbers->second)
                                    : condition_;
  }

  [[nodiscard]] std::string hint() const {
    std::vector<std::string> texts;
    texts.reserve(texts_.size());
    for (const std::string& text : texts_) texts.push_back(shortened(TagCondition("", text).value()));
    std::string hint = suggest_if_near(condition_.value(), texts);
    constexpr std::size_t most_named = 5;
    if (hint.empty() && !texts.empty())
      hint = fmt::format(" Its texts {} '{}'.", texts.size() > most_named ? "include" : "are",
                         fmt::join(std::span(texts).first(std::min(texts.size(), most_named)), "', '"));
    if (lowest_ && highest_) {
      hint += fmt::format(" Its numbers run from {} to {}.", text_of(*lowest_), text_of(*highest_));
      if (condition_.accepts("true") || condition_.accepts("false")) hint += " A bool is 0 or 1.";
    }
    return hint.empty() ? " None has that key." : hint;
  }

 private:
  TagCondition condition_;
  bool found_number_ = false;
  bool found_text_ = false;
  std::set<std::string> texts_;
  std::optional<TagValue> lowest_;
  std::optional<TagValue> highest_;
};

void search_values(Session& session, std::optional<NameId> only, TimeRange range, ValueSearch& search) {
  const std::string& key = search.condition().key();
  const auto is_asked_for = [&](NameId scope, Nanos end_ns) {
    return scope == only.value_or(scope) && range.contains(end_ns);
  };
  store::for_each_worst_tagged(session, [&](NameId scope, const Outlier& call, const Tags& tags) {
    for (const Tag& tag : tags) {
      if (tag.key == key && is_asked_for(scope, call.end_ns)) search.see(tag.value);
    }
  });
  const auto takes = [&](store::Bucket, const store::TagTotals& totals) {
    bool tells_all = true;
    for (const auto& [name, its] : totals.keys) {
      if (name.second != key || name.first != only.value_or(name.first)) continue;
      for (const auto& entry : its.values) search.see(entry.first);
      if (!its.crowd) continue;
      if (const std::optional<TagCondition::Numbers>& numbers = its.crowd->numbers) {
        search.see(numbers->first);
        search.see(numbers->second);
      }
      tells_all = tells_all && !its.may_meet(search.condition());
    }
    return tells_all || search.is_done();
  };
  TagReader reader(session);
  const store::Chunks chunks = store::offer_tag_totals(session, range, takes);
  for (store::Pass pass(session, store::calls_in(chunks)); const Session::ChunkPlace& chunk : chunks) {
    if (search.is_done()) return;
    pass.advance(chunk.calls);
    reader.forget();
    const std::vector<store::ChunkTags::Column>& columns = reader.of_chunk(chunk.id).columns;
    const auto column = std::ranges::find(columns, key, &store::ChunkTags::Column::key);
    if (column == columns.end()) continue;
    std::vector<bool> is_seen(column->values.size());
    std::size_t entry = 0;
    std::uint32_t index = 0;
    session.walk(chunk, [&](const Call& call) {
      if (entry == column->calls.size() || column->calls[entry] != index++) return;
      const std::uint32_t value = column->value_of[entry++];
      if (is_seen[value] || !is_asked_for(call.name, call.end_ns())) return;
      is_seen[value] = true;
      search.see(column->values[value]);
    });
  }
}

}  // namespace

void settle_tag_conditions(TableJob& job) {
  std::vector<std::string> keys;
  for (const auto& [scope, its_keys] : store::tag_keys(job.session))
    keys.insert(keys.end(), its_keys.begin(), its_keys.end());
  for (const TagCondition& condition : job.question.tags) {
    if (std::ranges::count(keys, condition.key()) == 0)
      throw Error("the session has no tag named '{}'.{}", condition.key(),
                  suggest_if_near(condition.key(), keys));
  }
  // A reader that bounds its work has picked its conditions from the session's own values.
  if (job.question.most_calls) return;
  const std::optional<Name> only = job.named({NameKind::scope});
  const TimeRange range = job.question.range;
  for (TagCondition& condition : job.question.tags) {
    ValueSearch search(condition);
    search_values(job.session, only ? std::optional(only->id) : std::nullopt, range, search);
    condition = search.settled();
    if (search.is_met()) continue;
    job.notices.push_back(fmt::format("no call{}{}{} has {}.{}", only ? " of this scope" : "",
                                      range == TimeRange() ? "" : " in this range",
                                      job.session.has_detail(range) ? "" : " that --max-size has kept",
                                      shortened(condition.text(), 80), search.hint()));
  }
}

}  // namespace cs::query
