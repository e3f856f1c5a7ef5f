#include "window/dashboard_commands.hpp"

#include "core/text.hpp"
#include "dialogs/add_dialog.hpp"
#include "dialogs/small_dialogs.hpp"
#include "plots/timeline_plot.hpp"
#include "store/edits.hpp"
#include "widgets/distribution_panel.hpp"
#include "widgets/sidebar.hpp"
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

void connect_views(DashboardPage& page, const Actions& actions) {
  on(actions.heat_map, page, [&page](bool heat) { page.view().show_heat_map(heat); });
  on(actions.percentiles, page, [&page] { page.distribution().toggle_percentiles(); });
  on(actions.clock_cycles, page, [&page] { page.distribution().toggle_clock_cycles(); });
  on(actions.call_tree, page, [&page] { page.tables().toggle_tree(); });
  on(actions.filter_threads, page, [&page] { page.tables().choose_threads(); });
}

// An empty one if something else is chosen.
const Counter& chosen_counter(const SessionView& view) {
  const std::optional<Subject>& subject = view.subject();
  return view.outline().counter(
      CounterId{subject && subject->kind == Subject::Kind::counter ? subject->id : UINT32_MAX});
}

// The one under the pointer, or else the one that is chosen in their table.
std::optional<Nanos> chosen_bookmark(DashboardPage& page) {
  const std::optional<Nanos> pointed_ns = page.lanes().time_at_pointer();
  for (const Bookmark& bookmark : page.view().outline().bookmarks) {
    if (pointed_ns && std::abs(page.lanes().x_of(bookmark.time_ns) - page.lanes().x_of(*pointed_ns)) < 8)
      return bookmark.time_ns;
  }
  return pointed_ns ? std::nullopt : page.tables().chosen_bookmark();
}

Nanos moment_to_bookmark(DashboardPage& page) {
  const SessionView& view = page.view();
  const TimeRange visible = view.window().visible();
  const Nanos end_ns = view.outline().digest.progress.end_ns;
  const Nanos otherwise_ns = view.moment() && visible.contains(view.moment()->from) ? view.moment()->from
                             : view.window().following()                            ? end_ns
                                                         : visible.from + visible.length() / 2;
  return chosen_bookmark(page).value_or(
      std::clamp<Nanos>(page.lanes().time_at_pointer().value_or(otherwise_ns), 0, end_ns));
}

void connect_changes(DashboardPage& page, const CommandContext& context) {
  const Actions& actions = context.actions;
  SessionView& view = page.view();
  const auto change = [&](const QAction* action, auto act) {
    on(action, page, [act, show_problem = context.show_problem] {
      try {
        act();
      } catch (const Error& error) {
        show_problem(sentence(error.what()));
      }
    });
  };
  const auto recording = context.recording;
  change(actions.add_counter,
         [&page, recording] { ask_what_to_add(&page, page.view(), recording(), Addition::counter); });
  change(actions.add_formula,
         [&page, recording] { ask_what_to_add(&page, page.view(), recording(), Addition::formula); });
  change(actions.edit_formula, [&page, &view, recording] {
    ask_what_to_add(&page, view, recording(), Addition::formula,
                    {chosen_counter(view).name, chosen_counter(view).note});
  });
  change(actions.remove_counter, [&view, recording] {
    const Counter counter = chosen_counter(view);
    if (counter.kind == CounterKind::formula) {
      store::remove_formula(view.path(), counter.name);
    } else if (recording() != nullptr) {
      recording()->remove_counter(counter.name);
    }
    view.show_lane(counter.id, false);
    view.reload();
  });
  on(actions.by_instance, page, [&view](bool split) { view.show_instances(chosen_counter(view).id, split); });
  change(actions.budgets, [&page] { edit_budgets(&page, page.view()); });
  change(actions.bookmark, [&page] { edit_bookmark(&page, page.view(), moment_to_bookmark(page)); });
  change(actions.remove_bookmark, [&page] {
    const std::optional<Nanos> time_ns = chosen_bookmark(page);
    if (!time_ns) throw Error("point at the bookmark to remove, or choose it in the Bookmarks tab");
    store::remove_bookmark(page.view().path(), *time_ns);
    page.view().reload();
  });
  QObject::connect(&page.sidebar(), &Sidebar::add_wanted, &page, [&actions] {
    (actions.add_counter->isEnabled() ? actions.add_counter : actions.add_formula)->trigger();
  });
  QObject::connect(&page.sidebar(), &Sidebar::diagnosis_wanted, actions.diagnosis, &QAction::trigger);
}

