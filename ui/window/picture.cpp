#include "window/picture.hpp"

#include "base/text.hpp"
#include "base/units.hpp"
#include "pages/compare_page.hpp"
#include "pages/dashboard_page.hpp"
#include "widgets/tables_panel.hpp"
#include "window/caption.hpp"

#include <QCoreApplication>

namespace cs::ui {
namespace {

using Part = DashboardPage::Part;

constexpr QSize least_for_a_part(520, 320);
constexpr QSize least_for_a_chart(900, 400);
constexpr QSize least_for_a_page(1200, 680);

std::optional<Part> part_named(const std::string& name) {
  if (name == "dashboard") return std::nullopt;
  if (name == "timeline") return Part::timeline;
  if (name == "costs") return Part::tables;
  if (name == "histogram") return Part::distribution;
  if (name == "flame") return Part::flame;
  throw Error("there is no view named '{}'; the views are dashboard, timeline, costs, histogram and flame",
              name);
}

query::Subject subject_named(const query::Outline& outline, const std::string& name) {
  using Kind = query::Subject::Kind;
  for (const Kind kind :
       {Kind::scope, Kind::event_type, Kind::turn, Kind::pool, Kind::stall, Kind::counter}) {
    if (const std::optional<query::Subject> subject = outline.find(kind, to_valid_utf8(name)))
      return *subject;
  }
  std::vector<std::string> others;
  for (const Name& other : outline.definitions->names) others.push_back(other.text);
  for (const Counter& other : outline.counters) others.push_back(other.name);
  throw Error("the session has no scope, turn, event type or counter named '{}'.{}", name,
              suggest(name, others));
}

int row_named(const TableModel& rows, const std::string& name) {
  if (const std::optional<int> row = rows.row_with_key(to_valid_utf8(name))) return *row;
  std::vector<std::string> others;
  others.reserve(rows.table().rows.size());
  for (int row = 0; row < rows.rowCount(); ++row) others.push_back(rows.key_at(row));
  throw Error("neither session has a scope or pool named '{}'.{}", name, suggest(name, others));
}

TimeRange range_within(TimeRange whole, TimeRange range) {
  if (range.within(whole).empty())
    throw Error("the range starts after the session, which is {} long",
                format_duration(static_cast<double>(whole.length())));
  return range.within(whole);
}

// `source` is an OpenSession or a ComparisonView.
template <typename Source>
void wait_for_answers(const Source& source) {
  QString failure;
  const QObject listener;
  QObject::connect(&source, &Source::failed, &listener,
                   [&failure](const QString& message) { failure = message; });
  // Answers change the layout, and the layout asks new questions.
  for (int round = 0; round < 3; ++round) {
    QCoreApplication::processEvents();
    while (source.busy() && failure.isEmpty()) QCoreApplication::processEvents(QEventLoop::WaitForMoreEvents);
  }
  if (!failure.isEmpty()) throw Error(failure.toStdString());
  QCoreApplication::processEvents();
}

// A picture that is too small for the layout is a larger one, scaled down.
void show_unseen(QWidget& frame, QSize size, QSize least) {
  frame.setAttribute(Qt::WA_DontShowOnScreen);
  frame.setFixedSize(
      size * std::max({1.0, 1.0 * least.width() / size.width(), 1.0 * least.height() / size.height()}));
  frame.show();
}

QPixmap picture_in_size(QWidget& frame, QSize size) {
  return frame.grab().scaled(size, Qt::IgnoreAspectRatio, Qt::SmoothTransformation);
}

}  // namespace

QPixmap picture_of_session(const std::filesystem::path& path, const PictureRequest& request) {
  const std::optional<Part> part = part_named(request.view);
  QWidget frame;
  QBoxLayout* layout = column_in(&frame);
  auto* page = new DashboardPage(path, nullptr, &frame);
  layout->addWidget(page, 1);

  OpenSession& session = page->session();
  session.outline_feed.freeze();
  if (request.range != TimeRange()) session.window.show(range_within(session.window.whole(), request.range));
  page->hide_links();
  if (part) page->show_only(*part);
  if (request.name) session.subjects.choose(subject_named(session.outline(), *request.name));
  if (const std::optional<query::Subject>& subject = session.subjects.subject())
    page->tables().show_tab(table_of(subject->kind));
  show_unseen(frame, request.size, part ? least_for_a_part : least_for_a_page);
  if (request.call) session.go_to(*request.call);
  wait_for_answers(session);
  layout->insertWidget(0, make_caption(caption_of(session, part)));
  wait_for_answers(session);
  // The caption has taken room from the lanes, which may have hidden the call's.
  if (request.call) session.go_to(*request.call);
  wait_for_answers(session);
  return picture_in_size(frame, request.size);
}

QPixmap picture_of_comparison(const ComparedSide& before, const std::filesystem::path& after,
                              const PictureRequest& request) {
  const std::optional<Part> part = part_named(request.view);
  if (part == Part::timeline)
    throw Error("a comparison has no timeline; its views are dashboard, costs, histogram and flame");
  const ComparisonView::Sides sides{before, ComparedSide{after, request.range}};
  for (const ComparedSide& side : sides)
    range_within(store::Session(side.path).progress().range(), side.range);

  // The page does the work unseen, and lends the picture its parts, without its controls.
  ComparePage page;
  QWidget frame;
  QBoxLayout* layout = column_in(&frame);
  QBoxLayout* parts = column_in(nullptr, {10, 10, 10, 10}, 8);
  layout->addLayout(parts, 1);
  if (!part || part == Part::tables) parts->addWidget(page.scopes().parentWidget(), 1);
  if (!part || part == Part::distribution) parts->addWidget(&page.chart(), 1);
  if (part == Part::flame) {
    parts->addWidget(&page.flame());
    page.flame().hide_controls();
    page.flame().show();
  }
  show_unseen(frame, request.size, part ? least_for_a_chart : least_for_a_page);
  page.compare(sides);
  wait_for_answers(page.view());
  if (request.name) page.scopes().selectRow(row_named(page.scopes().rows(), *request.name));
  layout->insertWidget(0, make_caption(caption_of(page)));
  wait_for_answers(page.view());
  return picture_in_size(frame, request.size);
}

}  // namespace cs::ui
