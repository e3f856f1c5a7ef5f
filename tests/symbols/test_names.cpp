#include "symbols/building.hpp"
#include "symbols/demangle.hpp"

#include <fmt/format.h>

#include <arpa/inet.h>
#include <sys/socket.h>

#include <QRegularExpression>

#include <atomic>
#include <fstream>
#include <thread>

using namespace cs;
using namespace cs::test;

namespace {

// "host.c:22", for the line that ends in "// line: MARK".
QString marked(const QString& file, const QString& mark) {
  std::ifstream source(SOURCE_DIR "/tests/symbols/programs/" + file.toStdString());
  int number = 1;
  for (std::string line; std::getline(source, line); ++number) {
    if (line.ends_with("// line: " + mark.toStdString())) return QString("%1:%2").arg(file).arg(number);
  }
  fail(file + " has no line " + mark);
}

// "main host.c:9; get host.c:4 inlined"
QString described(const Stack& stack) {
  QStringList frames;
  if (stack.cut_short) frames << cut_short_name;
  for (const FrameRef& frame : stack.frames) {
    if (frame->runtime) continue;
    QString text = QString::fromStdString(frame->function);
    if (frame->line != 0) text += ' ' + QString::fromStdString(frame->location()).section('/', -1);
    frames << text + (frame->inlined ? " inlined" : "");
  }
  return frames.join("; ");
}

QString host_with_lines() {
  return QString("main %1; wait_for_input %2; read_a_byte %3 inlined")
      .arg(marked("host.c", "main"), marked("host.c", "wait"), marked("host.c", "read"));
}

struct Named {
  QString stack;
  QString problems;
};

Named name_blocked(Subject& subject) {
  symbols::Symbolizer symbolizer({});
  const QString stack = described(*symbolizer.name(subject.blocked_stack()));
  return {stack, QString::fromStdString(problems_of(symbolizer))};
}

Named name_blocked(const std::vector<std::string>& command) {
  Subject subject(command);
  return name_blocked(subject);
}

// A debuginfod server on loopback, which answers every request with one file.
class DebugServer {
 public:
  explicit DebugServer(const QByteArray& file) : socket_(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
    sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    auto* generic = reinterpret_cast<sockaddr*>(&address);
    if (bind(socket_.get(), generic, size) != 0 || listen(socket_.get(), 8) != 0 ||
        getsockname(socket_.get(), generic, &size) != 0)
      fail("cannot listen on loopback");
    url = QString("http://127.0.0.1:%1").arg(ntohs(address.sin_port));
    const QByteArray answer =
        "HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: " + QByteArray::number(file.size()) +
        "\r\n\r\n" + file;
    thread_ = std::jthread([this, answer] {
      while (const FileDescriptor client{accept4(socket_.get(), nullptr, nullptr, SOCK_CLOEXEC)}) {
        ++connections;
        std::array<char, 4096> request{};
        if (recv(client.get(), request.data(), request.size(), 0) > 0)
          send(client.get(), answer.data(), static_cast<std::size_t>(answer.size()), MSG_NOSIGNAL);
      }
    });
  }
  ~DebugServer() { shutdown(socket_.get(), SHUT_RDWR); }

  QString url;
  std::atomic<int> connections = 0;

 private:
  FileDescriptor socket_;
  std::jthread thread_;
};

}  // namespace

class TestNames : public QObject {
  Q_OBJECT

  Sandbox box_;

  [[nodiscard]] std::string path(const QString& name) const { return box_.path(name); }
  [[nodiscard]] bool has_namespaces() const {
    return box_.run({"unshare", "-Urmpf", "mount", "-t", "tmpfs", "none", "/tmp"}).status == 0;
  }
  // The script runs in the sandbox's folder, as the first process of namespaces of its own.
  [[nodiscard]] std::vector<std::string> contained(const std::string& script) const {
    return {"unshare", "-Urmpf", "--kill-child", "sh", "-ec", "cd \"$0\"; " + script, path(".")};
  }

 private Q_SLOTS:
  void initTestCase() {
    build(
        box_,
        "gcc -O2 -g -Wl,--build-id $P/host.c -o host -ldl; objcopy --only-keep-debug host host-symbols\n"
        "gcc -O1 -g -Wl,--build-id $P/host.c -Dwait_for_input=impostor -o other -ldl\n"
        "strip host -o stripped; gcc -O2 -g -fno-toplevel-reorder -shared -fPIC $P/library.c -o library.so");
  }

