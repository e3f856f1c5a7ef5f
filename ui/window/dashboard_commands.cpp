#include "window/dashboard_commands.hpp"

#include "core/text.hpp"
#include "dialogs/add_dialog.hpp"
#include "dialogs/small_dialogs.hpp"
#include "plots/timeline_plot.hpp"
#include "store/edits.hpp"
#include "widgets/budget_bar.hpp"
#include "widgets/distribution_panel.hpp"
#include "widgets/flame_panel.hpp"
#include "widgets/function_menu.hpp"
#include "widgets/sidebar.hpp"
#include "widgets/tables_panel.hpp"
#include "window/caption.hpp"
#include "window/range_words.hpp"

namespace cs::ui {
namespace {

using Part = DashboardPage::Part;

template <typename Act>
void on(const QAction* action, DashboardPage& page, Act act) {
  QObject::connect(action, &QAction::triggered, &page, act);
}

void connect_navigation(DashboardPage& page, const Actions& actions) {
  OpenSession& session = page.session();
  TimeWindow& window = session.window;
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
    page.session().spotlight.clear();
    page.setFocus();
  });
  on(actions.reset_statistics, page, [&window] { window.reset_statistics(); });
  on(actions.next_worst, page, [&page] { page.distribution().worst_list().go_by(1); });
  on(actions.previous_worst, page, [&page] { page.distribution().worst_list().go_by(-1); });
  on(actions.next_table, page, [&page] { page.tables().cycle_tabs(1); });
  on(actions.previous_table, page, [&page] { page.tables().cycle_tabs(-1); });
}

void connect_views(DashboardPage& page, const Actions& actions) {
  on(actions.heat_map, page, [&page](bool heat) { page.session().lanes.show_heat_map(heat); });
  on(actions.percentiles, page, [&page] { page.distribution().toggle_percentiles(); });
  on(actions.clock_cycles, page, [&page] { page.distribution().toggle_clock_cycles(); });
  on(actions.call_tree, page, [&page] { page.tables().toggle_grouping(); });
  on(actions.tags, page, [&page] { page.tables().show_tags(); });
  on(actions.split_by_tag, page, [&page] { page.distribution().split_by_next_key(); });
  on(actions.clear_tag_filter, page, [&page] { page.session().tags.clear_filter(); });
  on(actions.filter_threads, page, [&page] { page.tables().choose_threads(); });
}

// An empty counter if the subject is not one.
Counter chosen_counter(const OpenSession& session) {
  const std::optional<CounterId> id = session.subjects.counter();
  return id ? session.outline().counter(*id) : Counter();
}

// The bookmark under the pointer, or else the one that is selected in the table of bookmarks.
std::optional<Nanos> chosen_bookmark(DashboardPage& page) {
  const std::optional<Nanos> pointed_ns = page.lanes().time_at_pointer();
  for (const Bookmark& bookmark : page.session().outline().bookmarks) {
    if (pointed_ns && std::abs(page.lanes().x_of(bookmark.time_ns) - page.lanes().x_of(*pointed_ns)) < 8)
      return bookmark.time_ns;
  }
  return pointed_ns ? std::nullopt : page.tables().chosen_bookmark();
}

Nanos moment_to_bookmark(DashboardPage& page) {
  const OpenSession& session = page.session();
  const TimeRange visible = session.window.visible();
  const Nanos end_ns = session.outline().digest.progress.end_ns;
  const Nanos otherwise_ns = session.spotlight.moment() && visible.contains(session.spotlight.moment()->from)
                                 ? session.spotlight.moment()->from
                             : session.window.following() ? end_ns
                                                          : visible.from + visible.length() / 2;
  return chosen_bookmark(page).value_or(
      std::clamp<Nanos>(page.lanes().time_at_pointer().value_or(otherwise_ns), 0, end_ns));
}

void connect_changes(DashboardPage& page, const CommandContext& context) {
  const Actions& actions = context.actions;
  OpenSession& session = page.session();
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
  change(actions.add_counter, [&page, recording] {
    ask_what_to_add(&page, page.session().outline_feed, page.session().formula_preview, recording(),
                    Addition::counter);
  });
  change(actions.add_formula, [&page, recording] {
    ask_what_to_add(&page, page.session().outline_feed, page.session().formula_preview, recording(),
                    Addition::formula);
  });
  change(actions.edit_formula, [&page, &session, recording] {
    ask_what_to_add(&page, session.outline_feed, session.formula_preview, recording(), Addition::formula,
                    {chosen_counter(session).name, chosen_counter(session).note});
  });
  change(actions.remove_counter, [&session, recording] {
    const Counter counter = chosen_counter(session);
    if (counter.kind == CounterKind::formula) {
      store::remove_formula(session.path(), counter.name);
    } else if (recording() != nullptr) {
      recording()->remove_counter(counter.name);
    }
    session.lanes.show_counter(counter.id, false);
    session.outline_feed.reload();
  });
  on(actions.by_instance, page,
     [&session](bool split) { session.lanes.show_instances(chosen_counter(session).id, split); });
  change(actions.budgets, [&page] { edit_budgets(&page, page.session().outline_feed); });
  QObject::connect(&page.budgets(), &BudgetBar::edit_wanted, actions.budgets, &QAction::trigger);
  change(actions.bookmark,
         [&page] { edit_bookmark(&page, page.session().outline_feed, moment_to_bookmark(page)); });
  change(actions.remove_bookmark, [&page] {
    const std::optional<Nanos> time_ns = chosen_bookmark(page);
    if (!time_ns) throw Error("point at the bookmark to remove, or choose it in the Bookmarks tab");
    store::remove_bookmark(page.session().path(), *time_ns);
    page.session().outline_feed.reload();
  });
  QObject::connect(&page.sidebar(), &Sidebar::add_wanted, &page, [&actions] {
    (actions.add_counter->isEnabled() ? actions.add_counter : actions.add_formula)->trigger();
  });
  QObject::connect(&page.sidebar(), &Sidebar::diagnosis_wanted, actions.diagnosis, &QAction::trigger);
}

