// Stacks merged into a tree, against sums taken straight from the profile.
#include "base/text.hpp"
#include "query/flame_tree.hpp"
#include "support/property.hpp"

using namespace cs;
using namespace cs::query;
using namespace cs::test;

namespace {

using Index = FlameTree::Index;
constexpr auto top_down = FlameDirection::top_down;
constexpr auto bottom_up = FlameDirection::bottom_up;

// "main;work:12" has 'work' at line 12. A name that starts with '_' is the runtime's.
StackRef stack_of(std::string_view text, const std::string& module = "/bin/app", bool cut_short = false) {
  Stack stack{{}, cut_short};
  for (const std::string_view part : split(text, ';')) {
    const std::vector<std::string_view> fields = split(part, ':');
    const auto line = static_cast<std::uint32_t>(fields.size() > 1 ? std::stoul(std::string(fields[1])) : 1);
    stack.frames.push_back(std::make_shared<Frame>(
        Frame{std::string(fields[0]), module, "/src/app.c", line, true, false, part.starts_with('_')}));
  }
  return std::make_shared<Stack>(std::move(stack));
}

Profile::Entry ran(std::string_view stack, Nanos time_ns) {
  return {stack_of(stack), ThreadState::on_cpu, false, time_ns, 1};
}
Profile::Entry waited(std::string_view stack, Nanos time_ns, bool idle = false) {
  return {stack_of(stack), ThreadState::blocked, idle, time_ns, 1};
}
Profile profile_with(std::vector<Profile::Entry> entries) { return {std::move(entries), {}, {}}; }

std::string path_text(const FlameTree& tree, Index node) {
  std::string text;
  for (const Index step : tree.path_to(node)) text += (text.empty() ? "" : ";") + tree[step].frame->function;
  return text;
}

Index node_at(const FlameTree& tree, std::string_view path) {
  for (Index node = 0; node < tree.nodes().size(); ++node) {
    if (path_text(tree, node) == path) return node;
  }
  fail(QString::fromStdString("the tree has no " + std::string(path)));
}

Profile any_profile() {
  Profile profile;
  for (int entries = any_in(0, 40); entries > 0; --entries) {
    std::string stack(1, static_cast<char>('a' + any_in(0, 3)));
    for (int depth = any_in(0, 6); depth > 0; --depth)
      stack += fmt::format(";{}:{}", static_cast<char>('a' + any_in(0, 3)), any_in(1, 4));
    const auto time_ns = any_in<Nanos>(1, 1000);
    profile.entries.push_back(any_in(0, 2) == 0 ? ran(stack, time_ns)
                                                : waited(stack, time_ns, any_in(0, 2) == 0));
  }
  return profile;
}

}  // namespace

class TestFlameTree : public QObject {
  Q_OBJECT

 private Q_SLOTS:
  void a_node_keeps_its_states_and_its_lines_apart() {
    const FlameTree tree(profile_with({ran("main;get:7", 10), waited("main;get:9;_lock", 50),
                                       ran("main;get:7", 5), waited("main;_poll", 20, true)}),
                         top_down);
    QCOMPARE(tree[FlameTree::root].time, (FlameTime{15, 50, 20, 2, 2}));
    const Index get = node_at(tree, "main;get");
    QCOMPARE(tree.self_ns(get), 15);
    QCOMPARE(tree[get].lines.size(), 2U);
    QCOMPARE(tree[get].frame->line, 9U);
    QCOMPARE(tree[get].lines[1].time, (FlameTime{15, 0, 0, 2, 0}));
    QCOMPARE(tree.hottest(), get);
  }

  void a_stack_that_is_cut_short_is_never_merged_with_a_whole_one() {
    Profile profile = profile_with({ran("work", 10), ran("work", 3)});
    profile.entries[1].stack = stack_of("work", "/bin/app", true);
    const FlameTree down(profile, top_down);
    QCOMPARE(down[node_at(down, "work")].time.total_ns(), 10);
    QCOMPARE(down[node_at(down, "[cut short];work")].time.total_ns(), 3);
    const FlameTree up(profile, bottom_up);
    QCOMPARE(up[node_at(up, "work")].time.total_ns(), 13);
    QCOMPARE(up[node_at(up, "work;[cut short]")].time.total_ns(), 3);
  }

