// record --time and list --functions, on programs that the test compiles.
#include "model/function_pattern.hpp"
#include "record/session_info.hpp"
#include "support/sandbox.hpp"
#include "timed/functions.hpp"
#include "timed/listing.hpp"
#include "timed/preload.hpp"

#include <QRegularExpression>
#include <QStandardPaths>

#include <csignal>

using namespace cs::test;
using Counts = QMap<QString, qint64>;

class TestTiming : public QObject {
  Q_OBJECT

  void shell(const QString& command) const {
    const Result result = box_.run({"sh", "-ec", command});
    QVERIFY2(result.status == 0, qPrintable(command + '\n' + result.out + result.err));
  }

  [[nodiscard]] bool succeeds(const QString& command) const {
    return box_.run({"sh", "-ec", command}).status == 0;
  }

  static Counts counts_printed_in(const QString& output) {
    Counts counts;
    for (const QString& line : output.split('\n').filter(QRegularExpression("^count ")))
      counts[line.section(' ', 1, 1)] += line.section(' ', 2, 2).toLongLong();
    return counts;
  }

  // Of the scopes whose names, without any namespace, start with "t_".
  [[nodiscard]] Counts counts_recorded() const {
    Counts counts;
    for (const QJsonObject& row : box_.report("scopes")) {
      const QString name = row["name"].toString().section("::", -1);
      if (!name.startsWith("t_")) continue;
      counts[name] = row["count"].toInteger();
      if (row["unfinished"].toInteger() != 0) counts[name + " unfinished"] = row["unfinished"].toInteger();
    }
    return counts;
  }

  void check_unchanged_and_exact(const QStringList& options, const QString& program) const {
    const Result plain = box_.run({box_.file(program)});
    QCOMPARE(plain.status, 0);
    QCOMPARE(box_.record(options + QStringList{"--", program}).out, plain.out);
    const Counts printed = counts_printed_in(plain.out);
    QVERIFY(!printed.empty());
    const Counts recorded = counts_recorded();
    QCOMPARE(recorded.keys(), printed.keys());
    QCOMPARE(recorded.values(), printed.values());
    QCOMPARE(box_.report("losses").texts("kind").filter("timed"), QStringList());
  }

  // The command must fail before the program has run, and leave no session.
  void check_refused(const QStringList& arguments, const QString& reason) const {
    QFile::remove(box_.file(Sandbox::session));
    const Result result = box_.run(Sandbox::record_command(arguments));
    QCOMPARE(result.status, 125);
    CHECK_CONTAINS(result.err, reason);
    QCOMPARE(result.out, "");
    QVERIFY(!QFile::exists(box_.file(Sandbox::session)));
  }

  [[nodiscard]] Rows listed(const QStringList& arguments) const {
    return parse_rows(
        box_.run(QStringList{"cyclescope", "list", "--format", "json", "--functions"} + arguments).out);
  }

  [[nodiscard]] QStringList scopes_for(const QStringList& options) const {
    box_.record(options + QStringList{"--", "./subject", "names"});
    QStringList names = box_.report("scopes").texts("name");
    names.sort();
    return names;
  }

  Sandbox box_;

 private Q_SLOTS:
  void initTestCase() {
#ifndef __x86_64__
    check_refused({"--time", "main", "--", "true"}, "supported only on x86-64");
    QSKIP("functions are timed only on x86-64");
#endif
    box_.set_variable("P", SOURCE_DIR "/tests/timed/programs");
    box_.set_variable(
        "PROBE", is_sanitized ? SOURCE_DIR "/src/probe/core/*.cpp" : BUILD_DIR "/src/probe/libcyclescope.a");
    box_.set_variable("LINK", "-pthread -Wl,-rpath,$ORIGIN");
    box_.write("hello.c", "#include <stdio.h>\nint main(void) { return puts(\"hello\") < 0; }\n");
    shell(
        "cc -O2 -shared -fPIC \"$P/plugin.c\" -o libplugin.so\n"
        "c++ -std=c++17 -O2 -g -I'" SOURCE_DIR
        "/src/probe/include' \"$P/subject.cpp\" \"$P/hazards.S\" $PROBE $LINK -o subject");
  }