void connect_exports(DashboardPage& page, const Actions& actions, Exporter& exporter) {
  OpenSession& session = page.session();
  const auto stem = [&session](const std::string& what) {
    return from_path(session.path().stem()) + "-" + shown(what);
  };
  const auto named = [&page, &actions, stem](const QAction* action, const std::string& what) {
    return ExportName{stem(what), range_taken_by(action, actions, page)};
  };
  on(actions.export_table, page, [&page, &session, &actions, &exporter, named] {
    const TablesPanel& tables = page.tables();
    const std::string name = name_of(tables.current_id());
    if (!page.isVisible()) return;
    const ExportName file = named(actions.export_table, name);
    if (!is_listing(tables.current_id())) return exporter.save_table(file, tables.current_table());
    query::Question question{session.window.figures()};
    if (const std::optional<query::Subject> scope = session.subjects.scope();
        scope && tables.current_id() == TableId::calls)
      question.name = scope->name;
    if (is_filtered_by_tag(tables.current_id())) question.tags = session.tags.filter();
    exporter.save_listing(file, session.path(), name, question, tables.filter().toStdString());
  });
  on(actions.export_worst, page, [&session, &actions, &exporter, named] {
    exporter.save_table(named(actions.export_worst, "worst"),
                        session.distribution_feed.distribution().worst_rows);
  });
  on(actions.export_histogram, page, [&session, &actions, &exporter, named] {
    exporter.save_table(named(actions.export_histogram, "histogram"),
                        query::histogram_table(session.distribution_feed.distribution()));
  });
  on(actions.export_excerpt, page, [&session, &actions, &exporter, named] {
    exporter.save_excerpt(named(actions.export_excerpt, "excerpt"), session.path(), session.window.meant());
  });
  on(actions.export_trace, page, [&session, &actions, &exporter, named] {
    exporter.save_trace(named(actions.export_trace, "trace"), session.path(), session.window.meant());
  });
  on(actions.export_folded, page, [&session, &actions, &exporter, named] {
    exporter.save_folded(named(actions.export_folded, "stacks"), session.path(),
                         session.profile.question(session.profile.extent()));
  });
  on(actions.copy_table, page, [&page, &exporter] {
    if (page.isVisible())
      exporter.copy_table(page.distribution().worst_list().hasFocus()
                              ? page.session().distribution_feed.distribution().worst_rows
                              : page.tables().current_table());
  });

  const auto offer_picture = [&](const QAction* save, const QAction* copy, const char* what, Part part) {
    on(save, page, [&page, &exporter, stem, what, part] {
      exporter.save_picture({stem(what)}, captioned_picture(page, part));
    });
    on(copy, page, [&page, &exporter, part] { exporter.copy_picture(captioned_picture(page, part)); });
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
              actions.flame_graph,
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
    case Part::flame: break;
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
  QObject::connect(&page.flame(), &FlameView::menu_opening, &page,
                   [&page, &actions] { say_ranges(actions, &page); });
  QObject::connect(&page, &DashboardPage::menu_wanted, &page, [&page, &actions](Part part, QPoint position) {
    QMenu menu(&page);
    if (const std::optional<Frame> frame =
            part == Part::tables ? page.tables().chosen_function() : std::nullopt) {
      add_function_actions(menu, *frame);
      menu.addSeparator();
    }
    say_ranges(actions, &page);
    menu.addActions(context_actions(actions, part));
    menu.exec(position);
  });
}

std::map<QAction*, bool> usable_commands(DashboardPage& page, const Actions& actions, bool is_recording) {
  const OpenSession& session = page.session();
  const TimeWindow& window = session.window;
  const Counter counter = chosen_counter(session);
  const std::optional<query::Subject>& subject = session.subjects.subject();
  const bool is_formula = counter.kind == CounterKind::formula;
  actions.follow->setChecked(window.following());
  actions.heat_map->setChecked(session.lanes.shows_heat_map());
  actions.by_instance->setChecked(!counter.name.empty() && session.lanes.by_instance().contains(counter.id));
  return {{actions.follow, window.live()},
          {actions.reset_statistics, window.live()},
          {actions.back, window.can_go_back()},
          {actions.forward, window.can_go_forward()},
          {actions.zoom_to_selection, window.selection().has_value()},
          {actions.remove_bookmark, !session.outline().bookmarks.empty()},
          {actions.tags, session.outline().digest.axis.is_time()},
          {actions.split_by_tag, subject && !session.outline().tag_keys_of(*subject).empty()},
          {actions.clear_tag_filter, !session.tags.filter().empty()},
          {actions.export_folded, session.outline().sampling != query::Sampling::none},
          {actions.add_counter, is_recording},
          {actions.edit_formula, is_formula},
          {actions.remove_counter,
           is_formula || (is_recording && !counter.name.empty() && counter.origin != CounterOrigin::value)},
          {actions.by_instance,
           !counter.name.empty() && session.outline().definitions->with_instances.contains(counter.id)}};
}

}  // namespace cs::ui
