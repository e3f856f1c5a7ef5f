#include "widgets/empty_reasons.hpp"

#include "core/text.hpp"

namespace cs::ui {
namespace {

constexpr const char* how_to_add_a_scope = R"(#include <cyclescope/cyclescope.hpp>
CYCLESCOPE("decode");  // times the enclosing block
target_link_libraries(app PRIVATE cyclescope::probe))";

EmptyState::Text why_no_tags(const EmptyTable& empty, const query::Outline& outline) {
  constexpr const char* how_to_add_a_tag = R"(CYCLESCOPE("infer");
CYCLESCOPE_TAG("batch", n);  // a number or text)";
  const QString yet = empty.live ? " yet" : "";
  const QString purpose =
      "A tag puts an input on each call, and this table shows how latency differs by its value:";
  if (outline.tag_keys.empty()) return {"No tags in this program" + yet, purpose, how_to_add_a_tag};
  const QString other = shown(outline.name(outline.tag_keys.begin()->first).text);
  return {empty.scope ? "No tags on " + shown(empty.scope->name) + yet : "Choose a scope to see its tags",
          "The calls of " + other + " have some. " + purpose, how_to_add_a_tag};
}

EmptyState::Text why_no_turns(const EmptyTable& empty) {
  const QString what = "A turn is a thread's work between two waits for more. ";
  if (!empty.notices.empty()) return {"No turns", what + sentence(empty.notices.back())};
  if (empty.live) return {"No turns yet", what + "The first shows once a thread has finished one."};
  return {"No turns", what + "Either no thread took one, or an earlier release recorded this session."};
}

QString what_else_is_recorded(const query::Outline& outline) {
  if (outline.has(NameKind::turn)) return "The Turns tab has each thread's work all the same.";
  if (outline.sampling != query::Sampling::none) return "The Waits tab shows where its threads were blocked.";
  return QString("Its counters%1 are recorded all the same.")
      .arg(outline.has(NameKind::stall) ? " and stalls" : "");
}

}  // namespace

bool failed_at_once(const query::Digest& digest) {
  return !digest.stopped && digest.exit_status.value_or(0) != 0 && digest.progress.end_ns < second;
}

EmptyState::Text why_no_stacks(const QString& what, const ProfileChoice& choice, bool live,
                               const query::Notices& notices, const query::Outline& outline) {
  QStringList why;
  for (const std::string& notice : notices) why.append(sentence(notice));
  if (outline.sampling == query::Sampling::none) {
    why.append("To see where a program's late calls spend their time, record it:");
    return {"No " + what + " in this session", why.join(' '), "cyclescope record -- COMMAND"};
  }
  why.prepend(choice.extent() != Extent::range ? "Choose a longer time, such as the range."
              : choice.with_idle()             ? "Zoom out, or press Home to see the whole session."
                                               : "Zoom out, or turn on the idle waits.");
  const bool could_sample_more = outline.sampling == query::Sampling::late && what == "stacks";
  const QString where = choice.extent() == Extent::range ? "this range" : choice.describe(choice.extent());
  return {"No " + what + " in " + where + (live ? " yet" : ""), why.join(' '),
          could_sample_more ? "cyclescope record -F 997 -- COMMAND" : ""};
}

EmptyState::Text why_empty(const EmptyTable& empty, const query::Outline& outline) {
  const TableId table = empty.table;
  const query::Digest& digest = outline.digest;
  const QString yet = empty.live ? " yet" : "";
  if ((table == TableId::scopes || table == TableId::tree || table == TableId::calls) &&
      !outline.has(NameKind::scope)) {
    if (failed_at_once(digest)) {
      return {"The command " + shown(digest.state()) + " at once",
              "If it was started here, the Output tab has what it printed."};
    }
    return {"No scopes in this program" + yet,
            what_else_is_recorded(outline) + " To time every call of a piece of code, add these three lines:",
            how_to_add_a_scope};
  }
  if ((table == TableId::events || table == TableId::event_types) && !outline.has(NameKind::event_type)) {
    return {"No events in this program" + yet,
            "An event is a moment on the timeline, with a type and a text:",
            R"(CYCLESCOPE_EVENT("queue", "pushed %d", id);)"};
  }
  if ((table == TableId::turns || table == TableId::pools) && !outline.has(NameKind::turn))
    return why_no_turns(empty);
  if (table == TableId::stalls && !outline.has(NameKind::stall)) {
    return {"No stalls" + yet, empty.notices.empty()
                                   ? "A stall is a time in which a thread was blocked or preempted."
                                   : sentence(empty.notices.back()) + " Help ▸ What works here says more."};
  }
  if (table == TableId::tags && (!empty.scope || outline.tag_keys_of(*empty.scope).empty()))
    return why_no_tags(empty, outline);
  if (empty.filtered) return {"Nothing matches the filter"};
  if (table == TableId::places)
    return {"Nothing above p99" + yet,
            "This tab shows where the slowest hundredth of a scope's calls lost their time. "
            "Choose a scope or a range with more calls."};
  if (table == TableId::calls && !empty.scope) return {"Choose a scope to list its calls"};
  return {"Nothing in this range", "Zoom out, or press Home to see the whole session."};
}

}  // namespace cs::ui
