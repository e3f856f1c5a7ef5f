// What is installed, and the ways in which another project takes the probe.
#include "support/sandbox.hpp"

using namespace cs::test;

#define CHECK_SUCCEEDS(command)                                        \
  do {                                                                 \
    const Result result = box_.run({"sh", "-ec", command});            \
    QVERIFY2(result.status == 0, qPrintable(result.out + result.err)); \
  } while (false)

class TestLinking : public QObject {
  Q_OBJECT

  void write_project(const QString& folder, const QByteArray& takes_probe) const {
    box_.write(folder + "/CMakeLists.txt",
               "cmake_minimum_required(VERSION 3.21)\nproject(user CXX)\nset(CMAKE_CXX_STANDARD 17)\n" +
                   takes_probe +
                   "\nadd_executable(app " SOURCE_DIR
                   "/tests/programs/scopes.cpp)\ntarget_link_libraries(app PRIVATE cyclescope::probe)\n");
  }

  [[nodiscard]] QStringList completions(const QStringList& words) const {
    const char* script =
        ". prefix/share/bash-completion/completions/cyclescope; COMP_WORDS=(cyclescope \"$@\"); "
        "COMP_CWORD=$#\n"
        "_cyclescope cyclescope \"${COMP_WORDS[$#]}\" \"${COMP_WORDS[$# - 1]}\"; printf '%s\\n' "
        "\"${COMPREPLY[@]}\"";
    return box_.run(QStringList{"bash", "-c", script, "bash"} + words).out.split('\n', Qt::SkipEmptyParts);
  }

  Sandbox box_;

 private Q_SLOTS:
  void initTestCase() {
    CHECK_SUCCEEDS("cmake --install '" BUILD_DIR "' --prefix installed; mv installed prefix");
    for (const char* program : {"cyclescope", "cyclescope-gui", "cyclescope-demo"}) {
      QCOMPARE(QFileInfo(box_.file("prefix/bin/") + program).isExecutable(),
               QFileInfo::exists(QString(BUILD_DIR "/bin/") + program));
    }
    box_.set_variable("PKG_CONFIG_PATH",
                      box_.file("prefix/lib/pkgconfig") + ":" + box_.file("prefix/lib64/pkgconfig"));
    box_.set_variable("PROGRAMS", SOURCE_DIR "/tests/programs");
  }

  void a_cmake_project_finds_the_moved_prefix_and_is_recorded() {
    write_project("found", "find_package(cyclescope REQUIRED)");
    CHECK_SUCCEEDS(
        "cmake -S found -B found/build -G Ninja -DCMAKE_PREFIX_PATH=$PWD/prefix; cmake --build found/build\n"
        "prefix/bin/cyclescope record -f -o s.cyclescope -- found/build/app nested 50");
    QCOMPARE(box_.report("scopes").integer("inner", "count"), 150);
  }

  void python_and_the_plug_ins_are_found_in_the_moved_prefix() {
    if (!QFileInfo::exists(BUILD_DIR "/lib/python3")) QSKIP("the Python package was not built");
    CHECK_SUCCEEDS(
        "prefix/bin/cyclescope record -f -o s.cyclescope --annotations itt,nvtx -- \\\n"
        "  python3 -c 'import cyclescope; cyclescope.scope(\"step\")(id)(0)'\n"
        "PYTHONPATH=prefix/lib/python3/dist-packages python3 -c \\\n"
        "  'import cyclescope; assert cyclescope.open(\"s.cyclescope\").table(name=\"step\")[0][\"count\"] "
        "== 1'");
  }

  void a_c99_program_links_through_pkg_config_and_is_recorded() {
    CHECK_SUCCEEDS(
        "cc -std=c99 -pedantic -Wall -Wextra -Werror \"$PROGRAMS/in_c.c\" $(pkg-config --cflags --libs "
        "cyclescope) -o in_c\n"
        "prefix/bin/cyclescope record -f -o s.cyclescope -- ./in_c");
    QCOMPARE(box_.report("scopes").integer("outer", "count"), 100);
  }

