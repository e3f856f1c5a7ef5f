// What becomes of a run when one of the tests' own helpers fails.
#include "support/sandbox.hpp"

using namespace cs::test;

class TestHelpers : public QObject {
  Q_OBJECT

 private Q_SLOTS:
  void a_failing_helper_ends_its_own_test_and_no_other() {
    const Result result = Sandbox().run({BUILD_DIR "/bin/failing_tests"});
    for (const char* line : {
             "FAIL!  : FailingTests::a_helper_fails() a command failed with status 125",
             "FAIL!  : FailingTests::one_row_fails(bad) this is not a JSON array: nonsense",
             "PASS   : FailingTests::one_row_fails(good)",
             "FAIL!  : FailingTests::a_helper_fails_where_an_error_is_expected() the helper gave up",
             "FAIL!  : FailingTests::the_product_throws() an exception left the test: out of luck",
             "PASS   : FailingTests::the_last_passes()",
         })
      CHECK_CONTAINS(result.out, line);
    QCOMPARE(result.status, 4);
    QCOMPARE(result.out.count("ran on"), 0);
    QCOMPARE(result.out.count("cleaned up"), 6);

    const QString folder = QRegularExpression("sandbox: (.*)").match(result.out).captured(1);
    QVERIFY(!folder.isEmpty());
    QVERIFY(!QFile::exists(folder));
  }
};

QTEST_GUILESS_MAIN(TestHelpers)
#include "test_helpers.moc"
