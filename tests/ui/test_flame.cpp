// The flame graph, a frame's source and the editor, on sessions whose every stack is known.
#include "base/text.hpp"
#include "driver.hpp"
#include "pages/compare_page.hpp"
#include "store/schema.hpp"
#include "support/scripted_session.hpp"
#include "widgets/editor.hpp"
#include "widgets/flame_panel.hpp"
#include "widgets/tables_panel.hpp"
#include "window/picture.hpp"

#include <QAbstractItemModelTester>
#include <QDesktopServices>
#include <QScrollBar>
#include <QToolTip>

#include <sys/stat.h>

using namespace cs;
using namespace cs::test;
using namespace cs::ui;

namespace {

using query::FlameTree;
constexpr const char* markup = "parse<b>R&D";
constexpr const char* source_name = "-a b;$(x).c";

// "main;get:12" has 'get' at line 12. A name that starts with '_' is the runtime's, and has no file.
StackRef stack_of(std::string_view text, const std::string& file) {
  Stack stack;
  for (const std::string_view part : split(text, ';')) {
    const std::vector<std::string_view> fields = split(part, ':');
    const auto line = static_cast<std::uint32_t>(fields.size() > 1 ? std::stoul(std::string(fields[1])) : 0);
    stack.frames.push_back(std::make_shared<Frame>(Frame{
        std::string(fields[0]), "/bin/app", line > 0 ? file : "", line, true, false, part.starts_with('_')}));
  }
  return std::make_shared<Stack>(std::move(stack));
}

// In each round, 'work' has 1000 quick calls, one that waits for a lock, and one that parses. Outside it,
// the thread tidies up for 5 ms and is idle for 100 ms.
void add_round(Script& script, const Sandbox& box, Nanos parsing_ns = 10 * millisecond) {
  const std::string file = box.file(source_name).toStdString();
  const auto compute = [&](const std::string& stack, Nanos time_ns) {
    for (; time_ns > 0; time_ns -= millisecond)
      script.builder.add_stack_sample(
          {script.thread, script.now_ns += millisecond, millisecond, stack_of(stack, file)});
  };
  const auto wait = [&](const char* stack, Nanos time_ns, WaitKind kind) {
    Wait made{script.thread,
              {script.now_ns, script.now_ns + time_ns},
              {kind, "", "g_cache"},
              stack_of(stack, file)};
    made.idle = kind == WaitKind::poll;
    script.builder.add_wait(made);
    script.now_ns += time_ns;
  };
  script.builder.set_info(store::info_key::stacks, "late");
  script.builder.set_info(store::info_key::start_time, "2020-01-01T00:00:00Z");
  script.repeat(1000, "work", 40 * microsecond);
  script.call("work", 1, [&] { wait("main:2;serve:5;get:60;_lock", 30 * millisecond, WaitKind::mutex); });
  script.call("work", 1, [&] { compute(std::string("main:2;serve:6;") + markup + ":20", parsing_ns); });
  compute("main:3;tidy:9", 5 * millisecond);
  wait("main:4;_poll", 100 * millisecond, WaitKind::poll);
}

void open_flame(const Driver& user) {
  QByteArray source;
  for (int line = 1; line <= 100; ++line) source += "\tline " + QByteArray::number(line) + "\n";
  user.box.write(source_name, source);
  Script script;
  add_round(script, user.box);
  script.save(user.box.path());
  user.open(user.box.path());
  user.press(Qt::Key_V);
  user.settle();
}

FlamePlot& plot_of(const Driver& user) { return *user.find<FlamePlot>("flame_plot"); }
std::string name_in(const FlamePlot& plot, FlameTree::Index node) {
  return plot.tree()[node].frame->function;
}
Nanos total_ms(const Driver& user) {
  return plot_of(user).tree()[FlameTree::root].time.total_ns() / millisecond;
}

FlameTree::Index node_named(const FlamePlot& plot, const std::string& name) {
  const FlameTree::Matches matches = plot.tree().search('"' + name + '"');
  if (matches.outermost.empty()) fail(QString::fromStdString("the flame graph has no " + name));
  return matches.outermost.front();
}

QPoint middle_of(const FlamePlot& plot, const std::string& name) {
  return plot.area_of(node_named(plot, name)).center().toPoint();
}

void click_frame(const Driver& user, const std::string& name) {
  QTest::mouseClick(plot_of(user).viewport(), Qt::LeftButton, {}, middle_of(plot_of(user), name));
}

void choose(const Driver& user, const char* link) {
  user.click(link);
  user.settle();
}

QColor colour_of(const FlamePlot& plot, const std::string& name) {
  const QRectF area = plot.area_of(node_named(plot, name));
  return plot.viewport()->grab().toImage().pixelColor(area.topRight().toPoint() + QPoint(-3, 2));
}

QString empty_words(const QWidget* within) {
  QStringList words;
  for (const QLabel* label : within->findChild<QWidget*>("empty_state")->findChildren<QLabel*>())
    words.append(label->text());
  return words.join('\n');
}

const SourceModel& source_of(const Driver& user) {
  const auto* model = qobject_cast<SourceModel*>(user.find<QListView>("source_lines")->model());
  if (!QTest::qWaitFor([model] { return !model->busy(); }, patience_ms)) fail("the source was never read");
  return *model;
}

}  // namespace

