// Tests that fail on purpose, for test_helpers.cpp to run.
#include "support/property.hpp"
#include "support/sandbox.hpp"

using namespace cs::test;

class FailingTests : public QObject {
  Q_OBJECT

 private Q_SLOTS:
  void cleanup() { qInfo("cleaned up"); }

  void a_helper_fails() {
    const Sandbox box;
    qInfo("sandbox: %s", qPrintable(box.file("")));
    box.record({"--no-such-option"});
    qInfo("ran on");
  }

  void one_row_fails_data() {
    QTest::addColumn<QString>("json");
    QTest::newRow("bad") << "nonsense";
    QTest::newRow("good") << "[]";
  }
  void one_row_fails() {
    QFETCH(QString, json);
    QVERIFY(parse_rows(json).isEmpty());
  }

  void a_helper_fails_where_an_error_is_expected() {
    error_of([] { fail("the helper gave up"); });
    qInfo("ran on");
  }

  void the_product_throws() { throw std::runtime_error("out of luck"); }

  void the_last_passes() { QVERIFY(parse_rows("[{}]").size() == 1); }
};

QTEST_GUILESS_MAIN(FailingTests)
#include "failing_tests.moc"
