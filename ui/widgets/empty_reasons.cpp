#include "widgets/empty_reasons.hpp"

#include "core/text.hpp"

namespace cs::ui {
namespace {

constexpr const char* how_to_add_a_scope = R"(#include <cyclescope/cyclescope.hpp>
CYCLESCOPE("decode");  // times the enclosing block
target_link_libraries(app PRIVATE cyclescope::probe))";

}  // namespace

EmptyState::Text why_empty(const SessionView& view, const std::string& table, bool filtered,
                           const query::Notices& notices) {
  const Outline& outline = view.outline();
  const query::Digest& digest = outline.digest;
  const QString yet = view.window().live() ? " yet" : "";
  if ((table == "scopes" || table == "tree" || table == "calls") && !outline.has(NameKind::scope)) {
    if (!digest.stopped && digest.exit_status.value_or(0) != 0 && digest.progress.end_ns < second) {
      return {"The command " + shown(digest.state()) + " at once",
              "If it was started here, the Output tab has what it printed."};
    }
    return {"No scopes in this program" + yet,
            QString("Its counters%1 are recorded all the same. To time every call of a piece of code, add "
                    "these three lines:")
                .arg(outline.has(NameKind::stall) ? " and stalls" : ""),
            how_to_add_a_scope};
  }
  if (table.starts_with("event") && !outline.has(NameKind::event_type)) {
    return {"No events in this program" + yet,
            "An event marks a moment on the timeline, with a type and a text:",
            R"(CYCLESCOPE_EVENT("queue", "pushed %d", id);)"};
  }
  if (table == "stalls" && !outline.has(NameKind::stall)) {
    return {"No stalls" + yet, notices.empty()
                                   ? "A stall is a stretch in which a thread was blocked or preempted."
                                   : sentence(notices.back()) + " Help ▸ What works here says more."};
  }
  if (filtered) return {"Nothing matches the filter"};
  if (table == "calls" &&
      view.timed_subject().value_or(Subject{Subject::Kind::stall}).kind != Subject::Kind::scope)
    return {"Choose a scope to list its calls"};
  return {"Nothing in this range", "Zoom out, or press Home to see the whole session."};
}

}  // namespace cs::ui
