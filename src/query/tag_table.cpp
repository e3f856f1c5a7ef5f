#include "query/tag_table.hpp"

#include "query/table_writers.hpp"

namespace cs::query {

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
               {"suspect", Style::text, "Suspect", true}});
  for (const auto& [id, scope] : analysis.scopes) {
    for (const TagGroup& group : scope.groups) {
      table.add({session.name(id).text, group.key, group.label(), group.calls.count,
                 cell(group.calls.percentile(Percentile::p50)), cell(group.calls.percentile(Percentile::p99)),
                 cell(group.calls.max()), scope.share_of(group), cell(scope.tail_share_of(group)),
                 group.is_suspect ? Cell("yes") : Cell()});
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
  Table table = tags_table(job.session, analyse_tags(job.session, job.question.range, id));
  job.sink.begin(table.columns);
  for (Row& row : table.rows) job.add(std::move(row));
}

}  // namespace cs::query
