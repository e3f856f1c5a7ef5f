#include "core/table_id.hpp"

namespace cs::ui {

const char* name_of(TableId table) {
  switch (table) {
    case TableId::scopes: return "scopes";
    case TableId::tree: return "tree";
    case TableId::turns: return "turns";
    case TableId::pools: return "pools";
    case TableId::places: return "places";
    case TableId::tags: return "tags";
    case TableId::stalls: return "stalls";
    case TableId::functions: return "functions";
    case TableId::waits: return "waits";
    case TableId::event_types: return "event-types";
    case TableId::counters: return "counters";
    case TableId::calls: return "calls";
    case TableId::events: return "events";
    case TableId::bookmarks: return "bookmarks";
    case TableId::losses: return "losses";
    case TableId::info: return "info";
    case TableId::output: return "output";
    case TableId::call: return "call";
  }
  return "";
}

std::optional<query::Subject::Kind> subjects_in(TableId table) {
  using Kind = query::Subject::Kind;
  switch (table) {
    case TableId::scopes:
    case TableId::tree: return Kind::scope;
    case TableId::turns: return Kind::turn;
    case TableId::pools: return Kind::pool;
    case TableId::stalls: return Kind::stall;
    case TableId::event_types: return Kind::event_type;
    case TableId::counters: return Kind::counter;
    default: return std::nullopt;
  }
}

TableId table_of(query::Subject::Kind kind) {
  using Kind = query::Subject::Kind;
  switch (kind) {
    case Kind::turn: return TableId::turns;
    case Kind::pool: return TableId::pools;
    case Kind::stall: return TableId::stalls;
    case Kind::event_type: return TableId::event_types;
    case Kind::counter: return TableId::counters;
    case Kind::scope: break;
  }
  return TableId::scopes;
}

}  // namespace cs::ui
