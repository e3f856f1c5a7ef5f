#include "query/library_table.hpp"

#include "base/text.hpp"
#include "query/digest.hpp"
#include "store/library.hpp"
#include "store/session_file.hpp"

namespace cs::query {
namespace {

Row library_row(const std::filesystem::path& path) {
  const std::string name = to_valid_utf8(path.stem().string());
  const std::string file = to_valid_utf8(path.string());
  try {
    store::Session session(path);
    const store::Session::Snapshot snapshot(session);
    const Digest digest = digest_of(session);
    return {cell_unless_empty(digest.start_time),
            name,
            std::string(digest.state()),
            cell(session.read(store::writing_process)),
            digest.axis.is_time() ? Cell(digest.progress.end_ns) : Cell(),
            digest.progress.calls,
            digest.size_bytes,
            digest.title,
            file};
  } catch (const Error& error) {
    return {{}, name, to_valid_utf8(error.what()), {}, {}, {}, {}, {}, file};
  }
}

}  // namespace

Table library_table() {
  Table table({{"start_time", Style::text, "Started"},
               {"name", Style::text},
               {"state", Style::text, "State"},
               {"recorder", Style::exact, "Recorder", true},
               {"duration_ns", Style::duration, "Length"},
               {"calls", Style::amount, "Calls"},
               {"size_bytes", Style::amount, "Bytes"},
               {"command", Style::text},
               {"file", Style::text, "File"}});
  for (const std::filesystem::path& path : store::library_sessions()) table.add(library_row(path));
  std::ranges::sort(table.rows, std::greater());
  return table;
}

}  // namespace cs::query
