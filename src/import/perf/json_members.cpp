#include "import/perf/json_members.hpp"

#include "import/json_flags.hpp"

#include <algorithm>

namespace cs::importing {
namespace {

struct MemberHandler : rapidjson::BaseReaderHandler<rapidjson::UTF8<>, MemberHandler> {
  bool Key(const char* text, rapidjson::SizeType length, bool /*copy*/) {
    if (depth == 1) members.emplace_back(std::string(text, length), "");
    return true;
  }
  bool String(const char* text, rapidjson::SizeType length, bool /*copy*/) {
    if (depth == 1) members.back().second.assign(text, length);
    return true;
  }
  bool Bool(bool truth) { return String(truth ? "1" : "0", 1, true); }
  bool StartObject() { return ++depth <= max_json_depth; }
  bool StartArray() { return StartObject(); }
  bool EndObject(rapidjson::SizeType /*count*/) { return --depth >= 0; }
  bool EndArray(rapidjson::SizeType count) { return EndObject(count); }

  JsonMembers members;
  int depth = 0;
};

}  // namespace

std::optional<JsonMembers> members_of(std::string_view json) {
  const std::string terminated(json);
  rapidjson::StringStream stream(terminated.c_str());
  MemberHandler handler;
  if (!json.starts_with('{') || rapidjson::Reader().Parse<json_flags>(stream, handler).IsError())
    return std::nullopt;
  return std::move(handler.members);
}

std::string_view member(const JsonMembers& members, std::string_view key) {
  const auto found =
      std::find_if(members.begin(), members.end(), [&](const auto& other) { return other.first == key; });
  return found == members.end() ? std::string_view() : found->second;
}

}  // namespace cs::importing
