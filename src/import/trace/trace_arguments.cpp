#include "import/trace/trace_arguments.hpp"

#include <rapidjson/stringbuffer.h>
#include <rapidjson/writer.h>

namespace cs::importing {

std::string_view TraceArgument::scalar() const {
  if (kind != Kind::other) return value;
  return value == "true" ? "1" : value == "false" ? "0" : "";
}

std::string_view argument(TraceArguments arguments, std::string_view key) {
  for (const TraceArgument& other : arguments) {
    if (other.key == key) return other.scalar();
  }
  return {};
}

std::string to_json(TraceArguments arguments) {
  rapidjson::StringBuffer json;
  rapidjson::Writer<rapidjson::StringBuffer> writer(json);
  writer.StartObject();
  for (const auto& [key, value, kind] : arguments) {
    writer.Key(key.data(), static_cast<rapidjson::SizeType>(key.size()));
    if (kind == TraceArgument::Kind::text) {
      writer.String(value.data(), static_cast<rapidjson::SizeType>(value.size()));
    } else {
      writer.RawValue(value.data(), value.size(), rapidjson::kObjectType);
    }
  }
  writer.EndObject();
  return {json.GetString(), json.GetSize()};
}

}  // namespace cs::importing
