// The lists that the dashboard and the command line show of a machine, whichever it is.
#pragma once

#include "model/table.hpp"
#include "remote/link.hpp"

namespace cs::remote {

// The numbers go to the other machine, and never change.
enum class Question : std::uint8_t {
  sessions = 0,   // query::library_table
  processes = 1,  // record::attachable_processes
  counters = 2,   // counters::catalogue. The one word is its pattern.
  functions = 3,  // timed::list_functions. The words are the program and, if there is one, the pattern.
  diagnosis = 4,  // what `doctor` prints, with a row for each line
  // The same as `functions`, with each one's pattern. The words are the program, its folder, the pattern or
  // an empty word, and then its environment.
  command_functions = 5,
};

// Asks the host, or this machine if there is none. Throws Error.
Table ask(
    const Host& host, Question question, const std::vector<std::string>& words = {},
    const CancelCheck& cancelled = [] { return false; });

// The same, over a connection that can be used again afterwards. Throws what Link::receive does, or
// Cancelled.
Table ask_over(Link& link, Question question, const std::vector<std::string>& words,
               const CancelCheck& cancelled);

// The far side's part.
Message answer_to(const Message& question);
// Throws Malformed.
Table table_in(const Message& answer);

}  // namespace cs::remote