  void awkward_programs_are_unchanged_and_counted_exactly_data() {
    QTest::addColumn<QString>("compiler");
    for (const char* name : {"g++", "clang++"}) {
      for (const char* flags :
           {"-O0", "-O0 -fno-pie -no-pie", "-O2", "-O2 -fno-pie -no-pie -fcf-protection", "-O3 -fno-plt",
            "-O3 -flto", "-O2 -static-libstdc++ -static-libgcc -D_FORTIFY_SOURCE=2"})
        QTest::addRow("%s %s", name, flags) << QString("%1 %2").arg(name, flags);
    }
    QTest::addRow("libc++") << "clang++ -O2 -stdlib=libc++ -DWITH_LIBCXX";
  }

  void awkward_programs_are_unchanged_and_counted_exactly() {
    QFETCH(QString, compiler);
    if (compiler.startsWith("clang") && !succeeds(compiler + " -x c++ -include cstdio hello.c -o hello"))
      QSKIP("clang, or a part of it, is not installed");
    shell(compiler + " -std=c++17 \"$P/awkward.cpp\" $LINK -o awkward");
    check_unchanged_and_exact({"--time", "t_*"}, "./awkward");
  }

  void everything_can_be_timed_at_once_even_the_c_library() {
    shell("c++ -O2 -std=c++17 \"$P/awkward.cpp\" $LINK -o awkward");
    check_unchanged_and_exact({"--time", "*"}, "./awkward");
    QCOMPARE(box_.report("scopes").integer("pthread_cancel", "count"), 3);
  }

  void the_slower_clock_takes_the_slow_path_on_every_call() {
    shell("c++ -O2 -std=c++17 \"$P/awkward.cpp\" $LINK -o awkward");
    box_.set_variable("CYCLESCOPE_CLOCK", "monotonic");
    const auto restore = qScopeGuard([this] { box_.set_variable("CYCLESCOPE_CLOCK", ""); });
    check_unchanged_and_exact({"--time", "*"}, "./awkward");
  }

  void a_rust_program_panics_through_timed_functions() {
    if (QStandardPaths::findExecutable("rustc").isEmpty()) QSKIP("rustc is not installed");
    shell("rustc --edition 2021 -O \"$P/panics.rs\" -o panics");
    check_unchanged_and_exact({"--time", "panics:*"}, "./panics");
  }

  void sqlite_gives_the_same_answers_with_all_its_functions_timed() {
    const QStringList command{"sqlite3",
                              ":memory:", ".read '" SOURCE_DIR "/tests/timed/programs/workload.sql'"};
    const Result plain = box_.run(command);
    QCOMPARE(plain.status, 0);
    QCOMPARE(box_.record(QStringList{"--time", "*", "--"} + command).out, plain.out);
    QVERIFY(box_.report("scopes").integer("malloc", "count") > 1000);
  }