class TestFlame : public QObject {
  Q_OBJECT
  QList<QUrl> opened_;

 public Q_SLOTS:
  void open_on_desktop(const QUrl& url) { opened_.append(url); }

 private Q_SLOTS:
  void it_opens_on_the_tail_and_follows_the_choice_of_time() {
    const Driver user;
    open_flame(user);
    QVERIFY(user.find<QToolButton>("of_tail")->isChecked());
    QVERIFY(!user.find("of_call")->isEnabled());
    QCOMPARE(total_ms(user), 40);
    choose(user, "of_subject");
    CHECK_CONTAINS(user.text("flame_place"), "40.0 ms (50%) of the 80.0 ms in all calls of work");
    choose(user, "of_range");
    QCOMPARE(total_ms(user), 45);
    choose(user, "idle_waits");
    QCOMPARE(total_ms(user), 145);
    for (const Nanos call_ms : {30, 10}) {
      user.press(Qt::Key_N);
      user.settle();
      QVERIFY(user.find<QToolButton>("of_call")->isChecked());
      QCOMPARE(total_ms(user), call_ms);
    }
    user.press(Qt::Key_Escape);
    user.press(Qt::Key_Home);
    user.settle();
    QCOMPARE(total_ms(user), 145);
  }

  void blocked_and_running_time_differ_in_colour_in_both_themes() {
    const Driver user;
    open_flame(user);
    for (const Theme::Mode mode : {Theme::Mode::light, Theme::Mode::dark}) {
      Theme::instance().apply(mode);
      user.settle();
      const QColor blocked = colour_of(plot_of(user), "get");
      const QColor running = colour_of(plot_of(user), markup);
      QVERIFY(blocked.red() > blocked.blue() + 20);
      QVERIFY(running.blue() > running.red() + 20);
    }
  }

  void a_click_zooms_and_escape_goes_back_before_it_clears_the_range() {
    const Driver user;
    open_flame(user);
    user.session().window.select(user.session().window.whole());
    user.settle();
    FlamePlot& plot = plot_of(user);
    click_frame(user, markup);
    QCOMPARE(plot.area_of(node_named(plot, markup)).width(), plot.viewport()->width() - 1.0);
    QVERIFY(plot.area_of(node_named(plot, "get")).isEmpty());
    CHECK_CONTAINS(user.text("flame_place"), QString("serve  ›  ") + markup + ":  25% of all");
    user.press(Qt::Key_Escape);
    QCOMPARE(plot.zoomed(), FlameTree::root);
    QVERIFY(user.session().window.selection());
    user.press(Qt::Key_Escape);
    QVERIFY(!user.session().window.selection());
  }