void connect_exports(DashboardPage& page, const Actions& actions, Exporter& exporter) {
  SessionView& view = page.view();
  const auto stem = [&view](const std::string& what) {
    return from_path(view.path().stem()) + "-" + shown(what);
  };
  on(actions.export_table, page, [&page, &view, &exporter, stem] {
    const TablesPanel& tables = page.tables();
    const std::string& name = tables.current_name();
    if (!page.isVisible()) return;
    if (name != "events" && name != "calls") return exporter.save_table(stem(name), tables.current_table());
    query::Question question{view.window().figures()};
    if (name == "calls" && view.timed_subject()) question.name = view.timed_subject()->name;
    exporter.save_listing(stem(name), view.path(), name, question, tables.filter().toStdString());
  });
  on(actions.export_worst, page,
     [&view, &exporter, stem] { exporter.save_table(stem("worst"), view.distribution().worst_rows); });
  on(actions.export_histogram, page, [&view, &exporter, stem] {
    exporter.save_table(stem("histogram"), histogram_table(view.distribution()));
  });
  on(actions.export_excerpt, page, [&view, &exporter, stem] {
    exporter.save_excerpt(stem("excerpt"), view.path(), view.window().figures());
  });
  on(actions.export_trace, page,
     [&view, &exporter, stem] { exporter.save_trace(stem("trace"), view.path(), view.window().figures()); });
  on(actions.copy_table, page, [&page, &exporter] {
    if (page.isVisible())
      exporter.copy_table(page.distribution().worst_list().hasFocus() ? page.view().distribution().worst_rows
                                                                      : page.tables().current_table());
  });

  const auto offer_picture = [&](const QAction* save, const QAction* copy, const char* what, Part part) {
    on(save, page,
       [&page, &exporter, stem, what, part] { exporter.save_picture(stem(what), page.picture_of(part)); });
    on(copy, page, [&page, &exporter, part] { exporter.copy_picture(page.picture_of(part)); });
  };
  offer_picture(actions.export_timeline_picture, actions.copy_timeline_picture, "timeline", Part::timeline);
  offer_picture(actions.export_histogram_picture, actions.copy_histogram_picture, "histogram",
                Part::distribution);
}

QList<QAction*> context_actions(const Actions& actions, Part part) {
  switch (part) {
    case Part::timeline:
      return {actions.back,
              actions.show_all,
              actions.zoom_to_selection,
              actions.clear_selection,
              actions.heat_map,
              actions.bookmark,
              actions.set_baseline,
              actions.copy_timeline_picture,
              actions.export_timeline_picture,
              actions.export_excerpt};
    case Part::tables:
      return {actions.call_tree, actions.filter_threads, actions.copy_table, actions.export_table};
    case Part::distribution:
      return {actions.percentiles,
              actions.budgets,
              actions.copy_histogram_picture,
              actions.export_histogram_picture,
              actions.export_histogram,
              actions.export_worst};
    case Part::counters: return actions.counters_menu->actions();
  }
  return {};
}

}  // namespace

void connect_commands(DashboardPage& page, const CommandContext& context) {
  const Actions& actions = context.actions;
  connect_navigation(page, actions);
  connect_views(page, actions);
  connect_changes(page, context);
  connect_exports(page, actions, context.exporter);
  QObject::connect(&page, &DashboardPage::menu_wanted, &page, [&page, &actions](Part part, QPoint position) {
    QMenu::exec(context_actions(actions, part), position, nullptr, &page);
  });
}

std::map<QAction*, bool> usable_commands(DashboardPage& page, const Actions& actions, bool is_recording) {
  const SessionView& view = page.view();
  const TimeWindow& window = view.window();
  const Counter& counter = chosen_counter(view);
  const bool is_formula = counter.kind == CounterKind::formula;
  actions.follow->setChecked(window.following());
  actions.heat_map->setChecked(view.shows_heat_map());
  actions.by_instance->setChecked(!counter.name.empty() && view.lanes_by_instance().contains(counter.id));
  return {{actions.follow, window.live()},
          {actions.reset_statistics, window.live()},
          {actions.back, window.can_go_back()},
          {actions.forward, window.can_go_forward()},
          {actions.zoom_to_selection, window.selection().has_value()},
          {actions.remove_bookmark, !view.outline().bookmarks.empty()},
          {actions.add_counter, is_recording},
          {actions.edit_formula, is_formula},
          {actions.remove_counter,
           is_formula || (is_recording && !counter.name.empty() && counter.origin != CounterOrigin::value)},
          {actions.by_instance,
           !counter.name.empty() && view.outline().definitions->with_instances.contains(counter.id)}};
}

}  // namespace cs::ui
