#include "support/planted.hpp"

namespace cs::test {

Verdicts record_planted(const Sandbox& box, const QString& kind, int count, bool has_scopes, Rights rights,
                        const QStringList& options) {
  QStringList command = options + QStringList{"--", "known_planted", kind, QString::number(count)};
  if (has_scopes) command << "scopes";
  const QStringList lines = box.record(command, rights).out.split('\n', Qt::SkipEmptyParts);
  const Rows worst = box.report("worst", {"--name", has_scopes ? "request" : "turn: worker (*)", "--limit",
                                          QString::number(3 * count + 20)});
  const qint64 origin_ns = box.info("origin_ns").toInteger();

  Verdicts verdicts{static_cast<int>(lines.size())};
  for (const QString& line : lines) {
    const QStringList words = line.split(' ');
    const qint64 middle_ns = words[0].toLongLong() - origin_ns + words[1].toLongLong() / 2;
    const auto row = std::ranges::find_if(worst, [middle_ns](const QJsonObject& call) {
      const qint64 age_ns = middle_ns - call["start_ns"].toInteger();
      return age_ns >= 0 && age_ns < call["duration_ns"].toInteger();
    });
    const QJsonObject found =
        row == worst.end() ? QJsonObject{{"explanation", "it is not among the worst"}} : *row;
    const QString said = line + ": " + found["explanation"].toString();
    const QString holder_stack = found["holder_stack"].toString();
    const bool has_right_holder = holder_stack.contains("planted::" + words[4]);
    // Time that a hypervisor steals from the holder has no stack, and counts as the kernel's.
    const bool names_a_holder = !holder_stack.isEmpty() && holder_stack != "[kernel]";
    if (found["function"].toString().isEmpty()) {
      verdicts.unnamed << said;
    } else if (found["function"] != "planted::" + words[2] ||
               !found["location"].toString().endsWith("planted.cpp:" + words[3]) ||
               (names_a_holder && !has_right_holder)) {
      verdicts.wrong << said;
    } else {
      verdicts.right << found;
      verdicts.holders += has_right_holder ? 1 : 0;
    }
  }
  return verdicts;
}

}  // namespace cs::test
