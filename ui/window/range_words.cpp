#include "window/range_words.hpp"

#include "base/units.hpp"
#include "core/text.hpp"
#include "widgets/tables_panel.hpp"

namespace cs::ui {

QString words_for(const query::Digest& digest, TimeRange range) {
  const TimeRange whole{0, digest.progress.end_ns};
  const TimeRange part = range.within(whole);
  if (!digest.axis.is_time())
    return part == whole ? "all of it"
                         : shown(digest.axis.format(part.from, 1) + " to " + digest.axis.format(part.to, 1));
  const Nanos length_ns = std::max<Nanos>(part.length(), 0);
  const QString length = without_trailing_zeros(format_duration(static_cast<double>(length_ns)));
  const QString start = shown(format_time(part.from, std::max<Nanos>(length_ns / 20, 1)));
  // A live session goes on growing until the export has read it.
  if (digest.progress.state == store::SessionState::recording && range.to >= end_of_time)
    return part.from == 0 ? "all so far" : "from " + start + " on";
  return part == whole ? "all " + length : length + " from " + start;
}

QString range_taken_by(const QAction* action, const Actions& actions, DashboardPage& page) {
  const OpenSession& session = page.session();
  const query::Digest& digest = session.outline().digest;
  if (action == actions.export_excerpt || action == actions.export_trace)
    return words_for(digest, session.window.meant());
  if (action == actions.export_folded && session.profile.extent() == Extent::call)
    return session.profile.title(Extent::call).toLower();
  if (action == actions.export_table && !page.tables().follows_range()) return {};
  return words_for(digest, session.window.figures());
}

void say_ranges(const Actions& actions, DashboardPage* page) {
  for (QAction* action : {actions.export_table, actions.export_worst, actions.export_histogram,
                          actions.export_excerpt, actions.export_trace, actions.export_folded}) {
    if (action->data().isNull()) action->setData(action->text().remove("…"));
    const QString range = page == nullptr ? QString() : range_taken_by(action, actions, *page);
    action->setText(action->data().toString() + (range.isEmpty() ? "" : " (" + range + ")") + "…");
  }
}

}  // namespace cs::ui
