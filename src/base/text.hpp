// Makes any bytes safe to store and to show, and searches and splits text.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace cs {

// Writes NULs, and bytes that are not UTF-8, as \xNN. A session holds only text that has been through this.
std::string to_valid_utf8(std::string_view bytes);

// Escapes bytes that are not UTF-8, and characters that would act on a terminal, break a line or reorder it.
std::string escape_controls(std::string_view bytes);

// The columns that text takes on a terminal.
std::size_t display_width(std::string_view utf8);

// These two know the case of ASCII letters only, whatever the locale.
std::string lower_case(std::string_view text);
bool contains_ignoring_case(std::string_view text, std::string_view part);

std::string_view trim(std::string_view text);
std::vector<std::string_view> split(std::string_view text, char separator);

// How many letters must be added, removed or changed to make the start of one text that of the other.
std::size_t edit_distance(std::string_view a, std::string_view b);

// " Did you mean 'x'?" with the candidate that is nearest to `wrong`, or nothing if there are none.
std::string suggest(std::string_view wrong, std::span<const std::string> candidates);
// Like `suggest`, but gives nothing if even the nearest candidate is mostly different.
std::string suggest_if_near(std::string_view wrong, std::span<const std::string> candidates);

}  // namespace cs
