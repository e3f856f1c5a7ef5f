#include "window/dashboard_commands.hpp"

#include "core/text.hpp"
#include "widgets/distribution_panel.hpp"
#include "widgets/tables_panel.hpp"

namespace cs::ui {
namespace {

using Part = DashboardPage::Part;

template <typename Act>
void on(const QAction* action, DashboardPage& page, Act act) {
  QObject::connect(action, &QAction::triggered, &page, act);
}

void connect_navigation(DashboardPage& page, const Actions& actions) {
  SessionView& view = page.view();
  TimeWindow& window = view.window();
  on(actions.follow, page, [&window](bool follow) { window.follow(follow); });
  on(actions.show_all, page, [&window] { window.show_all(); });
  on(actions.zoom_in, page, [&window] { window.zoom(2.0 / 3); });
  on(actions.zoom_out, page, [&window] { window.zoom(1.5); });
  on(actions.pan_left, page, [&window] { window.pan(-window.visible().length() / 6); });
  on(actions.pan_right, page, [&window] { window.pan(window.visible().length() / 6); });
  on(actions.back, page, [&window] { window.go_back(); });
  on(actions.forward, page, [&window] { window.go_forward(); });
  on(actions.select_visible, page, [&window] { window.select(window.visible()); });
  on(actions.zoom_to_selection, page,
     [&window] { window.show(window.selection().value_or(window.visible())); });
  on(actions.clear_selection, page, [&page] {
    page.view().clear_marks();
    page.setFocus();
  });
  on(actions.reset_statistics, page, [&window] { window.reset_statistics(); });
  on(actions.next_worst, page, [&page] { page.distribution().worst_list().step(1); });
  on(actions.previous_worst, page, [&page] { page.distribution().worst_list().step(-1); });
  on(actions.next_table, page, [&page] { page.tables().step_tab(1); });
  on(actions.previous_table, page, [&page] { page.tables().step_tab(-1); });
}

void connect_exports(DashboardPage& page, const Actions& actions, Exporter& exporter, QWidget& whole) {
  const auto stem = [&page](const std::string& what) {
    return from_path(page.view().path().stem()) + "-" + shown(what);
  };
  on(actions.export_table, page, [&page, &exporter, stem] {
    const TablesPanel& tables = page.tables();
    if (tables.current_name() == "events") {
      exporter.save_events(stem("events"), page.view().path(), page.view().window().figures(),
                           tables.filter().toStdString());
    } else {
      exporter.save_table(stem(tables.current_name().empty() ? "output" : tables.current_name()),
                          tables.current_table());
    }
  });
  on(actions.export_worst, page,
     [&page, &exporter, stem] { exporter.save_table(stem("worst"), page.view().distribution().worst_rows); });
  on(actions.export_histogram, page, [&page, &exporter, stem] {
    exporter.save_table(stem("histogram"), histogram_table(page.view().distribution()));
  });
  on(actions.copy_table, page, [&page, &exporter] {
    exporter.copy_table(page.distribution().worst_list().hasFocus() ? page.view().distribution().worst_rows
                                                                    : page.tables().current_table());
  });

  const auto offer_picture = [&](const QAction* save, const QAction* copy, const char* what,
                                 const std::function<QPixmap()>& take) {
    on(save, page, [&exporter, stem, what, take] { exporter.save_picture(stem(what), take()); });
    on(copy, page, [&exporter, take] { exporter.copy_picture(take()); });
  };
  offer_picture(actions.export_dashboard_picture, actions.copy_dashboard_picture, "dashboard",
                [&whole] { return whole.grab(); });
  offer_picture(actions.export_timeline_picture, actions.copy_timeline_picture, "timeline",
                [&page] { return page.picture_of(Part::timeline); });
  offer_picture(actions.export_histogram_picture, actions.copy_histogram_picture, "histogram",
                [&page] { return page.picture_of(Part::distribution); });
}

QList<QAction*> context_actions(const Actions& actions, Part part) {
  switch (part) {
    case Part::timeline:
      return {actions.back,
              actions.show_all,
              actions.zoom_to_selection,
              actions.clear_selection,
              actions.copy_timeline_picture,
              actions.export_timeline_picture};
    case Part::tables: return {actions.copy_table, actions.export_table};
    case Part::distribution:
      return {actions.copy_histogram_picture, actions.export_histogram_picture, actions.export_histogram,
              actions.export_worst};
  }
  return {};
}

}  // namespace

void connect_commands(DashboardPage& page, const Actions& actions, Exporter& exporter, QWidget& whole) {
  connect_navigation(page, actions);
  connect_exports(page, actions, exporter, whole);
  QObject::connect(&page, &DashboardPage::menu_wanted, &page, [&page, &actions](Part part, QPoint position) {
    QMenu::exec(context_actions(actions, part), position, nullptr, &page);
  });
}

}  // namespace cs::ui
