#include "base/text.hpp"
#include "core/known_hosts.hpp"
#include "core/text.hpp"
#include "dialogs/askpass.hpp"
#include "pages/dashboard_page.hpp"
#include "query/call_reference.hpp"
#include "record/arguments.hpp"
#include "record/child.hpp"
#include "store/library.hpp"
#include "style/theme.hpp"
#include "window/main_window.hpp"
#include "window/picture.hpp"

#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <CLI/CLI.hpp>

#include <QApplication>
#include <QSocketNotifier>

#include <csignal>

namespace cs::ui {
namespace {

constexpr int bad_input = 2;
constexpr int recording_failed = 125;

constexpr const char* examples =
    R"(With no arguments it opens the start page. A FILE is a session, saved or still being recorded,
or a file of another tool, which is imported into the library.

Examples:
  cyclescope-gui run.cyclescope
  cyclescope-gui run.cyclescope --call 89765123456:5210000
  cyclescope-gui -- g++ -c big.cpp
  cyclescope-gui -I 10 -p 4242
  cyclescope-gui -F 997 -- ./server
  cyclescope-gui --time 'Cache::*' -- ./server
  cyclescope-gui --host web1 -p 4242
  cyclescope-gui run.cyclescope --png run.png --view histogram --name infer
  cyclescope-gui run.cyclescope --png spike.png --view timeline --from 10 --to 12.5
  cyclescope-gui fixed.cyclescope --png proof.png --before run.cyclescope)";

struct Arguments {
  std::optional<std::string> file;
  std::optional<std::string> call;
  std::optional<record::Options> recording;
  record::Host host;  // with no program, unless --remote-path has named one
  std::optional<std::string> png;
  PictureRequest picture;
  std::optional<std::string> before;
  TimeRange before_range;
};

void tell(std::string_view message) { std::cerr << "cyclescope-gui: " + escape_controls(message) + "\n"; }

QSize parse_size(const std::string& text) {
  const QStringList sides = QString::fromStdString(text).split('x');
  const QSize size = sides.size() == 2 ? QSize(sides[0].toInt(), sides[1].toInt()) : QSize();
  if (std::min(size.width(), size.height()) < 100 || std::max(size.width(), size.height()) > 8192) {
    throw Error("--size takes WIDTHxHEIGHT, each from 100 to 8192, not '{}'", text);
  }
  return size;
}

Arguments parse(CLI::App& app, const record::SplitArguments& words) {
  Arguments arguments;
  record::Options options;
  record::define_options(app, options);
  const std::vector<CLI::Option*> recording_options = app.get_options();
  app.prefix_command(false)->allow_extras();
  app.set_version_flag("-V,--version", "cyclescope-gui " CYCLESCOPE_VERSION, "Print the version and exit");
  CLI::Option* file =
      app.add_option("FILE", arguments.file, "A session to open, or its name in the library")->type_name("");
  const auto in_library = [](const std::string& text) { return store::file_or_named_session(text).string(); };
  file->transform(in_library);
  CLI::Option* call =
      app.add_option("--call", arguments.call, "Open FILE at this call or turn, as an exemplar gives it")
          ->type_name("START_NS:DURATION_NS")
          ->needs(file);
  CLI::Option* png =
      app.add_option("--png", arguments.png, "Write a picture of FILE, with no display, and exit")
          ->type_name("OUT");
  app.add_option("--view", arguments.picture.view,
                 "dashboard (the default), timeline, costs, histogram or flame")
      ->type_name("VIEW")
      ->needs(png);
  app.add_option("--name", arguments.picture.name, "The scope, turns, event type or counter to show")
      ->type_name("NAME")
      ->needs(png);
  app.add_option_function<std::string>(
         "--size", [&](const std::string& text) { arguments.picture.size = parse_size(text); },
         "In pixels (default 1600x900)")
      ->type_name("WxH")
      ->needs(png);
  record::add_range_options(app, arguments.picture.range, "", png);
  CLI::Option* before =
      app.add_option("--before", arguments.before, "Picture FILE's change from this session")
          ->type_name("FILE")
          ->needs(png)
          ->excludes(call)
          ->transform(in_library);
  record::add_range_options(app, arguments.before_range, "before", before);
  app.footer(examples);
  app.parse(std::vector(words.ours.rbegin(), words.ours.rend()));

  options.command = record::command_in(app, words);
  const bool records =
      !options.command.empty() ||
      std::any_of(recording_options.begin(), recording_options.end(), [](const CLI::Option* option) {
        return option->count() > 0 && !option->check_lname("host") && !option->check_lname("remote-path");
      });
  arguments.host = {options.host.name, app.count("--remote-path") > 0 ? options.host.program : ""};
  if (arguments.host && arguments.file)
    throw Error(
        "--host does not go with a FILE; open a host's session from the Sessions page, or use 'cyclescope "
        "pull'");
  if (records && arguments.file) throw Error("give one session to open, or a command to record after --");
  if (arguments.png && !arguments.file) throw Error("--png needs a session's FILE");
  if (records) arguments.recording = options;
  return arguments;
}

std::optional<query::WorstCall> call_to_open(const Arguments& arguments) {
  if (!arguments.call) return std::nullopt;
  store::Session session(arguments.file.value_or(""));
  const store::Session::Snapshot snapshot(session);
  return query::call_referred_to(session, *arguments.call);
}

// Qt gets no arguments, so it can take none of the command's for its own.
class Application {
 public:
  explicit Application(char* name) : name_(name) {
    QApplication::setOrganizationName("cyclescope");
    QApplication::setApplicationName("cyclescope");
    QGuiApplication::setDesktopFileName("cyclescope");
    Theme::instance().apply(Theme::remembered());
  }

