// Writes small traces for the tests of the importer.
#pragma once

#include <QByteArrayList>

namespace cs::test {

// Each event is its members, with ' for ". It is on thread 1 unless it has a 'pid'.
inline QByteArray trace_of(const QByteArrayList& events) {
  QByteArrayList objects;
  for (const QByteArray& event : events)
    objects.append("{" + event + (event.contains("'pid'") ? "}" : ",'pid':1,'tid':1}"));
  return QByteArray("[" + objects.join(",\n") + "]").replace('\'', '"');
}

}  // namespace cs::test