  void symbols_become_the_names_in_the_source_data() {
    QTest::addColumn<QString>("symbol");
    QTest::addColumn<QString>("name");
    const auto row = [](const char* symbol, const char* name) { QTest::newRow(symbol) << symbol << name; };
    row("parse.part.0.cold", "parse");
    row("memcpy@@GLIBC_2.14", "memcpy");
    row("main.coldStart", "main.coldStart");
    row("_ZN5store4nameB5cxx11Ev.isra.0", "store::name");
    row("_ZN5storeplERKNS_1AES2_", "store::operator+");
    row("_ZZ4mainENKUlvE_clEv", "main::{lambda()#1}::operator()");
    row("_ZN3app5store3get17h0123456789abcdefE.llvm.123", "app::store::get");
    row("_RNvNtCs1234_3app5store3get", "app::store::get");
    row("_Zgarbage", "_Zgarbage");
  }
  void symbols_become_the_names_in_the_source() {
    QFETCH(const QString, symbol);
    QTEST(QString::fromStdString(symbols::readable_name(symbol.toStdString())), "name");
  }

  void a_short_symbol_for_a_vast_name_is_cut() {
    // Each argument is the one before it, twice.
    std::string symbol = "_Z1fI1pIiiE";
    for (const char digit : std::string("123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"))
      symbol += fmt::format("S0_IS{0}_S{0}_E", digit);
    const std::string name = symbols::readable_name(symbol + "Evv");
    QVERIFY2(name.starts_with("f<p<int, int>") && name.ends_with("...") && name.size() < 3000, name.c_str());
  }

  void cpp_frames_have_their_names_and_lines_data() {
    QTest::addColumn<QString>("compiler");
    for (const char* compiler : {"g++ -O2 -g", "g++ -O0 -gdwarf-4", "g++ -O2 -g -gz -flto", "clang++ -O2 -g",
                                 "clang++ -O2 -gdwarf-4 -ffunction-sections -Wl,--gc-sections"})
      QTest::newRow(compiler) << compiler;
  }
  void cpp_frames_have_their_names_and_lines() {
    QFETCH(const QString, compiler);
    SKIP_WITHOUT(compiler.section(' ', 0, 0));
    build(box_, "here=$PWD; cd $P; " + compiler + " names.cpp -o $here/names");
    Subject subject({path("names")});
    const auto line = [](const char* mark) { return marked("names.cpp", mark); };
    const Named named = name_blocked(subject);
    QCOMPARE(named.stack, QString("main %1; store::Server::Server %2; store::Cache<int>::get %3; "
                                  "store::Cache<int>::fill %4 inlined; "
                                  "store::(anonymous namespace)::read_a_byte %5 inlined")
                              .arg(line("main"), line("server"), line("get"), line("fill"), line("read")));
    QVERIFY2(!named.problems.contains("/names "), qPrintable(named.problems));
    const StackRef stack = symbols::Symbolizer({}).name(subject.blocked_stack());
    QVERIFY(std::filesystem::equivalent(stack->own_frame()->file,
                                        SOURCE_DIR "/tests/symbols/programs/names.cpp"));
  }

  void rust_frames_have_their_names_and_lines_data() {
    QTest::addColumn<QString>("flags");
    QTest::newRow("the default symbols") << "";
    QTest::newRow("v0 symbols") << "-C symbol-mangling-version=v0";
  }
  void rust_frames_have_their_names_and_lines() {
    QFETCH(const QString, flags);
    SKIP_WITHOUT("rustc");
    build(box_, "rustc -O -g " + flags + " $P/names.rs -o rusty");
    QCOMPARE(name_blocked({path("rusty")}).stack,
             QString("main; names::main %1; <names::store::Cache as names::store::Source>::get %2; "
                     "names::store::read_a_byte %3 inlined")
                 .arg(marked("names.rs", "main"), marked("names.rs", "get"), marked("names.rs", "read")));
  }

  void a_variable_is_named_with_the_offset_within_it() {
    Subject subject({path("host"), "read"});
    const symbols::RawStack stack = subject.blocked_stack();
    const QString line = box_.run({"sh", "-c", "nm host | grep host_table"}).out;
    const std::uint64_t table =
        subject.space()
            .loaded_at({stack.frames.back().module, line.left(16).toULongLong(nullptr, 16)})
            .value();
    symbols::Symbolizer symbolizer({});
    QCOMPARE(symbolizer.name_of_variable(subject.space().variable_at(table).value()), "host_table");
    QCOMPARE(symbolizer.name_of_variable(subject.space().variable_at(table + 40).value()), "host_table+0x28");
    QVERIFY(!subject.space().variable_at(table + (1 << 20)));
  }

