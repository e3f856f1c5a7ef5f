#include "export/folded_export.hpp"

#include "base/text.hpp"
#include "query/stack_walk.hpp"
#include "store/temporary_file.hpp"

#include <map>

namespace cs::exporting {

std::vector<std::string> export_folded(store::Session& session, TimeRange range,
                                       const std::filesystem::path& path) {
  return export_folded_profile(session, {.range = range}, path);
}

std::vector<std::string> export_folded_profile(store::Session& session,
                                               const query::ProfileQuestion& question,
                                               const std::filesystem::path& path) {
  query::Profile profile = query::profile_of(session, question);
  std::map<std::string, Nanos> lines;
  for (const query::Profile::Entry& entry : profile.entries) {
    std::string text = entry.stack->frames.empty() ? cut_short_name : escape_controls(entry.stack->text());
    if (entry.state == query::ThreadState::blocked) text += entry.idle ? ";[idle]" : ";[blocked]";
    query::add_time(lines[text], entry.time_ns);
  }
  store::replace_file(path, [&](std::ostream& out) {
    for (const auto& [text, time_ns] : lines) out << fmt::format("{} {}\n", text, time_ns);
  });
  return std::move(profile.notices);
}

}  // namespace cs::exporting
