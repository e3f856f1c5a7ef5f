#include "figures.hpp"
#include "usage.hpp"

#include <QJsonDocument>

namespace cs::bench {
namespace {

using test::Sandbox;

void measure_python() {
  Sandbox box;
  box.set_variable("PYTHONPATH", BUILD_DIR "/lib/python3/dist-packages");
  const QStringList command{qEnvironmentVariable("CYCLESCOPE_TEST_PYTHON", "/usr/bin/python3"),
                            SOURCE_DIR "/tests/bench/python_cost.py"};
  const auto print = [](const char* state, const test::Result& result, double most) {
    if (result.status != 0) test::fail(result.err);
    const double empty_ns = number_in(result);
    for (const auto& [kind, ns] :
         {std::pair{"a with block", number_in(result, 1)}, std::pair{"a decorator", number_in(result, 2)}}) {
      print_figure(fmt::format("{}, {}", kind, state),
                   fmt::format("{:.0f} ns: {:.2f} times an empty context manager", ns, ns / empty_ns),
                   fmt::format("at most {}", most), ns / empty_ns <= most);
    }
  };
  print("recorded", box.record(QStringList{"--"} + command), 1.5);
  const qint64 folded = box.report("scopes").integer("empty", "folded");
  print_figure("calls folded meanwhile", std::to_string(folded), "none", folded == 0);
  print("with no recorder", box.run(command), 1);
}

class Torch {
 public:
  // conda-forge's PyTorch is built without ITT, so it gets the guide's library.
  Torch() {
    box_.set_variable("SOURCE", SOURCE_DIR);
    box_.set_variable("PREFIX", prefix_);
    box_.set_variable("PYTHONDONTWRITEBYTECODE", "1");
    box_.set_variable("PYTHONPATH", SOURCE_DIR "/docs/examples:" BUILD_DIR "/lib/python3/dist-packages");
    check(box_.run({"sh", "-ec", R"sh(
      [ -x "$PREFIX/bin/python" ] || micromamba create -y -q -p "$PREFIX" -c conda-forge pytorch-cpu
      clients=$("$SOURCE/tests/add_ons/fetch-clients")
      c++ -std=c++20 -O2 -shared -fPIC -o itt.so "$SOURCE/docs/examples/itt_for_pytorch.cc" \
        -I"$PREFIX/include" -I"$clients/include" -L"$PREFIX/lib" -ltorch_cpu -lc10 "$clients/lib/libittnotify.a")sh"}));
  }

  // With no options for the recorder, it runs alone.
  QJsonObject run(const char* mode, int steps, const QStringList& options = {"--annotations", "itt"}) const {
    const QString script =
        "import runpy, torch; torch.ops.load_library('itt.so'); runpy.run_path('" SOURCE_DIR
        "/tests/bench/torch_steps.py', run_name='__main__')";
    const QStringList command{prefix_ + "/bin/python", "-c", script, mode, QString::number(steps)};
    const auto process = box_.start(
        options.empty() ? command : Sandbox::record_command(options + QStringList{"--"} + command));
    process->waitForFinished(-1);
    return QJsonDocument::fromJson(check(test::finish(*process)).out.toUtf8()).object();
  }

  [[nodiscard]] const Sandbox& box() const { return box_; }

 private:
  static test::Result check(const test::Result& result) {
    if (result.status != 0) test::fail(result.err);
    return result;
  }

  Sandbox box_;
  QString prefix_ = qEnvironmentVariable("PYTORCH_PREFIX", BUILD_DIR "/pytorch");
};

// Returns the operators' calls in one step.
double print_operator_counts(const Torch& torch) {
  constexpr int steps = 1000;
  const QJsonObject theirs = torch.run("counts", steps);
  QJsonObject ours;
  double calls = 0;
  for (const QJsonObject& row : torch.box().report("scopes")) {
    const QString name = row["name"].toString();
    if (!name.startsWith("aten::")) continue;
    ours[name] = row["count"];
    calls += row["count"].toDouble();
  }
  const bool are_equal = !ours.empty() && ours == theirs;
  print_figure("each operator's count",
               fmt::format("{} operators, {:.0f} calls: {} torch.profiler's {}", ours.size(), calls,
                           are_equal ? "the same as" : "NOT as in", theirs.size()),
               "the same", are_equal);
  return calls / steps;
}

void print_planted_step(const Torch& torch) {
  torch.run("planted", 2000);
  const QString explanation = torch.box()
                                  .report("worst", {"--name", "step", "--tag", "results=20000"})
                                  .value(0)["explanation"]
                                  .toString();
  print_figure("a planted slow step", explanation.toStdString(), "in aten::topk",
               explanation.contains("aten::topk"));
}

void print_long_run(const Torch& torch) {
  const int steps =
      static_cast<int>(100'000 * qEnvironmentVariable("CYCLESCOPE_BENCH_SCALE", "1").toDouble());
  const auto print_memory = [steps](const char* figure, const QJsonObject& memory, int place) {
    const double early_mb = memory["early"][place].toDouble();
    const double late_mb = memory["late"][place].toDouble();
    print_figure(
        figure,
        fmt::format("{:.1f} MB after {} steps, {:.1f} MB after {}", early_mb, steps / 5, late_mb, steps),
        "within 5 MB", late_mb - early_mb <= 5);
  };
  print_memory("the recorder's memory, --no-stacks",
               torch.run("memory", steps, {"--annotations", "itt", "--no-stacks"}), 1);
  const QJsonObject memory = torch.run("memory", steps);
  print_memory("the recorder's memory, with stacks", memory, 1);
  print_memory("the program's memory", memory, 0);
  const auto our_bytes = static_cast<double>(std::filesystem::file_size(torch.box().path()));
  const double their_bytes = torch.run("trace", steps, {})["bytes"].toDouble();
  print_figure("the session file",
               fmt::format("{:.1f} MB: 1/{:.0f} of a trace of {:.0f} MB", our_bytes / 1e6,
                           their_bytes / our_bytes, their_bytes / 1e6),
               "under 1/20", 20 * our_bytes < their_bytes);
}

void measure_pytorch() {
  const Torch torch;
  const double operators = print_operator_counts(torch);
  print_planted_step(torch);
  const QJsonObject added = torch.run("costs", 200);
  const double our_ns = added["ours"].toDouble() / operators;
  const double their_ns = added["theirs"].toDouble() / operators;
  print_figure(
      "added to an operator",
      fmt::format("{:.0f} ns: {:.2f} times torch.profiler's {:.0f} ns", our_ns, our_ns / their_ns, their_ns),
      "under 1", our_ns < their_ns);
  print_long_run(torch);
}

const Benchmark python_benchmark("python", measure_python);
const Benchmark pytorch_benchmark("pytorch", measure_pytorch, Benchmark::Runs::when_named);

}  // namespace
}  // namespace cs::bench
