// Records known_server, and holds the worst table against the stalls that the server says it met.
#pragma once

#include "support/planted.hpp"

namespace cs::test {

// By the kind of stall. A request that also lost much time in another way, to a busy machine, has no one
// true cause, and is left out.
inline QMap<QString, Verdicts> record_served(const Sandbox& box, const QStringList& arguments,
                                             Rights rights) {
  const QStringList lines =
      box.record(QStringList{"--", "known_server"} + arguments, rights).out.split('\n', Qt::SkipEmptyParts);
  const Rows worst =
      box.report("worst", {"--name", "request", "--limit", QString::number(3 * lines.size() + 50)});
  const qint64 origin_ns = box.info("origin_ns").toInteger();
  const QMap<QString, QString> truths{{"queue", "queued/request//"},
                                      {"lock", "blocked/look up/server::look_up/mutex"},
                                      {"fsync", "blocked/log/server::write_log/file-sync"}};
  QMap<QString, Verdicts> verdicts;
  for (const QString& line : lines) {
    const QStringList words = line.split(' ');
    const qint64 whole_ns = words[3].toLongLong();
    const qint64 end_ns = words[1].toLongLong() - origin_ns + whole_ns;
    const auto row = std::ranges::find_if(worst, [&](const QJsonObject& call) {
      const qint64 age_ns = end_ns - whole_ns / 2 - call["start_ns"].toInteger();
      return age_ns >= 0 && age_ns < call["duration_ns"].toInteger();
    });
    const QJsonObject found =
        row == worst.end() ? QJsonObject{{"explanation", "it is not among the worst"}} : *row;
    if (4 * words[2].toLongLong() < 3 * std::max(whole_ns, found["duration_ns"].toInteger())) continue;
    Verdicts& of_kind = verdicts[words[0]];
    ++of_kind.planted;
    const QStringList truth = truths[words[0]].split('/');
    bool is_whole = true;
    bool is_wrong = false;
    for (qsizetype part = 0; const char* column : {"cause", "where", "function", "wait"}) {
      const QString said = found[column].toString();
      is_whole &= said == truth[part];
      is_wrong |= said != truth[part++] && !said.isEmpty() && said != "unknown";
    }
    const QString said = line + ": " + found["explanation"].toString();
    is_wrong   ? of_kind.wrong.append(said)
    : is_whole ? of_kind.right.append(found)
               : of_kind.unnamed.append(said);
    of_kind.holders += is_whole && found["holder_stack"].toString().contains("server::evict") ? 1 : 0;
  }
  return verdicts;
}

}  // namespace cs::test
