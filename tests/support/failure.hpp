// Lets a helper fail the test that called it, while the program goes on to the next test.
//
// QVERIFY only returns from the function that it is in, and QTest ends the whole program when an exception
// leaves a test. So helpers throw, and this header replaces QTest's main macros with ones that catch around
// each test function.
#pragma once

#include <QTest>

#include <stdexcept>

namespace cs::test {

class Failure : public std::runtime_error {
 public:
  Failure(const QString& message, const char* source_file, int source_line)
      : std::runtime_error(message.toStdString()), file(source_file), line(source_line) {}

  const char* file;
  int line;
};

// Fails the running test, or its row of data, and skips the rest of it. Call it on the test's own thread, or
// through a std::future, and never from a destructor or from inside an event loop.
[[noreturn]] inline void fail(const QString& message, const char* file = __builtin_FILE(),
                              int line = __builtin_LINE()) {
  throw Failure(message, file, line);
}

// QTest calls each test function through the table that moc wrote. This class shows it a copy with a catch in
// between.
template <typename Tests>
class CatchingTests : public Tests {
 public:
  [[nodiscard]] const QMetaObject* metaObject() const override {
    static const QMetaObject catching = [] {
      QMetaObject copy = Tests::staticMetaObject;
      copy.d.static_metacall = call_and_catch;
      return copy;
    }();
    return &catching;
  }

 private:
  static void call_and_catch(QObject* tests, QMetaObject::Call call, int index, void** arguments) {
    try {
      Tests::staticMetaObject.d.static_metacall(tests, call, index, arguments);
    } catch (const Failure& failure) {
      QTest::qFail(failure.what(), failure.file, failure.line);
    } catch (const std::exception& error) {
      QTest::qFail(qPrintable(QString("an exception left the test: ") + error.what()), __FILE__, __LINE__);
    }
  }
};

template <typename Application, typename Tests>
int run_tests(int argc, char** argv) {
  const Application application(argc, argv);
  Application::setAttribute(Qt::AA_Use96Dpi);
  CatchingTests<Tests> tests;
  return QTest::qExec(&tests, argc, argv);
}

}  // namespace cs::test

#undef QTEST_GUILESS_MAIN
#define QTEST_GUILESS_MAIN(Tests) \
  int main(int argc, char** argv) { return cs::test::run_tests<QCoreApplication, Tests>(argc, argv); }

#undef QTEST_MAIN
#define QTEST_MAIN(Tests) \
  int main(int argc, char** argv) { return cs::test::run_tests<QApplication, Tests>(argc, argv); }
