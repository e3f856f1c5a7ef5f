// Imports files with the real command.
#pragma once

#include "support/sandbox.hpp"

namespace cs::test {

// Into the sandbox's session.
inline Result import_path(const Sandbox& box, const QString& path, const QStringList& more = {}) {
  return box.run(QStringList{"cyclescope", "import", path, "-f", "-o", Sandbox::session} + more);
}

inline Result import_text(const Sandbox& box, const QByteArray& text, const QStringList& more = {}) {
  box.write("input", text);
  return import_path(box, "input", more);
}

// Some columns of a table, as "a|b; c|d". A missing value is "-".
inline QString columns_of(const Rows& rows, const QString& columns) {
  QStringList lines;
  for (const QJsonObject& row : rows) {
    QStringList cells;
    for (const QString& column : columns.split(' '))
      cells.append(row[column].isNull() ? "-" : row[column].toVariant().toString());
    lines.append(cells.join('|'));
  }
  return lines.join("; ");
}

}  // namespace cs::test

#define CHECK_SUCCEEDS(run)                                 \
  do {                                                      \
    const cs::test::Result& checked = (run);                \
    QVERIFY2(checked.status == 0, qPrintable(checked.err)); \
  } while (false)

#define CHECK_REFUSED(run, reason)           \
  do {                                       \
    const cs::test::Result& checked = (run); \
    CHECK_CONTAINS(checked.err, reason);     \
    QCOMPARE(checked.status, 2);             \
  } while (false)