  void unsafe_functions_are_left_alone_with_a_reason() {
    const QMap<QString, QString> reasons{{"r_short", "too short"},
                                         {"r_loop_to_first_byte", "into its first bytes"},
                                         {"r_loop_to_third_byte", "into its first bytes"},
                                         {"r_loop_after_endbr", "into its first bytes"},
                                         {"r_entered_from_afar", "into its first bytes"},
                                         {"r_entered_by_table", "into its first bytes"},
                                         {"r_no_cfi", "no unwind information"},
                                         {"r_returns_within_patch", "cannot be moved"},
                                         {"r_pops_return_address", "reads its own return address"},
                                         {"r_reads_return_address", "reads its own return address"},
                                         {"r_jumps_to_reader", "jumps to a function that reads"},
                                         {"r_jumps_to_dlopen", "jumps to a function that reads"},
                                         {"vfork", "returns twice"},
                                         {"dlsym", "reads its own return address"},
                                         {"clock_gettime", "the probe itself needs it"},
                                         {"strlen", "IFUNC"}};
    const Rows rows = listed({"./subject", "*"});
    for (auto reason = reasons.begin(); reason != reasons.end(); ++reason) {
      const auto row = std::ranges::find_if(rows, [&](const QJsonObject& one) {
        return one["name"] == reason.key() && !one["module"].toString().startsWith("ld-");
      });
      QVERIFY2(row != rows.end(), qPrintable(reason.key()));
      QCOMPARE((*row)["timeable"], "no");
      CHECK_CONTAINS((*row)["why_not"].toString(), reason.value());
    }
    QCOMPARE(rows.named("t_endbr")["timeable"], "yes");
    QVERIFY(rows.named("t_endbr")["why_not"].isNull());
    QCOMPARE(rows.integer("t_endbr", "size"), 9);

    const Result plain = box_.run({box_.file("subject"), "hazards"});
    CHECK_CONTAINS(plain.out, "changed 0");
    const Result timed = box_.record({"--time", "subject:?_*", "--", "./subject", "hazards"});
    QCOMPARE(timed.out, plain.out);
    CHECK_CONTAINS(timed.err, "not timed (too short to hold a jump): r_short");
    QCOMPARE(counts_recorded(), (Counts{{"t_branches_at_once", 2},
                                        {"t_endbr", 1},
                                        {"t_enters_another", 1},
                                        {"t_jumps_through_pointer", 1},
                                        {"t_touches_nothing", 5000},
                                        {"t_uses_rip", 1}}));
    QCOMPARE(box_.report("scopes").texts("name").filter(QRegularExpression("^r_")), QStringList());
    QCOMPARE(box_.report("losses").integer("timed-cut-short", "count"), 1);
  }

  void patterns_choose_functions_and_name_their_scopes() {
    QCOMPARE(scopes_for({"--time", "Cache::???"}),
             (QStringList{"Cache::get(char const*)", "Cache::get(int)", "Cache::put"}));
    QCOMPARE(box_.report("scopes").integer("Cache::get(char const*)", "count"), 2);
    QCOMPARE(scopes_for({"--time", "subject:Cache::get(int)"}), QStringList{"Cache::get(int)"});
    const QStringList options{"--time", "Cache::*", "--no-time", "*get", "--no-time", "Cache::operator\\*"};
    QCOMPARE(scopes_for(options), (QStringList{"Cache::operator*=", "Cache::put"}));

    const cs::record::Options again = cs::record::options_recorded_in(box_.path());
    QCOMPARE(again.timed, std::vector<std::string>{"Cache::*"});
    QCOMPARE(again.not_timed, (std::vector<std::string>{"*get", "Cache::operator\\*"}));
  }

  void a_listed_function_or_a_frame_has_a_pattern_of_its_own() {
    const std::string program = box_.path("subject");
    const std::vector<cs::timed::ListedFunction> all = cs::timed::list_functions({program}, "Cache::*");
    QCOMPARE(all.size(), 6U);
    for (const cs::timed::ListedFunction& function : all)
      QCOMPARE(cs::timed::list_functions({program}, function.pattern).size(), 1U);
    QCOMPARE(scopes_for({"--time", cs::pattern_for(program, "Cache::operator*").c_str()}),
             (QStringList{"Cache::operator*() const", "Cache::operator*(int) const"}));
    QVERIFY(!cs::FunctionPattern("f::{lambda(auto:1)#1}::operator()").has_module());
    QVERIFY(cs::FunctionPattern("libc:fsync").matches_module("libc.so.6"));
    QVERIFY(!cs::FunctionPattern("libc:fsync").matches_module("libcrypt.so.1"));
  }

