#include "store/schema.hpp"

#include "store/stream.hpp"

namespace cs::store {
namespace {

// Every other table belongs to a stream.
constexpr const char* tables = R"sql(
CREATE TABLE progress (
  end_ns INTEGER NOT NULL, sealed_ns INTEGER NOT NULL, calls INTEGER NOT NULL, events INTEGER NOT NULL,
  finished INTEGER NOT NULL, writer TEXT, first_event_ns INTEGER);
CREATE TABLE thinned (
  level INTEGER, from_ns INTEGER, to_ns INTEGER NOT NULL, PRIMARY KEY (level, from_ns)) WITHOUT ROWID;
CREATE TABLE kept (from_ns INTEGER PRIMARY KEY, to_ns INTEGER NOT NULL);
CREATE TABLE streams (name TEXT NOT NULL UNIQUE);
)sql";

// A session whose axis is only an order has no durations.
constexpr const char* views = R"sql(
CREATE VIEW scope_stats AS
  SELECT n.name AS name, coalesce(t.count, 0) AS count, coalesce(t.total_ns, 0) * a.one AS total_ns,
         coalesce(t.self_ns, 0) * a.one AS self_ns,
         CASE WHEN t.folded > 0 AND t.recursive_ns > 0 THEN NULL
              ELSE coalesce(t.total_ns - t.recursive_ns, 0) * a.one END AS busy_ns,
         1.0 * t.total_ns / t.count * a.one AS mean_ns, t.min_ns * a.one AS min_ns, t.max_ns * a.one AS max_ns,
         coalesce(o.count, 0) AS unfinished, coalesce(t.folded, 0) AS folded, n.file AS file, n.line AS line
  FROM names n LEFT JOIN scope_totals t ON t.name = n.id
       LEFT JOIN (SELECT name, sum(count) AS count FROM open_calls GROUP BY name) o ON o.name = n.id
       JOIN (SELECT CASE WHEN count(value) = 0 THEN 1 END AS one FROM info WHERE key = 'axis') a
  WHERE n.kind = 'scope' AND (t.count > 0 OR o.count > 0);
CREATE VIEW counter_samples AS
  SELECT s.time_ns AS time_ns, c.name AS name, c.instance AS instance, s.value AS value, s.coverage AS coverage
  FROM sample_rows s JOIN counters c ON c.id = s.counter WHERE NOT s.split;
CREATE VIEW events AS
  SELECT e.time_ns AS time_ns, e.time_ns - (SELECT first_event_ns FROM progress) AS elapsed_ns,
         CASE WHEN e.is_first THEN e.time_ns - (SELECT first_event_ns FROM progress) ELSE e.cost_ns END AS cost_ns,
         e.step_ns AS step_ns, n.name AS type, t.tid AS thread, e.text AS text, t.pid AS pid,
         t.name AS thread_name
  FROM event_rows e JOIN names n ON n.id = e.type JOIN threads t ON t.id = e.thread;
CREATE VIEW worst_calls AS
  SELECT n.name AS name, o.start_ns AS start_ns, o.duration_ns AS duration_ns, t.tid AS thread, t.pid AS pid,
         t.name AS thread_name
  FROM outliers o JOIN names n ON n.id = o.name JOIN threads t ON t.id = o.thread
  WHERE n.kind = 'scope' AND NOT EXISTS (SELECT value FROM info WHERE key = 'axis')
  ORDER BY o.duration_ns DESC, o.start_ns;
CREATE VIEW losses AS SELECT kind, count, detail FROM loss_counts;
)sql";

}  // namespace

void create_schema(Database& database) {
  database.run_script(fmt::format("PRAGMA application_id = {}; PRAGMA user_version = {};{}", application_id,
                                  format_version, tables));
  for (const Stream* stream : all_streams()) {
    database.run_script(stream->schema());
    database.run("INSERT INTO streams VALUES (?)", stream->name());
  }
  database.run_script(views);
}

void create_temporary_views(Database& database) {
  std::string script = views;
  constexpr std::string_view create = "CREATE ";
  for (std::size_t at = script.find(create); at != std::string::npos; at = script.find(create, at + 1))
    script.insert(at + create.size(), "TEMP ");
  database.run_script(script);
}

void check_schema(Database& database) {
  const std::string& name = database.name();
  if (database.integer("PRAGMA application_id") != application_id)
    throw Error("'{}' is not a cyclescope session", name);
  const std::int64_t version = database.integer("PRAGMA user_version");
  if (version > format_version) {
    throw Error(
        "'{}' has format version {}, which is too new: this cyclescope reads up to version {}. Upgrade to "
        "open it",
        name, version, format_version);
  }
  if (version < 1) throw Error("'{}' is damaged: it has format version {}", name, version);
}

}  // namespace cs::store
