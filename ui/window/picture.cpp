#include "window/picture.hpp"

#include "base/text.hpp"
#include "pages/dashboard_page.hpp"
#include "widgets/tables_panel.hpp"
#include "window/top_bar.hpp"

#include <QCoreApplication>

namespace cs::ui {
namespace {

using Part = DashboardPage::Part;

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

void wait_for_answers(OpenSession& session) {
  QString failure;
  const QObject listener;
  QObject::connect(&session, &OpenSession::failed, &listener,
                   [&failure](const QString& message) { failure = message; });
  // Answers change the layout, and the layout asks new questions.
  for (int round = 0; round < 3; ++round) {
    QCoreApplication::processEvents();
    while (session.busy() && failure.isEmpty())
      QCoreApplication::processEvents(QEventLoop::WaitForMoreEvents);
  }
  if (!failure.isEmpty()) throw Error(failure.toStdString());
  QCoreApplication::processEvents();
}

}  // namespace

QPixmap picture_of_session(const std::filesystem::path& path, const PictureRequest& request) {
  const std::optional<Part> part = part_named(request.view);
  QMenuBar menus;
  const Actions actions(menus);
  QWidget frame;
  QBoxLayout* layout = column_in(&frame);
  auto* page = new DashboardPage(path, nullptr);
  auto* top_bar = new TopBar(actions);
  layout->addWidget(top_bar);
  layout->addWidget(page, 1);

  OpenSession& session = page->session();
  session.outline_feed.freeze();
  top_bar->hide_buttons();
  page->hide_links();
  top_bar->show_session(&session.outline().digest);
  if (part) page->show_only(*part);
  if (request.name) session.subjects.choose(subject_named(session.outline(), *request.name));
  if (const std::optional<query::Subject>& subject = session.subjects.subject())
    page->tables().show_tab(table_of(subject->kind));
  frame.setAttribute(Qt::WA_DontShowOnScreen);
  // A picture that is too small for the layout is a larger one, scaled down.
  const QSize least = part ? QSize(520, 320) : QSize(1200, 680);
  const double scale = std::max(
      {1.0, 1.0 * least.width() / request.size.width(), 1.0 * least.height() / request.size.height()});
  frame.setFixedSize(request.size * scale);
  frame.show();
  if (request.call) session.go_to(*request.call);
  wait_for_answers(session);
  return frame.grab().scaled(request.size, Qt::IgnoreAspectRatio, Qt::SmoothTransformation);
}

}  // namespace cs::ui
