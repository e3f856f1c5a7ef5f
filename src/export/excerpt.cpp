#include "export/excerpt.hpp"

#include "query/durations.hpp"
#include "store/cut.hpp"
#include "store/library.hpp"

namespace cs::exporting {
namespace {

using store::Session;

// Runs one stage for each stream that has a part in it.
template <typename Stage, typename... Arguments>
void run_stage(const store::Cut& cut, Stage store::Cutter::*stage, const Arguments&... arguments) {
  for (const store::Cutter& cutter : cut.cutters) {
    if (cutter.*stage) (cutter.*stage)(arguments...);
  }
}

void start(store::Cut& cut) {
  for (const store::Stream* stream : store::all_streams()) {
    if (!cut.session.has_stream(stream->name())) continue;
    const store::Cutter& cutter = cut.cutters.emplace_back(stream->cutter(cut));
    if (cutter.reach_back) cut.origin_ns = cutter.reach_back(cut.origin_ns);
  }
  run_stage(cut, &store::Cutter::start);
}

void require_detail(Session& session, TimeRange range) {
  if (!session.has_detail(range))
    throw Error(
        "--max-size has dropped detail from this range; choose a later one, or one around a worst call");
}

}  // namespace

std::vector<std::string> write_excerpt(Session& session, TimeRange range, const std::filesystem::path& output,
                                       store::IfExists if_exists,
                                       const std::function<bool(double)>& progress) {
  if (store::is_same_file(session.path(), output))
    throw Error("the excerpt would replace its own session; give it another name");
  std::optional<store::Cut> cut;
  std::vector<std::string> notices;
  {
    const Session::Snapshot snapshot(session);
    range = range.within(session.progress().range());
    if (range.empty()) throw Error("the range starts after the session has ended");
    if (const TimeRange wide = session.folds(range).empty() ? range : query::widen(session, range);
        wide != range) {
      range = wide.within(session.progress().range());
      notices.push_back(fmt::format(
          "the range was widened to run from {:.9f} s to {:.9f} s, because calls at its edges were folded",
          to_seconds(range.from), to_seconds(range.to)));
    }
    require_detail(session, range);
    start(cut.emplace(session, range));
    for (const std::string& stream : session.unknown_streams())
      notices.push_back(fmt::format("the excerpt leaves out '{}', which a later release recorded", stream));
  }
  store::SessionWriter writer(output, if_exists);
  for (Nanos from_ns = range.from; from_ns < range.to;) {
    const Session::Snapshot snapshot(session);
    require_detail(session, {from_ns, range.to});  // A live session may have lost it since.
    const int level = session.calls_near({from_ns, from_ns + store::width_of(2)}) > 1'000'000 ? 0 : 2;
    const Nanos to_ns = std::min(range.to, store::Bucket::at(from_ns, level).range().to);
    run_stage(*cut, &store::Cutter::copy, TimeRange{from_ns, to_ns});
    writer.write(cut->builder.take_batch(to_ns - 1 - cut->origin_ns));
    from_ns = session.next_detail_from(to_ns);
    if (progress && !progress(static_cast<double>(to_ns - range.from) / static_cast<double>(range.length())))
      throw Cancelled();
  }
  const Session::Snapshot snapshot(session);
  run_stage(*cut, &store::Cutter::finish);
  writer.write(cut->builder.take_last_batch(range.to - 1 - cut->origin_ns));
  writer.finish();
  return notices;
}

}  // namespace cs::exporting
