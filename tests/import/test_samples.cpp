// Files that other people's tools wrote, and the facts that another program worked out from them.
#include "import/rocprof/gpu_definitions.hpp"
#include "store/session.hpp"
#include "support/imports.hpp"

using namespace cs;
using namespace cs::test;

class TestSamples : public QObject {
  Q_OBJECT

  struct Figures {
    qint64 count = 0;
    double total = 0;
    double max = 0;

    void add(double value) {
      ++count;
      total += value;
      max = std::max(max, value);
    }
  };

  static QString path_of(const QString& name) {
    return qEnvironmentVariable("CYCLESCOPE_SAMPLES") + "/" + name;
  }

  static QList<QStringList> rows_of(const QString& name, char separator) {
    QFile file(path_of(name));
    QList<QStringList> rows;
    if (!file.open(QIODevice::ReadOnly)) return rows;
    for (file.readLine(); !file.atEnd();)
      rows.append(QString(file.readLine()).trimmed().remove('"').split(separator));
    return rows;
  }

  // The facts leave out async pairs, which here have names of their own.
  static Figures all_scopes(const Sandbox& box) {
    Figures figures;
    store::Session session(box.path());
    const store::Session::Snapshot snapshot(session);
    session.for_each_call({}, [&](const Call& call) {
      const std::string& name = session.name(call.name).text;
      if (!call.span || (name != "ScheduledTasks" && name != "Source" && name != "PendingTree"))
        figures.add(static_cast<double>(call.duration_ns));
    });
    return figures;
  }

  static Figures figures_of(const Sandbox& box, const QString& kind, const QString& name) {
    if (name == "*") return all_scopes(box);
    if (kind == "scope") {
      const QJsonObject scope = box.report("scopes").named(name);
      return {scope["count"].toInteger(), scope["total_ns"].toDouble(), scope["max_ns"].toDouble()};
    }
    const QJsonObject counter = box.report("counters").named(name);
    if (counter["kind"] == "count")
      return {counter["samples"].toInteger(), counter["total"].toDouble(), counter["max"].toDouble()};
    Figures figures;
    for (const QJsonObject& row : box.report("samples", {"--name", name.section('[', 0, 0)})) {
      if (row["instance"].toString() == name.section('[', 1).remove(']'))
        figures.add(row["value"].toDouble());
    }
    return figures;
  }

 private Q_SLOTS:
  void initTestCase() {
    if (!QFile::exists(path_of("EXPECTED.tsv")))
      QSKIP("other people's files are not kept in the repository; CYCLESCOPE_SAMPLES names a folder of them");
  }

  void each_fact_is_reproduced_data() {
    QTest::addColumn<QStringList>("fact");
    for (const QStringList& fact : rows_of("EXPECTED.tsv", '\t'))
      QTest::newRow(qPrintable(fact[0] + " " + fact[2])) << fact;
  }

  void each_fact_is_reproduced() {
    QFETCH(QStringList, fact);
    const Sandbox box;
    CHECK_SUCCEEDS(import_path(box, path_of(fact[0])));
    const Figures figures = figures_of(box, fact[1], fact[2]);
    const auto exactly = [](double value) { return QString::number(value, 'g', 17); };
    QCOMPARE(QStringList({QString::number(figures.count), exactly(figures.total), exactly(figures.max)}),
             fact.mid(3, 3));
  }

  void the_kernels_agree_with_rocprofs_own_stats() {
    const Sandbox box;
    CHECK_SUCCEEDS(import_path(box, path_of("rocprof/v1-results-laplacian.csv")));
    QStringList expected;
    for (const QStringList& row : rows_of("rocprof/v1-results-laplacian.stats.csv", ','))
      expected.append(row.mid(0, 3).join('|'));
    QCOMPARE(columns_of(box.report("scopes"), "name count total_ns"), expected.join("; "));
    CHECK_REFUSED(import_path(box, path_of("rocprof/v1-results-laplacian.stats.csv")),
                  "v1-results-laplacian.csv' in its place");
  }

  void each_formula_of_each_gpu_parses_or_needs_the_hardware() {
    for (const char* name : {"gpu-metrics/metrics.xml", "gpu-metrics/counter_defs.yaml"}) {
      const std::string path = path_of(name).toStdString();
      int parsed = 0;
      for (const std::string& gpu : importing::read_gpu_definitions(path, "gfx90a").architectures) {
        const importing::GpuDefinitions definitions = importing::read_gpu_definitions(path, gpu);
        for (const importing::GpuMetric& metric :
             gpu_metrics(definitions, hardware_counters(definitions), {})) {
          QVERIFY2(metric.problem.empty() || metric.problem.starts_with("accumulate()"),
                   (gpu + " " + metric.formula.name + ": " + metric.problem).c_str());
          parsed += metric.problem.empty() ? 1 : 0;
        }
      }
      QVERIFY(parsed > 300);
    }
  }

  void a_derived_metric_agrees_with_the_sums_that_the_file_has() {
    const Sandbox box;
    CHECK_SUCCEEDS(
        import_path(box, path_of("rocprof/omniperf-mi200-pmc-perf-wide.csv"),
                    {"--definitions", path_of("gpu-metrics/counter_defs.yaml"), "--gpu", "gfx90a"}));
    const Rows counters = box.report("counters");
    const double hits = counters.named("TCC_HIT")["total"].toDouble();
    const double share = 100 * hits / (hits + counters.named("TCC_MISS")["total"].toDouble());
    QCOMPARE(counters.named("L2CacheHit")["total"].toDouble(), share);
    QCOMPARE(box.report("scopes").first()["L2CacheHit"].toDouble(), share);
  }
};

QTEST_GUILESS_MAIN(TestSamples)
#include "test_samples.moc"
