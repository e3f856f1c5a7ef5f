#include "model/function_pattern.hpp"

#include "base/error.hpp"

namespace cs {
namespace {

// fnmatch would read the brackets of operator[] as a set, and depends on the locale.
bool matches_wildcards(std::string_view pattern, std::string_view text) {
  std::size_t at = 0;
  std::size_t after_star = std::string_view::npos;
  std::size_t star_reaches = 0;
  for (std::size_t index = 0; index < text.size();) {
    const bool is_escape = at + 1 < pattern.size() && pattern[at] == '\\';
    if (at < pattern.size() && pattern[at] == '*') {
      after_star = ++at;
      star_reaches = index;
    } else if (at < pattern.size() &&
               (pattern[at] == '?' || pattern[at + (is_escape ? 1 : 0)] == text[index])) {
      at += is_escape ? 2 : 1;
      ++index;
    } else if (after_star != std::string_view::npos) {
      at = after_star;
      index = ++star_reaches;
    } else {
      return false;
    }
  }
  return pattern.find_first_not_of('*', at) == std::string_view::npos;
}

// A colon within a name, as in {lambda(auto:1)#1}, comes after a bracket or a "::".
std::size_t end_of_module(std::string_view text) {
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '\\') {
      ++at;
    } else if (text[at] == ':') {
      return text.substr(at).starts_with("::") ? std::string_view::npos : at;
    } else if (std::string_view("(<{[").find(text[at]) != std::string_view::npos) {
      break;
    }
  }
  return std::string_view::npos;
}

std::string with_backslashes_before(std::string_view special, std::string_view text) {
  std::string plain;
  for (const char letter : text) {
    if (special.find(letter) != std::string_view::npos) plain += '\\';
    plain += letter;
  }
  return plain;
}

}  // namespace

FunctionPattern::FunctionPattern(std::string text) : text_(std::move(text)), name_(text_) {
  const std::size_t colon = end_of_module(text_);
  if (colon != std::string::npos) {
    module_ = text_.substr(0, colon);
    module_.erase(0, module_.rfind('/') + 1);
    name_ = text_.substr(colon + 1);
  }
  if (name_.empty() || (colon != std::string::npos && module_.empty()))
    throw Error(
        "a function's pattern is NAME or MODULE:NAME, such as 'Cache::*' or libc.so.6:fsync, not '{}'",
        text_);
}

bool FunctionPattern::matches_module(std::string_view file_name) const {
  if (module_.empty()) return true;
  for (std::size_t end = file_name.size(); end != std::string_view::npos && end > 0;
       end = file_name.rfind('.', end - 1)) {
    if (matches_wildcards(module_, file_name.substr(0, end))) return true;
  }
  return false;
}

bool FunctionPattern::matches_name(std::string_view name) const { return matches_wildcards(name_, name); }

bool FunctionPattern::may_match_parameters() const { return name_.find_first_of("*?(") != std::string::npos; }

std::string pattern_for(std::string_view module_path, std::string_view function) {
  const std::string name = with_backslashes_before("*?\\", function);
  const std::string_view file_name = module_path.substr(module_path.rfind('/') + 1);
  return file_name.empty() ? name : with_backslashes_before("*?\\:(<{[", file_name) + ':' + name;
}

std::string pattern_for_scope(std::string_view module_path, std::string_view scope) {
  const std::string start = std::string(module_path.substr(module_path.rfind('/') + 1)) + ':';
  if (scope.starts_with(start) && !scope.substr(start.size()).starts_with(':'))
    scope.remove_prefix(start.size());
  if (const std::size_t note = scope.rfind(" [");
      note != std::string_view::npos && scope.ends_with(']') && !scope.ends_with("[]")) {
    // A note that is a mangled symbol is the more exact name.
    const std::string_view text = scope.substr(note + 2, scope.size() - note - 3);
    scope = text.starts_with("_Z") ? text : scope.substr(0, note);
  }
  return pattern_for(module_path, scope);
}

}  // namespace cs
