#include "base/shell_words.hpp"

#include "base/error.hpp"
#include "base/text.hpp"

#include <charconv>

namespace cs {
namespace {

std::string quote(const std::string& word) {
  constexpr std::string_view plain =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=./:,@%";
  if (!word.empty() && word.find_first_not_of(plain) == std::string::npos) return word;
  const bool printable = escape_controls(word) == word;
  std::string quoted = printable ? "'" : "$'";
  for (const char character : word) {
    const auto byte = static_cast<unsigned char>(character);
    if (printable) {
      quoted += character == '\'' ? "'\\''" : std::string(1, character);
    } else if (byte < 0x20 || byte >= 0x7F || character == '\'' || character == '\\') {
      quoted += fmt::format("\\x{:02x}", byte);
    } else {
      quoted += character;
    }
  }
  return quoted + "'";
}

char take(std::string_view& text) {
  const char first = text.front();
  text.remove_prefix(1);
  return first;
}

// Takes what follows a backslash within $'...', and returns the character that it stands for.
char take_escaped(std::string_view& text) {
  const char letter = take(text);
  if (letter != 'x') return letter == 'n' ? '\n' : letter == 't' ? '\t' : letter;
  unsigned char byte = 0;
  const std::string_view digits = text.substr(0, 2);
  const char* end = std::from_chars(digits.data(), digits.data() + digits.size(), byte, 16).ptr;
  text.remove_prefix(static_cast<std::size_t>(end - digits.data()));
  return static_cast<char>(byte);
}

enum class Quote { single, twofold, dollar };

std::string take_quoted(std::string_view& text, Quote kind) {
  const char closer = kind == Quote::twofold ? '"' : '\'';
  std::string word;
  while (!text.empty()) {
    const char character = take(text);
    if (character == closer) return word;
    const bool escapes = character == '\\' && !text.empty();
    if (escapes && kind == Quote::dollar) {
      word += take_escaped(text);
    } else if (escapes && kind == Quote::twofold &&
               std::string_view("\"\\$`").find(text[0]) != std::string::npos) {
      word += take(text);
    } else {
      word += character;
    }
  }
  throw Error("a {} quote is not closed", closer);
}

}  // namespace

std::string join_words(std::span<const std::string> words) {
  std::string line;
  for (const std::string& word : words) (line += line.empty() ? "" : " ") += quote(word);
  return line;
}

std::vector<std::string> split_words(std::string_view line) {
  std::vector<std::string> words;
  bool in_word = false;
  while (!line.empty()) {
    const char character = take(line);
    if (character == ' ' || character == '\t' || character == '\n') {
      in_word = false;
      continue;
    }
    std::string& word = in_word ? words.back() : words.emplace_back();
    in_word = true;
    if (character == '\'' || character == '"') {
      word += take_quoted(line, character == '"' ? Quote::twofold : Quote::single);
    } else if (character == '$' && line.starts_with('\'')) {
      line.remove_prefix(1);
      word += take_quoted(line, Quote::dollar);
    } else {
      word += character == '\\' && !line.empty() ? take(line) : character;
    }
  }
  return words;
}

}  // namespace cs
