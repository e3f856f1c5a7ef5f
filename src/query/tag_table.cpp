#include "query/tag_table.hpp"

#include "base/units.hpp"
#include "query/table_writers.hpp"
#include "query/tag_estimate.hpp"
#include "query/words.hpp"

namespace cs::query {
namespace {

// Keeps each key's suspects, and then its values that are most common in the tail or overall. Returns how
// many it drops.
std::int64_t cut_down_for_people(ScopeTags& scope) {
  constexpr std::size_t most_rows_of_a_key = 24;
  std::map<std::string, std::vector<TagGroup*>> of_key;
  for (TagGroup& group : scope.groups) of_key[group.key].push_back(&group);
  std::vector<TagGroup> kept;
  for (auto& [key, groups] : of_key) {
    std::ranges::stable_sort(groups, std::greater(), [&](const TagGroup* group) {
      return std::tuple(group->is_suspect, !group->condition,
                        scope.share_of(*group) + scope.tail_share_of(*group).value_or(0));
    });
    groups.resize(std::min(groups.size(), most_rows_of_a_key));
    std::ranges::sort(groups);
    for (TagGroup* group : groups) {
      group->key = shortened(group->key);
      group->label = shortened(group->label);
      kept.push_back(std::move(*group));
    }
  }
  const std::int64_t dropped = std::ssize(scope.groups) - std::ssize(kept);
  scope.groups = std::move(kept);
  return dropped;
}

}  // namespace

Table tags_table(const Session& session, const TagAnalysis& analysis) {
  Table table({{"name", Style::text, "Name"},
               {"tag", Style::text, "Tag"},
               {"value", Style::text, "Value"},
               {"count", Style::amount, "Calls"},
               {"p50_ns", Style::duration, "p50"},
               {"p99_ns", Style::duration, "p99"},
               {"max_ns", Style::duration, "Worst"},
               {"share", Style::share, "Of calls"},
               {"tail_share", Style::share, "Of tail"},
               {"suspect", Style::text, "Suspect", true},
               {"estimated"}});
  for (const auto& [id, scope] : analysis.scopes) {
    for (const TagGroup& group : scope.groups) {
      table.add({session.name(id).text, group.key, group.label, group.seen ? Cell() : Cell(group.calls.count),
                 cell(group.calls.percentile(Percentile::p50)), cell(group.calls.percentile(Percentile::p99)),
                 group.has_max ? cell(group.calls.max()) : Cell(), scope.share_of(group),
                 cell(scope.tail_share_of(group)), group.is_suspect ? Cell("yes") : Cell(),
                 group.seen                   ? Cell("all")
                 : analysis.is_from_subtotals ? Cell("tail")
                                              : Cell()});
    }
  }
  return table;
}

void write_tags(TableJob& job) {
  const std::optional<Name> only = job.named({NameKind::scope});
  const std::optional<NameId> id = only ? std::optional(only->id) : std::nullopt;
  const std::map<NameId, std::vector<std::string>> keys = store::tag_keys(job.session);
  if (id ? !keys.contains(*id) : keys.empty()) {
    job.notices.push_back(fmt::format("{} has no tags; CYCLESCOPE_TAG(\"key\", value) puts one on a call",
                                      only ? "this scope" : "the session"));
  } else {
    job.prepare_to_decode(id, true);
  }
  std::optional<TagEstimate> estimate;
  if (!job.question.exact) estimate = estimate_tags(job.session, job.question.range, id);
  if (estimate) {
    estimate->notices.back() += "; --exact reads every call";
    std::ranges::move(estimate->notices, std::back_inserter(job.notices));
  }
  TagAnalysis analysis =
      estimate ? std::move(estimate->analysis) : analyse_tags(job.session, job.question.range, id);
  std::int64_t left_out = 0;
  std::vector<std::string> too_short;
  for (auto& [scope_id, scope] : analysis.scopes) {
    if (job.question.for_people) left_out += cut_down_for_people(scope);
    if (!scope.groups.empty() && scope.in_tail < least_times_in_tail)
      too_short.push_back(job.session.name(scope_id).text);
  }
  if (left_out > 0)
    job.notices.push_back(fmt::format("this leaves out the rarest {}; --format csv has them all",
                                      format_count_of(left_out, "value")));
  if (!too_short.empty())
    job.notices.push_back(
        fmt::format("no suspect can be named in {}: that takes {} calls above p99, and so at least {} calls",
                    too_short.size() == 1 ? "'" + too_short.front() + "'"
                                          : format_count_of(std::ssize(too_short), "scope"),
                    least_times_in_tail, 100 * least_times_in_tail));
  Table table = tags_table(job.session, analysis);
  job.sink.begin(table.columns);
  for (Row& row : table.rows) job.add(std::move(row));
}

}  // namespace cs::query
