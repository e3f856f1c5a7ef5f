#include "remote/questions.hpp"

#include "base/text.hpp"
#include "counters/catalogue.hpp"
#include "query/library_table.hpp"
#include "record/diagnosis.hpp"
#include "record/processes.hpp"
#include "remote/agent.hpp"
#include "remote/values.hpp"
#include "timed/listing.hpp"

#include <cmath>

namespace cs::remote {
namespace {

Table functions_of(const std::string& binary, const std::optional<std::string>& pattern) {
  // A file in this folder comes before a command on the PATH.
  std::error_code ignored;
  const bool is_here =
      binary.find('/') == std::string::npos && std::filesystem::is_regular_file(binary, ignored);
  return timed::table_of(timed::list_functions({is_here ? "./" + binary : binary}, pattern));
}

Table functions_of_command(const std::vector<std::string>& words) {
  if (words.size() < 3) throw Malformed("a question lacks its words");
  const std::vector<timed::ListedFunction> functions =
      timed::list_functions({words[0], with_home(words[1]), {words.begin() + 3, words.end()}},
                            words[2].empty() ? std::nullopt : std::optional(words[2]));
  Table table = timed::table_of(functions);
  table.columns.push_back({"pattern"});
  for (std::size_t row = 0; row < functions.size(); ++row)
    table.rows[row].emplace_back(functions[row].pattern);
  return table;
}

Table answer_here(Question question, const std::vector<std::string>& words) {
  const auto word = [&](std::size_t place) {
    return place < words.size() ? std::optional(words[place]) : std::nullopt;
  };
  switch (question) {
    case Question::sessions: return query::library_table();
    case Question::processes: return record::attachable_processes();
    case Question::counters: return counters::catalogue(word(0).value_or(""));
    case Question::functions: return functions_of(word(0).value_or(""), word(1));
    case Question::command_functions: return functions_of_command(words);
    case Question::diagnosis: {
      Table table(std::vector<Column>{{"text"}});
      const std::string text = counters::describe(record::diagnose());
      for (const std::string_view line : split(trim(text), '\n')) table.add({std::string(line)});
      return table;
    }
  }
  throw Error("its cyclescope is too old to answer that; upgrade it");
}

Cell cell_of(const Value& value) {
  if (const auto* whole = std::get_if<std::int64_t>(&value)) return *whole;
  if (const auto* real = std::get_if<double>(&value); real != nullptr && std::isfinite(*real)) return *real;
  if (const auto* text = std::get_if<std::string>(&value)) return to_valid_utf8(*text);
  return {};
}

void name_host_in(Table& table, const Host& host) {
  for (Row& row : table.rows) {
    for (Cell& cell : row) {
      if (auto* text = std::get_if<std::string>(&cell)) *text = as_said_of(host, std::move(*text));
    }
  }
}

}  // namespace

Message answer_to(const Message& question) {
  ByteReader reader(question.body);
  const auto kind = static_cast<Question>(reader.natural_up_to(UINT8_MAX));
  const Table table = answer_here(kind, read_texts(reader));
  ByteWriter writer;
  writer.natural(table.columns.size());
  for (const Column& column : table.columns) {
    write_text(writer, column.name);
    writer.natural(static_cast<std::uint64_t>(column.style));
    write_text(writer, column.title);
    write_flag(writer, column.when_used);
  }
  for (const Row& row : table.rows) {
    for (const Cell& cell : row) std::visit([&](const auto& held) { write_value(writer, held); }, cell);
  }
  return {Kind::answer, writer.take()};
}

Table table_in(const Message& answer) {
  constexpr std::uint64_t most_columns = 100;
  ByteReader reader(answer.body);
  Table table;
  table.columns.resize(reader.natural_up_to(most_columns));
  if (table.columns.empty()) throw Malformed("a table has no columns");
  for (Column& column : table.columns) {
    column = {escape_controls(read_text(reader)),
              static_cast<Style>(reader.natural_up_to(static_cast<std::uint64_t>(Style::row_unit))),
              escape_controls(read_text(reader)), read_flag(reader)};
  }
  while (!reader.empty()) {
    Row& row = table.rows.emplace_back();
    for (const Value& value : read_values(reader, table.columns.size())) row.push_back(cell_of(value));
  }
  return table;
}

Table ask_over(Link& link, Question question, const std::vector<std::string>& words,
               const CancelCheck& cancelled) {
  ByteWriter writer;
  writer.natural(static_cast<std::uint64_t>(question));
  write_texts(writer, words);
  link.send({Kind::ask, writer.take()});
  while (!cancelled()) {
    const std::optional<Message> message = link.receive();
    if (!message || message->kind != Kind::answer) continue;
    Table table = table_in(*message);
    if (question == Question::diagnosis || question == Question::counters) name_host_in(table, link.host());
    return table;
  }
  throw Cancelled();
}

Table ask(const Host& host, Question question, const std::vector<std::string>& words,
          const CancelCheck& cancelled) {
  if (!host) return answer_here(question, words);
  Table table;
  const auto talk = [&](Link& link) { table = ask_over(link, question, words, cancelled); };
  converse(host, {talk, [](const std::string& /*problem*/) { return false; }, cancelled});
  return table;
}

}  // namespace cs::remote