  void the_keys_move_zoom_search_and_turn_it_over() {
    const Driver user;
    open_flame(user);
    const FlamePlot& plot = plot_of(user);
    QCOMPARE(name_in(plot, plot.selected()), "get");
    for (const auto& [key, name] :
         {std::pair{Qt::Key_Left, markup}, {Qt::Key_Up, "serve"}, {Qt::Key_Down, "get"}}) {
      user.press(key);
      QCOMPARE(name_in(plot, plot.selected()), name);
    }
    user.press(Qt::Key_Return);
    QCOMPARE(name_in(plot, plot.zoomed()), "get");
    user.press(Qt::Key_Backspace);
    QCOMPARE(name_in(plot, plot.zoomed()), "serve");
    user.press(Qt::Key_U);
    user.settle();
    QCOMPARE(plot.tree()[node_named(plot, "_lock")].depth, 1U);
    user.press(QKeySequence::Find);
    Driver::type("PARSE");
    QCOMPARE(user.text("flame_matched"), "Matches 10.0 ms, 25%");
    user.press(Qt::Key_Return);
    QCOMPARE(name_in(plot, plot.selected()), markup);
    user.press(Qt::Key_Escape);
    QVERIFY(plot.matches().outermost.empty() && plot.hasFocus());
  }

  void a_tooltip_has_the_figures_and_keeps_a_name_as_text() {
    const Driver user;
    open_flame(user);
    QWidget* viewport = plot_of(user).viewport();
    const QPoint at = middle_of(plot_of(user), markup);
    QHelpEvent help(QEvent::ToolTip, at, viewport->mapToGlobal(at));
    QApplication::sendEvent(viewport, &help);
    for (const char* part :
         {"parse&lt;b&gt;R&amp;D", "10.0 ms, 25% of all, from 10 samples", ".c:20", "/bin/app"})
      CHECK_CONTAINS(QToolTip::text(), part);
  }

  void a_live_update_keeps_the_zoom_and_a_hidden_graph_reads_nothing() {
    const Driver user;
    Script script;
    store::SessionWriter writer(user.box.path(), store::IfExists::replace);
    writer.publish();
    const auto grow = [&](Nanos parsing_ns) {
      add_round(script, user.box, parsing_ns);
      writer.write(script.builder.take_batch(script.now_ns));
    };
    grow(10 * millisecond);
    user.open(user.box.path());
    int answers = 0;
    connect(&user.session().flame_feed, &FlameFeed::changed, this, [&answers] { ++answers; });
    user.session().profile.choose(Extent::subject);
    user.session().window.show_all();
    user.session().window.follow(true);
    user.settle();
    QCOMPARE(answers, 0);
    user.press(Qt::Key_V);
    QTRY_COMPARE_WITH_TIMEOUT(total_ms(user), 40, patience_ms);
    click_frame(user, "get");
    grow(200 * millisecond);
    writer.finish();
    QTRY_COMPARE_WITH_TIMEOUT(total_ms(user), 270, patience_ms);
    QCOMPARE(name_in(plot_of(user), plot_of(user).zoomed()), "get");
  }