  void a_debug_link_is_followed_only_to_the_right_file_data() {
    QTest::addColumn<QString>("flags");
    QTest::addColumn<QString>("folder");
    QTest::newRow("by build id") << "-Wl,--build-id"
                                 << ".";
    QTest::newRow("by checksum") << "-Wl,--build-id=none"
                                 << ".debug";
  }
  void a_debug_link_is_followed_only_to_the_right_file() {
    QFETCH(const QString, flags);
    QFETCH(const QString, folder);
    const Sandbox box;
    build(box,
          QString("gcc -O2 -g %1 $P/host.c -o host -ldl; mkdir -p %2; objcopy --only-keep-debug host %2/d\n"
                  "objcopy --strip-all --add-gnu-debuglink=%2/d host")
              .arg(flags, folder));
    Subject subject({box.path("host"), "read"});
    QCOMPARE(name_blocked(subject).stack, host_with_lines());
    build(box, "cp " + box_.file("other") + ' ' + folder + "/d");
    const Named named = name_blocked(subject);
    CHECK_CONTAINS(named.stack, QRegularExpression("^host\\+0x\\w+; host\\+0x\\w+$"));
    CHECK_CONTAINS(named.problems, "host is stripped");
  }

  void what_dwz_has_moved_to_a_shared_file_is_found() {
    SKIP_WITHOUT("dwz");
    build(box_, "cp host first; cp host second; dwz -m shared.dwz first second");
    Subject subject({path("first"), "read"});
    QCOMPARE(name_blocked(subject).stack, host_with_lines());
    build(box_, "rm shared.dwz");
    const Named named = name_blocked(subject);
    QCOMPARE(named.stack, "main; wait_for_input");
    CHECK_CONTAINS(named.problems, "incomplete");
  }

  void the_c_librarys_debug_package_is_found_by_build_id() {
    if (box_.run({"dpkg", "-s", "libc6-dbg"}).status != 0) QSKIP("libc6-dbg is not installed");
    Subject subject({path("host"), "read"});
    const StackRef stack = symbols::Symbolizer({}).name(subject.blocked_stack());
    CHECK_CONTAINS(QString::fromStdString(stack->text()), "__libc_start_call_main;main");
    CHECK_CONTAINS(QString::fromStdString(stack->frames.back()->location()),
                   QRegularExpression("\\.[cS]:\\d+$"));
  }

  void mini_debug_info_gives_names_without_lines() {
    SKIP_WITHOUT("xz");
    build(box_,
          "objcopy --strip-debug host-symbols mini; xz mini\n"
          "objcopy --add-section .gnu_debugdata=mini.xz stripped with-mini");
    const Named named = name_blocked({path("with-mini"), "read"});
    QCOMPARE(named.stack, "main; wait_for_input");
    CHECK_CONTAINS(named.problems, "with-mini has no debug information");
  }

  void a_stripped_library_has_only_the_exported_names_that_cover_the_address() {
    build(box_, "strip library.so -o bare.so");
    const QString start = box_.run({"sh", "-c", "nm library.so | grep library_hidden"}).out.left(16);
    const Named named = name_blocked({path("host"), "read", path("bare.so")});
    CHECK_CONTAINS(named.stack, QString("; enter; library_entry; bare.so+0x%1; wait_for_input")
                                    .arg(start.toULongLong(nullptr, 16), 0, 16));
    CHECK_CONTAINS(named.problems,
                   "bare.so is stripped, so only its exported functions have names, and none has "
                   "lines. Build it with -g");
  }

  void the_hint_for_a_systems_program_names_its_debug_package() {
    if (box_.run({"dpkg", "-s", "dash"}).status != 0 || box_.run({"dpkg", "-s", "dash-dbgsym"}).status == 0)
      QSKIP("it needs Debian's dash, without its debug package");
    CHECK_CONTAINS(name_blocked({"/bin/dash", "-c", "echo; read line"}).problems, "usually dash-dbgsym.");
  }

  void generated_code_is_named_by_the_perf_map_as_it_grows() {
    Subject subject({path("host"), "generated"});
    const symbols::RawStack raw = subject.blocked_stack();
    symbols::Symbolizer symbolizer({});
    const auto outermost = [&] { return described(*symbolizer.name(raw)).section("; ", 0, 1); };
    QCOMPARE(outermost(), "[cut short]; [generated code]");
    CHECK_CONTAINS(QString::fromStdString(problems_of(symbolizer)), "/tmp/perf-PID.map");

    const std::string map = fmt::format("/tmp/perf-{}.map", subject.pid());
    const auto remove = qScopeGuard([&] { std::filesystem::remove(map); });
    const std::uint64_t page = raw.frames.back().value & ~std::uint64_t{0xfff};
    std::ofstream file(map);
    file << fmt::format("not a line\n{:x} 1 too short\n{:x} 10 JS:*render app.js", page, page) << std::flush;
    QCOMPARE(outermost(), "[cut short]; [generated code]");
    file << ":7\n" << std::flush;
    QCOMPARE(outermost(), "[cut short]; JS:*render app.js:7");
    file << fmt::format("0x{:x} 20 in its place\n", page) << std::flush;
    QCOMPARE(outermost(), "[cut short]; in its place");

    // An earlier process with the same id has left it.
    std::filesystem::last_write_time(map, std::filesystem::last_write_time(map) - std::chrono::hours(1));
    CHECK_CONTAINS(name_blocked(subject).stack, "[generated code]");
  }