 private:
  int count_ = 1;
  char* name_;
  QApplication qt_{count_, &name_};
};

int write_picture(const Arguments& arguments, char* name) {
  qputenv("QT_QPA_PLATFORM", "offscreen");
  qputenv("QT_LOGGING_RULES", "*.warning=false");
  qputenv("QT_ENABLE_HIGHDPI_SCALING", "0");
  const Application application(name);
  const std::filesystem::path session = arguments.file.value_or("");
  const std::filesystem::path png = arguments.png.value_or("");
  if (store::is_same_file(session, png) || store::is_same_file(arguments.before.value_or(session), png))
    throw Error("the picture would replace the session; give --png another name");
  PictureRequest request = arguments.picture;
  request.call = call_to_open(arguments);
  write_png(from_path(png),
            arguments.before
                ? picture_of_comparison({*arguments.before, arguments.before_range}, session, request)
                : picture_of_session(session, request));
  return 0;
}

// A stopping signal closes the window, so that a recording is left whole. Call this before any thread starts.
FileDescriptor take_signals() {
  sigset_t stops;
  sigemptyset(&stops);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction action {};
    if (signal != SIGHUP || (sigaction(signal, nullptr, &action) == 0 && action.sa_handler != SIG_IGN))
      sigaddset(&stops, signal);
  }
  pthread_sigmask(SIG_BLOCK, &stops, nullptr);
  return FileDescriptor(signalfd(-1, &stops, SFD_CLOEXEC));
}

// ssh runs us with its prompt, and reads the answer from stdout.
int answer_ssh(const char* prompt, char* name) {
  prctl(PR_SET_PDEATHSIG, SIGTERM);  // A cancelled connection takes its question away.
  const Application application(name);
  const std::optional<QString> answer = ask_for_ssh(prompt, qEnvironmentVariable("SSH_ASKPASS_PROMPT"));
  if (answer) std::cout << answer->toStdString() << '\n';
  return answer ? 0 : 1;
}

void start_on_host(MainWindow& window, Arguments& arguments) {
  record::Host& host = arguments.host;
  if (host.program.empty()) host.program = known_host(host.name).host.program;
  if (arguments.recording) arguments.recording->host = host;
  window.choose_host(host);
}

int show_window(Arguments arguments, char* name) {
  if (qEnvironmentVariableIsEmpty("DISPLAY") && qEnvironmentVariableIsEmpty("WAYLAND_DISPLAY") &&
      qEnvironmentVariableIsEmpty("QT_QPA_PLATFORM")) {
    throw Error("there is no display. 'cyclescope record', 'cyclescope report' and --png need none");
  }
  const FileDescriptor stops = take_signals();
  const Application application(name);
  MainWindow window;
  const QSocketNotifier notifier(stops.get(), QSocketNotifier::Read);
  QObject::connect(&notifier, &QSocketNotifier::activated, &window, [&window] {
    window.close();
    QCoreApplication::exit();
  });
  try {
    if (arguments.host) start_on_host(window, arguments);
    const std::optional<query::WorstCall> call = call_to_open(arguments);
    if (arguments.file) window.open_session(*arguments.file);
    if (call) window.dashboard()->session().go_to(*call);
    if (arguments.recording) window.start_recording(*arguments.recording);
  } catch (const record::LaunchError& error) {
    tell(error.what());
    return error.status();
  } catch (const Error& error) {
    tell(error.what());
    if (arguments.recording) return recording_failed;
    window.show_problem(sentence(error.what()));  // A file manager shows no stderr.
  }
  window.show();
  const int status = QApplication::exec();
  if (const std::string left = window.end_recording(); !left.empty()) tell(left);
  return status;
}

int run(int argc, char** argv) {
  if (argc == 2 && qEnvironmentVariableIsSet(askpass_variable)) return answer_ssh(argv[1], argv[0]);
  CLI::App app("The dashboard for live performance counters and worst-case latency.", "cyclescope-gui");
  try {
    const Arguments arguments = parse(app, record::SplitArguments(argc, argv));
    return arguments.png ? write_picture(arguments, argv[0]) : show_window(arguments, argv[0]);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    throw Error("{}; see 'cyclescope-gui --help'", error.what());
  }
}

}  // namespace
}  // namespace cs::ui

int main(int argc, char** argv) {
  try {
    return cs::ui::run(argc, argv);
  } catch (const std::exception& error) {
    cs::ui::tell(error.what());
    return cs::ui::bad_input;
  }
}
