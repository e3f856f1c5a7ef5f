// Runs the real programs in a folder of their own.
#pragma once

#include <QJsonArray>
#include <QJsonObject>
#include <QProcess>
#include <QTemporaryDir>
#include <QTest>

#include <filesystem>

namespace cs::test {

enum class Rights : std::uint8_t {
  ours,
  no_root,  // as 'nobody' if we are root
  no_perf,  // also with every perf event refused, as on stock Debian
};

struct Result {
  int status = -1;  // 128 + N after signal N
  QString out;
  QString err;
};

// A table of a report, as its JSON gives it.
class Rows : public QList<QJsonObject> {
 public:
  // The first row whose first-named key has this value: 'name', 'type', 'kind' or 'key'. Empty if there is
  // none.
  [[nodiscard]] QJsonObject named(const QString& name) const;
  // -1 if it is missing.
  [[nodiscard]] qint64 integer(const QString& name, const QString& column) const {
    return named(name)[column].toInteger(-1);
  }
  [[nodiscard]] QStringList texts(const QString& column) const;
};

Rows parse_rows(const QString& json);

class Sandbox {
 public:
  static constexpr const char* session = "s.cyclescope";

  Sandbox();

  [[nodiscard]] QString file(const QString& name) const { return folder_.filePath(name); }
  [[nodiscard]] std::filesystem::path path(const QString& name = session) const {
    return file(name).toStdString();
  }
  void write(const QString& name, const QByteArray& bytes) const;
  [[nodiscard]] QByteArray read(const QString& name) const;
  void set_variable(const QString& name, const QString& value) { environment_.insert(name, value); }

  // The build's programs are on the PATH.
  [[nodiscard]] std::unique_ptr<QProcess> start(const QStringList& command,
                                                Rights rights = Rights::ours) const;
  Result run(const QStringList& command, Rights rights = Rights::ours) const;

  // 'cyclescope record' into `session`. `record` ends the test unless it succeeds.
  [[nodiscard]] static QStringList record_command(const QStringList& arguments);
  Result record(const QStringList& arguments, Rights rights = Rights::ours) const;
  // Ends the test unless it succeeds.
  [[nodiscard]] Rows report(const QString& table, const QStringList& arguments = {}) const;
  [[nodiscard]] QJsonValue info(const QString& key) const { return report("info").named(key)["value"]; }

 private:
  QTemporaryDir folder_;
  QProcessEnvironment environment_ = QProcessEnvironment::systemEnvironment();
};

Result finish(QProcess& process);
// Ends the test if the process does not print this line soon.
void await_line(QProcess& process, const QByteArray& line);
void send_signal(const QProcess& process, int signal);
// Returns once every thread has stopped. SIGCONT lets it go on.
void freeze(const QProcess& process);

// Whether a process with these rights can open a perf event on itself.
bool perf_works(Rights rights);

// For a test that fetches `rights`.
void add_a_row_for_each_of_the_rights();

}  // namespace cs::test

Q_DECLARE_METATYPE(cs::test::Rights)

// For checks that a sanitizer itself would upset.
#if defined(__SANITIZE_THREAD__)
#define SKIP_UNDER_TSAN(why) QSKIP("not under ThreadSanitizer: " why)
#else
#define SKIP_UNDER_TSAN(why) static_cast<void>(0)
#endif
#if defined(__SANITIZE_THREAD__) || defined(__SANITIZE_ADDRESS__)
#define SKIP_UNDER_SANITIZERS(why) QSKIP("not under sanitizers: " why)
#else
#define SKIP_UNDER_SANITIZERS(why) static_cast<void>(0)
#endif

// Fails unless `text` holds `part`, and shows the text.
#define CHECK_CONTAINS(text, part)                                                 \
  do {                                                                             \
    const QString& whole_text = (text);                                            \
    QVERIFY2(whole_text.contains(part), qPrintable("the text is: " + whole_text)); \
  } while (false)

#define CHECK_BETWEEN(value, low, high)                                                 \
  do {                                                                                  \
    const auto number = static_cast<double>(value);                                     \
    QVERIFY2(number >= static_cast<double>(low) && number <= static_cast<double>(high), \
             qPrintable(QString("%1 is %2, not from %3 to %4")                          \
                            .arg(#value)                                                \
                            .arg(number, 0, 'g', 12)                                    \
                            .arg(static_cast<double>(low), 0, 'g', 12)                  \
                            .arg(static_cast<double>(high), 0, 'g', 12)));              \
  } while (false)