  void a_containers_perf_map_is_in_its_own_tmp_under_its_own_id() {
    if (!has_namespaces()) QSKIP("this machine refuses user namespaces");
    Subject subject(contained("mount -t tmpfs none /tmp; exec ./host generated"));
    std::ofstream(fmt::format("/proc/{}/root/tmp/perf-1.map", subject.pid()))
        << fmt::format("{:x} 1 contained\n", subject.blocked_stack().frames.back().value);
    CHECK_CONTAINS(name_blocked(subject).stack, "[cut short]; contained; wait_for_input");
  }

  void a_containers_files_are_used_and_not_ours_at_the_same_path() {
    if (!has_namespaces()) QSKIP("this machine refuses user namespaces");
    if (!QFileInfo::exists("/usr/lib/debug")) QSKIP("there is no /usr/lib/debug to mount on");
    build(box_, "mkdir inside; cp other inside/app");
    QCOMPARE(name_blocked(contained("mount -t tmpfs none inside; mount -t tmpfs none /usr/lib/debug\n"
                                    "id=$(readelf -n host | sed -n 's|.*Build ID: \\(..\\)|\\1/|p')\n"
                                    "install -D host-symbols /usr/lib/debug/.build-id/$id.debug\n"
                                    "cp stripped inside/app; exec inside/app read"))
                 .stack,
             host_with_lines());
  }

  void recording_follows_dlopen_and_exec_data() { add_a_row_for_each_of_the_rights(); }
  void recording_follows_dlopen_and_exec() {
    QFETCH(const Rights, rights);
    const Sandbox box;
    build(box, "cp " + box_.file("host") + ' ' + box_.file("library.so") +
                   " .; gcc -O2 -shared -fPIC -DENTRY=second_entry -DHIDDEN=second_hidden $P/library.c -o "
                   "second.so");
    // Without random addresses, the second library is where the first was.
    const bool is_fixed = box.run({"setarch", "-R", "true"}, rights).status == 0;
    box.record(QStringList{"-F", "997", "--"} + (is_fixed ? QStringList{"setarch", "-R"} : QStringList{}) +
                   QStringList{"./host", "work", "./library.so", "./host", "work", "./second.so"},
               rights);
    QStringList found;
    for (const QJsonObject& row : box.report("stacks"))
      found << row["state"].toString() + ' ' + row["stack"].toString();
    for (const QString state : {"blocked", "on-cpu"}) {
      if (state == "on-cpu" && !perf_works(rights)) continue;
      for (const char* library : {"library", "second"})
        CHECK_CONTAINS(
            found.join('\n'),
            QRegularExpression(
                QString("%1 _start;.*;main;enter;%2_entry;%2_hidden;work_and_sleep").arg(state, library)));
    }
  }

  void nothing_goes_to_a_debuginfod_server_unless_the_flag_asks() {
    const DebugServer server(box_.read("host-symbols"));
    Sandbox box;
    box.set_variable("DEBUGINFOD_URLS", server.url);
    box.set_variable("DEBUGINFOD_CACHE_PATH", box.file("cache"));
    box.set_variable("no_proxy", "*");
    box.record({"--", box_.file("stripped"), "work"});
    CHECK_CONTAINS(box.report("stacks").texts("stack").join('\n'), "stripped+0x");
    QCOMPARE(server.connections.load(), 0);

    box.record({"--debuginfod", "--", box_.file("stripped"), "work"});
    if (box.info("symbols:" + box_.file("stripped")).toString().contains("libdebuginfod"))
      QSKIP("libdebuginfod is not installed");
    CHECK_CONTAINS(box.report("stacks").texts("stack").join('\n'), "main;work_and_sleep");
    QVERIFY(server.connections > 0);

    // The server's one file is not this program's.
    build(box, "strip -o other " + box_.file("other"));
    box.record({"--debuginfod", "--", "./other", "work"});
    QVERIFY(!box.report("stacks").texts("stack").join('\n').contains("work_and_sleep"));
    CHECK_CONTAINS(box.info("symbols:" + box.file("other")).toString(), "No debuginfod server gave");
  }
};

QTEST_GUILESS_MAIN(TestNames)
#include "test_names.moc"