  void the_pieces_of_a_function_count_each_call_once() {
    box_.write("a.c",
               "volatile int v; int other(int);\n"
               "static int __attribute__((noinline)) t_twin(int x) { return v += x; }\n"
               "int t_split(int x) { if (x < 5) return 0;\n" +
                   QByteArray("v = other(v) * x + 3;\n").repeated(30) +
                   "return v; }\n"
                   "int near(int x) { return t_split(x) + t_split(x + 1) + t_twin(x); }\n");
    box_.write(
        "b.c",
        "extern volatile int v; int t_split(int); int other(int x) { return x & 7; }\n"
        "static int __attribute__((noinline)) t_twin(int x) { return v -= x; }\n"
        "int near(int); int main(void) { for (int i = 0; i < 10; ++i) t_twin(t_split(i)); near(0); }\n");
    shell("gcc -O2 a.c b.c -o pieces; nm pieces | grep t_split.part");
    box_.record({"--time", "t_*", "--", "./pieces"});
    QCOMPARE(counts_recorded(), (Counts{{"t_split", 10}, {"t_twin [a.c]", 1}, {"t_twin [b.c]", 10}}));
  }

  void blocks_that_the_compiler_has_moved_are_not_patched() {
    box_.write("blocks.c",
               "int printf(const char*, ...);\n"
               "__attribute__((noinline)) long t_blocks(int n) { volatile long a[8]; long sum = 0;\n"
               "  for (int i = 0; i < 8; ++i) a[i] = i + n;\n"
               "  for (int i = 0; i < n; ++i) sum += a[i & 7] * 77;\n"
               "  return sum + a[7]; }\n"
               "int main(int n, char** v) { printf(\"%ld\\ncount t_blocks 1\\n\", t_blocks(20 + n)); }\n");
    if (!succeeds(
            "clang -O1 -fbasic-block-sections=all blocks.c -o blocks; nm blocks | grep t_blocks.__part"))
      QSKIP("there is no clang that gives blocks their own symbols");
    check_unchanged_and_exact({"--time", "t_*"}, "./blocks");
  }

  void a_stripped_program_is_timed_through_its_debug_file() {
    shell(
        "objcopy --only-keep-debug subject stripped.debug; objcopy -S --add-gnu-debuglink=stripped.debug "
        "subject stripped");
    box_.record({"--time", "Cache::put", "--", "./stripped", "names"});
    QCOMPARE(box_.report("scopes").integer("Cache::put", "count"), 1);
    shell("rm stripped.debug");
    check_refused({"--time", "stripped:Cache::put", "--", "./stripped", "names"}, "stripped is stripped");
  }

  void children_are_timed_without_root() {
    box_.record({"--time", "Cache::put", "--", "sh", "-c", "./subject names; env ./subject names"},
                Rights::no_root);
    QCOMPARE(box_.report("scopes").integer("Cache::put", "count"), 2);
  }

  void a_pattern_that_matches_nothing_is_an_error() {
    check_refused({"--time", "Cache::pot", "--", "./subject", "maps"}, "The nearest names are 'Cache::put'");
    check_refused({"--time", "Cache::put(long)", "--", "./subject", "maps"}, "'Cache::put(int)'");
    check_refused({"--time", "melted_away", "--", "./subject", "maps"}, "inlined everywhere");
    check_refused({"--time", "subject:", "--", "./subject", "maps"}, "NAME or MODULE:NAME");
    shell("cc hello.c -o hello");
    check_refused({"--time", "nothing_like_it", "--", "./hello"}, "no function matches 'nothing_like_it'");

    // This one could have been in a library that the program loads.
    const Result result =
        box_.run(Sandbox::record_command({"--time", "nothing_like_it", "--", "./subject", "names"}));
    QCOMPARE(result.status, 125);
    CHECK_CONTAINS(result.err, "cyclescope: no function matches 'nothing_like_it'");
    const Result list = box_.run({"cyclescope", "list", "--functions", "subject", "Cache::pot"});
    QCOMPARE(list.status, 2);
    CHECK_CONTAINS(list.err, "'Cache::put'");
  }