  void every_node_has_the_time_of_the_stacks_that_start_with_its_path() {
    QVERIFY(holds([] {
      const Profile profile = any_profile();
      const FlameDirection direction = any_in(0, 2) == 0 ? top_down : bottom_up;
      std::map<std::string, Nanos> expected{{"", 0}};
      for (const Profile::Entry& entry : profile.entries) {
        std::vector<FrameRef> frames = entry.stack->frames;
        if (direction == bottom_up) std::ranges::reverse(frames);
        std::string path;
        expected[path] += entry.time_ns;
        for (const FrameRef& frame : frames)
          expected[path += (path.empty() ? "" : ";") + frame->function] += entry.time_ns;
      }
      const FlameTree tree(profile, direction);
      RC_ASSERT(tree.nodes().size() == expected.size());
      for (Index index = 1; index < tree.nodes().size(); ++index) {
        const FlameNode& node = tree[index];
        const FlameNode& parent = tree[node.parent];
        FlameTime in_lines;
        for (const FlameNode::Line& line : node.lines) in_lines += line.time;
        RC_ASSERT(node.time.total_ns() == expected.at(path_text(tree, index)));
        RC_ASSERT(in_lines == node.time);
        RC_ASSERT(node.left ==
                  (index == parent.first_child ? parent.left : tree[index - 1].left + tree[index - 1].width));
        RC_ASSERT(node.left + node.width <= parent.left + parent.width);
      }
    }));
  }

  void a_search_counts_each_stack_once_even_with_recursion() {
    QVERIFY(holds([] {
      const Profile profile = any_profile();
      double expected = 0;
      for (const Profile::Entry& entry : profile.entries) {
        if (entry.stack->text().find('b') != std::string::npos)
          expected += static_cast<double>(entry.time_ns);
      }
      RC_ASSERT(FlameTree(profile, top_down).search("B").width == expected);
      RC_ASSERT(FlameTree(profile, bottom_up).search("b").width == expected);
    }));
  }

  void a_search_can_be_for_a_whole_name_or_within_a_node() {
    const FlameTree tree(profile_with({ran("main;a;get", 1), ran("main;b;get", 2), ran("main;b;forget", 4)}),
                         top_down);
    QCOMPARE(tree.search("get").width, 7.0);
    QCOMPARE(tree.search("\"get\"").outermost,
             (std::vector{node_at(tree, "main;b;get"), node_at(tree, "main;a;get")}));
    QCOMPARE(tree.search("get", node_at(tree, "main;b")).width, 6.0);
  }

  void a_node_is_found_again_in_a_later_tree_or_else_its_nearest_ancestor() {
    const FlameTree earlier(profile_with({ran("main;a;x", 5), ran("main;b;y", 1)}), top_down);
    const FlameTree later(profile_with({ran("main;a", 1), ran("main;c", 7), ran("main;b;y", 9)}), top_down);
    QCOMPARE(later.counterpart(earlier, node_at(earlier, "main;b;y")), node_at(later, "main;b;y"));
    QCOMPARE(later.counterpart(earlier, node_at(earlier, "main;a;x")), node_at(later, "main;a"));
  }

  void a_difference_scales_runs_of_unequal_length_and_keeps_what_has_gone() {
    const Profile before = profile_with({ran("main;same", 100), ran("main;gone", 50)});
    Profile after = profile_with({ran("main;same", 1000), waited("main;new", 3000)});
    after.entries[0].stack = stack_of("main;same:40", "/another/build/app");
    const FlameTree tree({before, 10}, {after, 100}, top_down);
    QCOMPARE(tree.figures(node_at(tree, "main;same")), (std::array{10.0, 10.0}));
    QCOMPARE(tree.figures(node_at(tree, "main;gone")), (std::array{5.0, 0.0}));
    QCOMPARE(tree.figures(node_at(tree, "main;new")), (std::array{0.0, 30.0}));
    QCOMPARE(tree[node_at(tree, "main")].width, 55.0);
  }
};

QTEST_GUILESS_MAIN(TestFlameTree)
#include "test_flame_tree.moc"