  // FetchContent ends in add_subdirectory, so this covers both.
  void fetching_from_git_gives_the_probe_and_looks_for_nothing_else() {
    write_project("fetched", "include(FetchContent)\nFetchContent_Declare(cyclescope GIT_REPOSITORY file://" +
                                 box_.file("origin").toUtf8() +
                                 " GIT_TAG main)\nFetchContent_MakeAvailable(cyclescope)");
    CHECK_SUCCEEDS(
        "git init -q -b main origin; for part in CMakeLists.txt cmake packaging resources src tests ui; do\n"
        "cp -r '" SOURCE_DIR
        "'/$part origin; done; git -C origin add .\n"
        "git -C origin -c user.name=test -c user.email=test@localhost -c commit.gpgsign=false commit -qm "
        "All\n"
        "cmake -S fetched -B fetched/build -G Ninja; cmake --build fetched/build");
    const QByteArray cache = box_.read("fetched/build/CMakeCache.txt");
    QVERIFY(cache.contains("CYCLESCOPE_GUI") && !cache.contains("Qt6") && !cache.contains("SQLite"));
    QVERIFY(!cache.contains("libdw") && !cache.contains("IBERTY"));
    box_.record({"--", "fetched/build/app", "nested", "50"});
    QCOMPARE(box_.report("scopes").integer("outer", "count"), 50);
  }

  void each_command_has_a_manual_page_with_each_of_its_options() {
    const QStringList commands = completions({""});
    QVERIFY(commands.contains("record") && commands.contains("doctor"));
    for (const QString& command : commands) {
      const QString page =
          box_.run({"zcat", "prefix/share/man/man1/cyclescope-" + command + ".1.gz"}).out.remove('\\');
      CHECK_CONTAINS(page, ".SH SYNOPSIS");
      const QString help = box_.run({"cyclescope", command, "--help"}).out;
      for (const auto& option : QRegularExpression("--[a-z-]+").globalMatch(help))
        CHECK_CONTAINS(page, option.captured());
    }
  }

  void bash_completes_commands_options_and_choices() {
    QCOMPARE(completions({"doc"}), QStringList{"doctor"});
    QCOMPARE(completions({"record", "--dur"}), QStringList{"--duration"});
    QCOMPARE(completions({"record", "-e", "threads,minor-f"}), QStringList{"threads,minor-faults"});
    QCOMPARE(completions({"report", "x", "--format", ""}), (QStringList{"text", "csv", "json"}));
    QCOMPARE(completions({"report", "x", "--table", "event"}), (QStringList{"events", "event-types"}));
    // Bash then offers files.
    QCOMPARE(completions({"record", "-o", ""}), QStringList());
    QCOMPARE(completions({"record", "--", "ls", "--dur"}), QStringList());
  }

  void disabled_it_leaves_no_code_and_needs_no_library() {
    CHECK_SUCCEEDS(
        "flags='-DCYCLESCOPE_DISABLE -Iprefix/include -Wall -Wextra -Werror'\n"
        "cc -std=c99 $flags \"$PROGRAMS/in_c.c\" -o off_c; c++ -std=c++17 $flags \"$PROGRAMS/scopes.cpp\" "
        "-pthread -o off\n"
        "cc -std=c99 $flags \"$PROGRAMS/span_in_c.c\" -o off_span; c++ -std=c++17 $flags "
        "\"$PROGRAMS/tagged.cpp\" -pthread -o off_tags");
    QVERIFY(!box_.read("off_c").contains("cyclescope") && !box_.read("off").contains("cyclescope_gate"));
    QVERIFY(box_.record({"--", "./off", "classes"}).out.toLong() > 0);
    QVERIFY(box_.report("scopes").isEmpty());
  }

  void the_compiler_checks_an_events_format_even_when_disabled() {
    box_.write(
        "wrong.c",
        "#include <cyclescope/cyclescope.h>\nvoid f(void) { CYCLESCOPE_EVENT(\"type\", \"%s\", 1); }\n");
    for (const char* variant : {"-DENABLED", "-DCYCLESCOPE_DISABLE"}) {
      CHECK_CONTAINS(
          box_.run({"cc", "-fsyntax-only", "-Wformat", variant, "-Iprefix/include", "wrong.c"}).err,
          "-Wformat");
    }
  }
};

QTEST_GUILESS_MAIN(TestLinking)
#include "test_linking.moc"