  void a_program_that_cannot_be_timed_safely_is_not_started() {
    shell(
        "cc -static hello.c -o static; cc -static-pie hello.c -o static-pie; cc hello.c -o hello\n"
        "cp hello setuid; chmod u+s setuid; objcopy --add-section .go.buildinfo=hello.c hello go\n"
        "cc hello.c -Wl,--dynamic-linker=/lib/ld-musl-x86_64.so.1 -o musl");
    for (const auto& [program, reason] : {std::pair{"./static", "statically linked"},
                                          {"./static-pie", "statically linked"},
                                          {"./setuid", "setuid"},
                                          {"./go", "Go code"},
                                          {"./musl", "only glibc's"}})
      check_refused({"--time", "main", "--", program}, reason);
    CHECK_CONTAINS(listed({"./static"}).named("main")["why_not"].toString(), "statically linked");
    check_refused({"--time", "main", "-p", QString::number(getpid())}, "cannot be used with -p");
    check_refused({"--no-time", "main", "--", "./hello"}, "give --time too");
    QCOMPARE(box_.run(Sandbox::record_command({"--time", "main", "--", "./missing"})).status, 127);

    box_.set_variable("GLIBC_TUNABLES", "glibc.cpu.hwcaps=SHSTK");
    check_refused({"--time", "main", "--", "./hello"}, "shadow stack");
    box_.set_variable("GLIBC_TUNABLES", "");
  }

  void nongnu_libunwind_is_refused_in_the_command_and_in_its_children() {
    if (!succeeds("cc hello.c -Wl,--no-as-needed -l:libunwind.so.8 -o unwinds"))
      QSKIP("libunwind8 is not installed");
    check_refused({"--time", "main", "--", "./unwinds"}, "nongnu libunwind");
    QCOMPARE(box_.record({"--time", "unwinds:main", "--", "sh", "-c", "./unwinds"}).out, "hello\n");
    QCOMPARE(box_.report("scopes").size(), 0);
    QCOMPARE(box_.report("losses").integer("untimed-processes", "count"), 1);
  }

  void timed_functions_nest_with_marked_scopes_and_with_tail_calls() {
    box_.record({"--time", "t_*", "--", "./subject", "serve"});
    const Rows scopes = box_.report("scopes");
    const auto inner = [&](const char* name) {
      return scopes.integer(name, "total_ns") - scopes.integer(name, "self_ns");
    };
    CHECK_BETWEEN(inner("request") - scopes.integer("t_outer", "total_ns"), -10, 10);
    CHECK_BETWEEN(inner("t_outer") - scopes.integer("marked", "total_ns"), -10, 10);
    CHECK_BETWEEN(inner("marked") + inner("t_jumps_to_sleeper") - scopes.integer("t_sleeps", "total_ns") -
                      scopes.integer("t_spins", "total_ns"),
                  -20, 20);
    QVERIFY(scopes.integer("t_jumps_to_sleeper", "total_ns") >= 20'000'000);
  }

  void stacks_go_through_the_stubs() {
    if (!perf_works(Rights::ours)) QSKIP("perf events are refused here");
    box_.record({"-F", "1000", "--time", "t_*", "--time", "serve", "--time", "libc:usleep", "--", "./subject",
                 "serve"});
    const QStringList stacks = box_.report("stacks").texts("stack");
    for (const char* whole : {";main;serve;t_outer;t_spins", ";main;serve;t_outer;t_sleeps;usleep"})
      QVERIFY2(!stacks.filter(whole).empty(), qPrintable(stacks.join('\n')));
    QVERIFY(box_.report("worst", {"--name", "t_sleeps"}).at(0)["blocked_ns"].toInteger() > 0);
  }

  void signals_at_any_moment_lose_no_call() {
    const Result result = box_.record({"--time", "t_*", "--", "./subject", "storm"});
    QCOMPARE(counts_recorded(), counts_printed_in(result.out));
    QVERIFY(counts_recorded()["t_interrupts"] > 0);
  }

  void a_spawned_child_does_not_pass_for_its_forked_parent() {
    box_.record({"--time", "t_*", "--time", "libc:execve", "--", "./subject", "spawns"});
    QCOMPARE(counts_recorded(), (Counts{{"t_tiny", 2}}));
  }

