// Runs the real programs in a folder of their own.
#pragma once

#include "support/failure.hpp"

#include <QJsonArray>
#include <QJsonObject>
#include <QProcess>
#include <QTemporaryDir>

#include <filesystem>

namespace cs::test {

#if defined(__SANITIZE_THREAD__) || defined(__SANITIZE_ADDRESS__)
inline constexpr bool is_sanitized = true;
#else
inline constexpr bool is_sanitized = false;
#endif

// How long a test waits for what should soon be true. A busy disk can hold anything up for seconds.
inline constexpr int patience_ms = 60'000;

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
  // The first row with this name, or an empty one. A row's name is in the first that it has of the columns
  // 'name', 'type', 'kind' and 'key'.
  [[nodiscard]] QJsonObject named(const QString& name) const;
  // Returns -1 if the row or the value is missing.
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

  // The command line that records into `session`. `record` runs it, and fails the test unless it succeeds.
  [[nodiscard]] static QStringList record_command(const QStringList& arguments);
  Result record(const QStringList& arguments, Rights rights = Rights::ours) const;
  // A recorder gives its session a name just after its command has started.
  void await_session() const;
  // Runs 'cyclescope report' on `session`, and fails the test unless that succeeds.
  [[nodiscard]] Rows report(const QString& table, const QStringList& arguments = {}) const;
  [[nodiscard]] QJsonValue info(const QString& key) const { return report("info").named(key)["value"]; }

 private:
  QTemporaryDir folder_;
  QProcessEnvironment environment_ = QProcessEnvironment::systemEnvironment();
};

// Closes the process's input, and waits for it to end.
Result finish(QProcess& process);
// Fails the test if the process does not print this line soon.
void await_line(QProcess& process, const QByteArray& line);
void send_signal(const QProcess& process, int signal);
// Returns once every thread has stopped. SIGCONT lets it go on.
void freeze(const QProcess& process);

// Whether a process with these rights can open a perf event on itself.
bool perf_works(Rights rights);

// The data of a test that fetches the column `rights`.
void add_a_row_for_each_of_the_rights();

}  // namespace cs::test

Q_DECLARE_METATYPE(cs::test::Rights)

// These macros skip a check that the sanitizer itself would upset.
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
