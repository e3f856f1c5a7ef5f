// What a format's folder provides. The list in import.cpp is the only other place that knows the format.
#pragma once

#include "import/imported_session.hpp"
#include "import/input.hpp"

namespace cs::importing {

inline constexpr std::size_t max_imported_names = 1'000'000;
inline constexpr std::size_t max_imported_threads = 1'000'000;

// How much of the start of a file is looked at to tell its format.
inline constexpr std::size_t examined_bytes = 256U << 10U;

// Explains the refusal of a file that is nearly of a format.
struct Hint {
  std::string_view sign;  // text that the start of such a file has in it
  std::string_view advice;
};

struct Importer {
  std::string_view format;  // its name, for people and for the info key `imported_format`
  // Whether a file that starts so is this importer's to read.
  bool (*claims)(std::string_view start);
  // Reads all of the input into the session. Returns false if the input turns out to hold nothing in this
  // format. Throws Error or Cancelled.
  bool (*read)(Input& input, ImportedSession& session);
  std::vector<Hint> hints;
};

inline bool has(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

}  // namespace cs::importing