  void the_librarys_own_calls_after_a_fork_are_not_counted() {
    box_.write("forks.c",
               "#include <sys/wait.h>\n#include <unistd.h>\n"
               "int main(void) { return fork() == 0 ? getpid() == 0 : wait(0) < 0; }\n");
    shell("cc forks.c -o forks");
    box_.record({"--time", "libc:getpid", "--", "./forks"});
    QCOMPARE(box_.report("scopes").at(0)["count"].toInteger(), 1);
  }

  void a_longjmp_ends_no_call_of_another_thread() {
    box_.record({"--time", "t_*", "--", "./subject", "jumps"});
    QCOMPARE(counts_recorded(), (Counts{{"t_bystander", 1}, {"t_raises", 1}}));
    QCOMPARE(box_.report("losses").texts("kind").filter("timed"), QStringList());
  }

  void a_command_that_never_loads_the_library_is_a_named_loss() {
    shell("mkdir broken; cp '" BUILD_DIR
          "/bin/cyclescope' broken; : > broken/libcyclescope-timed.so\n"
          "broken/cyclescope record -f -o s.cyclescope --time Cache::put -- ./subject names");
    QCOMPARE(box_.report("losses").integer("untimed-processes", "count"), 1);
  }

  void folded_calls_keep_the_registers_too() {
    QCOMPARE(box_.record({"--time", "t_*", "--", "./subject", "flood"}).out, "changed 0\n");
    const Rows scopes = box_.report("scopes");
    QCOMPARE(scopes.integer("t_touches_nothing", "count"), 2'500'000);
    QVERIFY(scopes.integer("t_touches_nothing", "folded") > 0);
  }

