// [MODULE:]NAME, as --time takes it. In both parts * stands for any text, ? for any one byte, and a backslash
// makes the next character plain.
#pragma once

#include <string>
#include <string_view>

namespace cs {

class FunctionPattern {
 public:
  // Throws Error if a part is empty.
  explicit FunctionPattern(std::string text);

  [[nodiscard]] const std::string& text() const { return text_; }
  [[nodiscard]] bool has_module() const { return !module_.empty(); }
  [[nodiscard]] const std::string& name() const { return name_; }

  // A file's name also matches without what follows any of its dots, so "libc" is "libc.so.6".
  [[nodiscard]] bool matches_module(std::string_view file_name) const;
  [[nodiscard]] bool matches_name(std::string_view name) const;
  // Whether a name that it does not match could match with its parameters.
  [[nodiscard]] bool may_match_parameters() const;

 private:
  std::string text_;
  std::string module_;
  std::string name_;
};

// The pattern for the functions of this name in the module at this path, or in any if the path is empty.
std::string pattern_for(std::string_view module_path, std::string_view function);
// The same for a timed function's scope, whose name may also have a module before it or a note after it.
std::string pattern_for_scope(std::string_view module_path, std::string_view scope);

}  // namespace cs
