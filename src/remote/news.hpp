// What the near side tells a recording on another machine, and what that tells it.
#pragma once

#include "remote/message.hpp"

namespace cs::remote {

// After a new connection all the orders are sent again. They count from 1, so each is carried out once.
struct Order {
  enum class Type : std::uint8_t {
    stop,
    pause,
    resume,
    signal_command,
    signal_group,
    add_counters,
    remove_counter,
    close_stdout,
    close_stderr
  };

  std::int64_t number = 0;
  Type type{};
  int signal = 0;
  std::string counters;

  [[nodiscard]] Message message() const {
    ByteWriter writer;
    writer.count(number);
    writer.natural(static_cast<std::uint64_t>(type));
    writer.count(signal);
    write_text(writer, counters);
    return {Kind::order, writer.take()};
  }
  static Order read(ByteReader& reader) {
    return {reader.count(), static_cast<Type>(reader.natural_up_to(UINT8_MAX)),
            static_cast<int>(reader.natural_up_to(UINT8_MAX)), read_text(reader)};
  }
};

struct News {
  enum class Type : std::uint8_t {
    notice,        // text: for the user, before the start
    started,       // text: the session's path; number: the recorder's process
    not_started,   // text: why; number: the status for `record`
    output,        // text: what the command wrote; number: to which descriptor
    output_lost,   // number: the bytes that there was no room for
    deadlocks,     // number: how many there have been
    failed,        // text: why the session is no longer written
    left_running,  // number: the descendants that outlived the command
    ended,         // number: the command's exit status, or -1
    stopped,       // the same, if it was ended by an order or its duration
  };

  Type type{};
  std::int64_t number = 0;
  std::string text;

  [[nodiscard]] bool is_last() const {
    return type == Type::not_started || type == Type::ended || type == Type::stopped;
  }

  void write(ByteWriter& writer) const {
    writer.natural(static_cast<std::uint64_t>(type));
    writer.integer(number);
    write_text(writer, text);
  }
  static News read(ByteReader& reader) {
    return {static_cast<Type>(reader.natural_up_to(UINT8_MAX)), reader.integer(), read_text(reader)};
  }
};

}  // namespace cs::remote
