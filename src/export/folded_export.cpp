#include "export/folded_export.hpp"

#include "base/text.hpp"
#include "query/stack_walk.hpp"
#include "store/session_file.hpp"

#include <fstream>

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
  const store::TemporaryFile draft(path);
  std::ofstream out(draft.path(), std::ios::binary);
  for (const auto& [text, time_ns] : lines) out << fmt::format("{} {}\n", text, time_ns);
  out.close();
  if (!out || rename(draft.path().c_str(), path.c_str()) != 0)
    throw Error("cannot create '{}': {}", path.string(), describe_errno(errno));
  return std::move(profile.notices);
}

}  // namespace cs::exporting
