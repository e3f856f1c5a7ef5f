// Writes the objects of a JSON array one to a line, so that it can be of any length and grep can search it.
#pragma once

#include "model/table.hpp"

#include <rapidjson/stringbuffer.h>
#include <rapidjson/writer.h>

#include <ostream>

namespace cs::exporting {

class JsonLines {
 public:
  // `out` outlives this. Any call throws Error if `out` fails.
  explicit JsonLines(std::ostream& out) : out_(out) {}

  // An object of the array.
  void begin_line();
  void end_line();

  // An object that is a member of the one being written.
  void begin_object(std::string_view key);
  void end_object() { writer_.EndObject(); }

  // A key has to be UTF-8, but text may be any bytes.
  void add_text(std::string_view key, std::string_view text);
  void add_integer(std::string_view key, std::int64_t value);
  // `json` is a value that is written as JSON already, such as a number whose every digit matters.
  void add_json(std::string_view key, std::string_view json);
  // A value that is missing or not finite is null.
  void add_cell(std::string_view key, const Cell& value);

  // Closes the array.
  void finish();

 private:
  void write_key(std::string_view key);

  std::ostream& out_;
  rapidjson::StringBuffer line_;
  rapidjson::Writer<rapidjson::StringBuffer> writer_;
  bool empty_ = true;
};

}  // namespace cs::exporting