  void a_frame_too_narrow_or_too_deep_to_see_can_be_reached() {
    const Driver user;
    query::Profile profile;
    std::string deep = "main";
    for (int depth = 0; depth < 200; ++depth) deep += fmt::format(";level{}", depth);
    profile.entries.push_back({stack_of(deep, ""), query::ThreadState::on_cpu, false, 100'000, 1});
    for (int leaf = 0; leaf < 5000; ++leaf)
      profile.entries.push_back(
          {stack_of(fmt::format("main;leaf{}", leaf), ""), query::ThreadState::on_cpu, false, 1, 1});
    FlamePlot plot;
    plot.resize(600, 300);
    plot.show();
    plot.show_tree(std::make_shared<FlameTree>(profile, query::FlameDirection::top_down), false);
    QVERIFY(plot.viewport()->rect().contains(middle_of(plot, "level199")));
    QVERIFY(plot.area_of(node_named(plot, "leaf4321")).isEmpty());
    plot.search("leaf4321");
    plot.select_next_match();
    QCOMPARE(plot.node_at(middle_of(plot, "leaf4321")), node_named(plot, "leaf4321"));
  }

  void a_frame_shows_its_lines_and_warns_of_a_newer_file() {
    const Driver user;
    open_flame(user);
    auto* lines = user.find<QListView>("source_lines");
    const SourceModel& model = source_of(user);
    const QAbstractItemModelTester tester(lines->model());
    QCOMPARE(lines->currentIndex().data(), "    line 60");
    QVERIFY(lines->viewport()->rect().contains(lines->visualRect(lines->currentIndex())));
    CHECK_CONTAINS(user.text("source_note"), "newer than the recording");
    click_frame(user, "serve");
    QCOMPARE(model.time_at(4).blocked_ns, 30 * millisecond);
    QCOMPARE(model.time_at(5).on_cpu_ns, 10 * millisecond);
    QCOMPARE(model.time_at(6).total_ns(), 0);

    click_frame(user, "_lock");
    CHECK_CONTAINS(user.text("source_note"), "no line information");
    QFile::remove(user.box.file(source_name));
    click_frame(user, "serve");
    QCOMPARE(source_of(user).rowCount(), 2);
    QCOMPARE(model.line_at(1), 6U);
    CHECK_CONTAINS(user.text("source_note"), "no such file");
  }

  void only_a_regular_file_of_text_is_read() {
    const Sandbox box;
    QCOMPARE(mkfifo(box.path("pipe").c_str(), 0600), 0);
    box.write("binary", QByteArray("a\0b", 3));
    box.write("huge", "text");
    std::filesystem::resize_file(box.path("huge"), 1U << 30);
    for (const auto& [name, why] : {std::pair{"pipe", "not a file of text"},
                                    {"binary", "not a file of text"},
                                    {".", "not a file of text"},
                                    {"huge", "too large"}}) {
      const SourceFile file = read_source(box.path(name));
      QVERIFY(file.lines.isEmpty());
      CHECK_CONTAINS(QString::fromStdString(file.problem), why);
    }
  }

  void the_editor_gets_the_path_as_one_word_that_is_no_option() {
    const Driver user;
    open_flame(user);
    user.box.write("editor", "printf '%s\\n' \"$@\" > \"$0.tmp\" && mv \"$0.tmp\" \"$0.out\"\n");
    user.answer_dialog([&] { user.find<QAction>("editor")->trigger(); },
                       "sh " + user.box.file("editor") + " +{line} {file}");
    plot_of(user).setFocus();
    user.press(Qt::Key_E);
    QTRY_VERIFY_WITH_TIMEOUT(QFile::exists(user.box.file("editor.out")), patience_ms);
    QCOMPARE(QString(user.box.read("editor.out")),
             "+60\n" + QFileInfo(user.box.file(source_name)).canonicalFilePath() + "\n");
    QCOMPARE(editor_words("edit", "/{line}.c", 7), (QStringList{"edit", "/{line}.c"}));
    QVERIFY_THROWS_EXCEPTION(Error, editor_words("sh -c 'vim {file}'", "/a.c", 1));
    QVERIFY_THROWS_EXCEPTION(Error, editor_words("{file}", "/a.c", 1));
  }

  void the_desktop_is_never_given_a_file_that_it_might_run() {
    const Driver user;
    QDesktopServices::setUrlHandler("file", this, "open_on_desktop");
    const auto restore = qScopeGuard([] { QDesktopServices::unsetUrlHandler("file"); });
    user.box.write("plain.c", "#include <stdio.h>\nint x;\n");
    user.box.write("script.py", "x = 1\n");
    user.box.write("page.c", "<!DOCTYPE html><html></html>\n");
    QVERIFY(QFile::link(user.box.file("script.py"), user.box.file("link.c")));
    for (const char* name : {"script.py", "page.c", "link.c", "missing.c"}) {
      user.in_dialog([&] { open_in_editor(user.window.get(), user.box.path(name), 1); },
                     [](QDialog& dialog) { dialog.reject(); });
    }
    QVERIFY(opened_.isEmpty());
    open_in_editor(user.window.get(), user.box.path("plain.c"), 1);
    QCOMPARE(opened_.size(), 1);
  }

  void the_tables_follow_the_same_choice_and_lead_to_the_graph() {
    const Driver user;
    open_flame(user);
    user.press(Qt::Key_V);
    user.click_tab("Waits");
    const TablesPanel& tables = user.window->dashboard()->tables();
    const QAbstractItemModelTester tester(&user.find<CostTable>("waits")->rows());
    user.session().profile.choose(Extent::range);
    user.settle();
    QCOMPARE(user.column("waits"), QStringList{"mutex"});
    user.find<QAction>("with_idle")->trigger();
    user.settle();
    QCOMPARE(user.column("waits"), (QStringList{"poll", "mutex"}));
    user.click_tab("Functions");
    QVERIFY(user.column("functions").contains("tidy"));
    user.session().profile.choose(Extent::tail);
    user.settle();
    QVERIFY(!user.column("functions").contains("tidy"));
    user.click_row("functions", static_cast<int>(user.column("functions").indexOf(markup)));
    user.settle();
    QVERIFY(plot_of(user).isVisible());
    QCOMPARE(name_in(plot_of(user), plot_of(user).selected()), markup);

    user.session().spotlight.open_call(user.session().distribution_feed.distribution().calls.at(1).call);
    user.settle();
    QCOMPARE(tables.current_id(), TableId::functions);
    QVERIFY(user.column("functions").contains(markup) && !user.column("functions").contains("get"));
  }

  void a_session_with_no_stacks_says_so() {
    const Driver user;
    Script script;
    script.repeat(10, "work", microsecond);
    script.save(user.box.path());
    user.open(user.box.path());
    user.press(Qt::Key_V);
    user.settle();
    CHECK_CONTAINS(empty_words(user.find("flame")), "No stacks in this session");
  }

  void compare_shows_what_grew_for_each_call_in_a_longer_run() {
    const Driver user;
    Script longer;
    for (int round = 0; round < 3; ++round) add_round(longer, user.box, 40 * millisecond);
    longer.save(user.box.path("after.cyclescope"));
    open_flame(user);
    user.press(QKeySequence("Ctrl+Shift+K"));
    user.open(user.box.path("after.cyclescope"));
    user.press(QKeySequence("Ctrl+K"));
    user.press(Qt::Key_V);
    auto* page = user.window->findChild<ComparePage*>();
    const FlamePlot& plot = page->flame().plot();
    QTRY_VERIFY_WITH_TIMEOUT(!page->busy() && !plot.tree().empty(), patience_ms);
    const auto figures = [&](const char* name) { return plot.tree().figures(node_named(plot, name)); };
    QCOMPARE(figures("get")[0], 30.0 * millisecond / 1002);
    QCOMPARE(figures("get")[1], figures("get")[0]);
    QCOMPARE(figures(markup)[1], 4 * figures(markup)[0]);
    QVERIFY(colour_of(plot, markup).red() > colour_of(plot, "get").red() + 40);
    user.click("by_share");
    QTRY_VERIFY_WITH_TIMEOUT(!page->busy(), patience_ms);
    QCOMPARE(figures("tidy")[0], 5.0 / 45);
    QCOMPARE(figures("tidy")[1], 5.0 / 75);
  }

  void it_exports_as_a_picture_and_as_folded_stacks() {
    const Driver user;
    open_flame(user);
    const auto is_reddish = [](const QColor& pixel) { return pixel.red() > pixel.blue() + 50; };
    const QImage picture = picture_of_session(user.box.path(), {"flame", {}, {800, 400}}).toImage();
    QCOMPARE(picture.size(), QSize(800, 400));
    QVERIFY(has_pixel(picture, {400, 70, 300, 60}, is_reddish));
    user.answer_dialog([&] { user.find<QAction>("export_flame_picture")->trigger(); },
                       user.box.file("f.png"));
    QCOMPARE(QImage(user.box.file("f.png")).width(), user.find("flame")->width());
    user.answer_dialog([&] { user.find<QAction>("export_folded")->trigger(); }, user.box.file("f.folded"));
    QTRY_VERIFY_WITH_TIMEOUT(QFile::exists(user.box.file("f.folded")), patience_ms);
    CHECK_CONTAINS(user.box.read("f.folded"), "main;serve;get;_lock");
    QVERIFY(!user.box.read("f.folded").contains("tidy"));
  }
};

QTEST_MAIN(TestFlame)
#include "test_flame.moc"