  void calls_that_get_no_stub_are_named_losses() {
    box_.record({"--time", "t_touches_nothing", "--", "./subject", "everywhere"});
    const qint64 timed = counts_recorded()["t_touches_nothing"];
    CHECK_BETWEEN(timed, 60'000, 65'536);
    QCOMPARE(box_.report("losses").integer("timed-no-stub", "count"), 70'000 - timed);

    box_.record({"--time", "t_tiny", "--", "./subject", "generated"});
    QCOMPARE(counts_recorded()["t_tiny"], 1);
    QCOMPARE(box_.report("losses").integer("timed-from-jit", "count"), 3);
  }

  void a_function_that_is_too_hot_is_named() {
    const QString said = box_.record({"--time", "t_*", "--", "./subject", "hot"}).err;
    CHECK_CONTAINS(said, "Too hot to time: t_touches_nothing (3");
    CHECK_CONTAINS(said, "add --no-time subject:t_touches_nothing");
    box_.record({"--time", "t_touches_nothing", "--", "./subject", "hot"});
    CHECK_CONTAINS(box_.run({"cyclescope", "report", Sandbox::session}).err, "drop --time t_touches_nothing");
    QVERIFY(!box_.record({"--time", "t_*", "--", "./subject", "serve"}).err.contains("Too hot"));
  }

  void no_page_is_writable_and_executable_and_the_library_brings_nothing_in() {
    const QString maps = box_.record({"--time", "*", "--", "./subject", "maps"}).out;
    CHECK_CONTAINS(maps, "libcyclescope-timed.so");
    QVERIFY2(!maps.contains("wx"), qPrintable(maps));
    const QString library = cs::timed::library_path().c_str();
    QCOMPARE(box_.run({"nm", "-D", "--defined-only", library}).out, "");
    const QStringList needed = box_.run({"readelf", "-d", library}).out.split('\n').filter("NEEDED");
    QVERIFY(!box_.run({"objdump", "-d", "-j", ".text", library})
                 .out.contains(QRegularExpression("%([xyz]?mm|st)")));
    QCOMPARE(needed.size(), 1);
    CHECK_CONTAINS(needed[0], "libc.so.6");
  }

  void the_program_outlives_the_recorder() {
    const auto recorder =
        box_.start({"sh", "-c",
                    "exec 3<&0; cyclescope record -f -o s.cyclescope --time 't_*' -- ./subject steps <&3 & "
                    "echo $! > recorder; wait $!; [ $? = 137 ] && while [ ! -e over ]; do sleep 0.1; done"});
    await_line(*recorder, "ready");
    recorder->write("1000\n");
    await_line(*recorder, "done");
    const pid_t pid = box_.read("recorder").trimmed().toInt();
    QVERIFY(pid > 0);
    kill(pid, SIGKILL);
    for (int round = 0; round < 2; ++round) {
      recorder->write("3000000\n");
      await_line(*recorder, "done");
    }
    box_.write("over", "");
    QCOMPARE(finish(*recorder).status, 0);
  }

  void an_installation_finds_its_library_even_in_an_awkward_folder() {
    shell("mkdir -p 'my tools/bin'; cp '" BUILD_DIR "/bin/cyclescope' 'my tools/bin'");
    CHECK_CONTAINS(box_.run({box_.file("my tools/bin/cyclescope"), "doctor"}).out, "NO  Timing (--time)");
    shell("cmake --install '" BUILD_DIR
          "/src' --component tools --prefix \"$PWD/my tools\"\n"
          "'my tools/bin/cyclescope' record -f -o s.cyclescope --time Cache::put -- ./subject names");
    QCOMPARE(box_.report("scopes").integer("Cache::put", "count"), 1);
    CHECK_CONTAINS(box_.run({box_.file("my tools/bin/cyclescope"), "doctor"}).out, "ok  Timing (--time)");
  }

  void a_scope_has_the_same_name_whatever_the_patterns() {
    box_.write("twin.c",
               "static volatile int v; static __attribute__((noinline)) void helper(void) { v += 3; }\n"
               "void ENTRY(void) { for (int i = 0; i < CALLS; ++i) helper(); }\n");
    box_.write("named.cpp", R"(
      #include <dlfcn.h>
      #include <fcntl.h>
      #include <sys/prctl.h>
      #include <sys/resource.h>
      #include <unistd.h>
      volatile int v;
      struct Box {
        int get(int) { return v; }
        int get(int) const { return v + 1; }
        int size() const { return v + 2; }
        virtual ~Box() { v = 4; }
      };
      template <typename T> T twice(T x) { return x + x; }
      void unused() { v = 5; }
      extern "C" void one(), two(), linked();
      int main(int count, char** arguments) {
        if (count > 1 && arguments[1][0] == 'd') prctl(PR_SET_DUMPABLE, 0);
        if (count > 1 && arguments[1][0] == 'f') {
          const rlimit few{64, 64};
          setrlimit(RLIMIT_NOFILE, &few);
          while (open("/dev/null", O_RDONLY) >= 0) {}
          close(63);
        }
        Box box;
        v = box.get(1) + static_cast<const Box&>(box).get(1) + box.size() + twice(1) + twice(1.0);
        one(), two(), linked();
        reinterpret_cast<void (*)()>(dlsym(dlopen("./liblate.so", RTLD_NOW), "late"))();
      })");
    shell(
        "cp twin.c one.c; cp twin.c two.c; cc -c -DENTRY=one -DCALLS=1 one.c; cc -c -DENTRY=two -DCALLS=2 "
        "two.c\n"
        "cc -shared -fPIC -DENTRY=linked -DCALLS=3 twin.c -o liblinked.so\n"
        "cc -shared -fPIC -DENTRY=late -DCALLS=4 twin.c -o liblate.so\n"
        "c++ named.cpp one.o two.o -L. -llinked $LINK -o named");
    const auto counts_for = [this](const QString& pattern) {
      box_.record({"--time", pattern, "--", "./named"});
      Counts counts;
      for (const QJsonObject& row : box_.report("scopes"))
        counts[row["name"].toString()] = row["count"].toInteger();
      return counts;
    };
    const Counts helpers{
        {"helper [one.c]", 1}, {"helper [two.c]", 2}, {"liblinked.so:helper", 3}, {"liblate.so:helper", 4}};
    QCOMPARE(counts_for("helper"), helpers);
    for (const QString& name : helpers.keys()) QCOMPARE(counts_for(name), (Counts{{name, helpers[name]}}));
    for (const char* name : {"Box::get(int)", "Box::get(int) const", "Box::~Box [_ZN3BoxD1Ev]", "twice<int>"})
      QCOMPARE(counts_for(name), (Counts{{name, 1}}));
    QCOMPARE(counts_for("Box::size()"), (Counts{{"Box::size", 1}}));
    QCOMPARE(counts_for("twice"), (Counts{{"twice<double>", 1}, {"twice<int>", 1}}));
    for (const QString& name : listed({"./named"}).texts("name"))
      QCOMPARE(listed({"./named", "named:" + name}).texts("name"), QStringList{name});
  }

  void template_arguments_are_told_from_operators() {
    for (const auto& [name, plain] : {std::pair{"Box<Pair<int, char> >::get<long>", "Box::get"},
                                      {"Box<int>::operator<", "Box::operator<"},
                                      {"operator<< <int>", "operator<<"},
                                      {"Box<int>::operator->", "Box::operator->"},
                                      {"<Box as Drop>::drop", "<Box as Drop>::drop"}})
      QCOMPARE(cs::timed::without_template_arguments(name), std::string(plain));
  }

  void a_mistaken_pattern_gets_a_hint() {
    check_refused({"--time", "Cache:get", "--", "./subject"}, "did you mean 'Cache::get'?");
    check_refused({"--time", "get", "--", "./subject"}, "The nearest names are 'Cache::get'");
    check_refused({"--time", "serve,main", "--", "./subject"}, "repeat --time");
    check_refused({"--time", "subject:fsync", "--", "./subject"}, "write 'libc.so.6:fsync'");
  }

  void timing_nothing_is_never_silent() {
    check_refused({"--time", "serve", "--no-time", "serve", "--", "./subject"},
                  "left out by --no-time 'serve'");
    check_refused({"--time", "r_short", "--", "./subject"}, "cannot be timed (r_short: too short");
    const Result late = box_.run(Sandbox::record_command({"--time", "r_shor*", "--", "./subject"}));
    QCOMPARE(late.status, 125);
    CHECK_CONTAINS(late.err, "cyclescope: there is nothing to time");

    const QString said = box_.record({"--time", "serve", "--no-time", "sevre", "--", "./subject"}).err;
    CHECK_CONTAINS(said, "cyclescope: --no-time 'sevre' matches none");
    CHECK_CONTAINS(said, "1 function was timed and never called: serve");
    const QString reported = box_.run({"cyclescope", "report", Sandbox::session}).err;
    CHECK_CONTAINS(reported, "timed and never called");
    QVERIFY(!reported.contains("has no scopes"));
    QVERIFY(!box_.record({"--time", "libc:exit", "--", "./subject"}).err.contains("never called"));
  }

  void a_cost_that_is_spread_thin_names_the_pattern() {
    QByteArray functions = "volatile int v;\n";
    QByteArray calls;
    for (int number = 0; number < 300; ++number) {
      functions += "void thin" + QByteArray::number(number) + "(void) { ++v; }\n";
      calls += "thin" + QByteArray::number(number) + "();";
    }
    box_.write("thin.c", functions + "int main(void) { for (int i = 0; i < 2000; ++i) {" + calls + "} }\n");
    shell("cc thin.c -o thin");
    const QString said = box_.record({"--time", "thin*", "--", "./thin"}).err;
    CHECK_CONTAINS(said, "by narrowing 'thin*'");
    QVERIFY2(!said.contains("Too hot"), qPrintable(said));
  }

  void a_module_that_cannot_be_patched_has_its_cause() {
    const Result hidden =
        box_.run(Sandbox::record_command({"--time", "liblate:late", "--", "./named", "d"}), Rights::no_root);
    QCOMPARE(hidden.status, 125);
    CHECK_CONTAINS(hidden.err, "such as liblate.so, because the recorder may not look into its process");
    CHECK_CONTAINS(hidden.err, "'liblate:late' was not timed, because liblate.so could not be searched");
    CHECK_CONTAINS(box_.record({"--time", "main", "--time", "liblate:late", "--", "./named", "f"}).err,
                   "no descriptor to spare");
  }
};

QTEST_GUILESS_MAIN(TestTiming)
#include "test_timing.moc"
