#include "timed/functions.hpp"

#include "symbols/demangle.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <unordered_map>

namespace cs::timed {
namespace {

// A copy is the whole function, made for some of its callers. A part is entered from the function itself.
enum class Piece : std::uint8_t { original, copy, part };

struct Origin {
  std::string_view symbol;
  Piece piece = Piece::original;
};

Origin origin_of(std::string_view symbol) {
  Origin origin{symbol};
  if (symbol.find('.') == std::string_view::npos) return origin;
  // The last three are blocks that clang or BOLT has moved, and jumps to with the red zone in use.
  constexpr std::array<std::pair<std::string_view, Piece>, 8> suffixes{{{".isra", Piece::copy},
                                                                        {".constprop", Piece::copy},
                                                                        {".specialized", Piece::copy},
                                                                        {".part", Piece::part},
                                                                        {".cold", Piece::part},
                                                                        {".__part", Piece::part},
                                                                        {".eh", Piece::part},
                                                                        {".warm", Piece::part}}};
  for (const auto& [suffix, piece] : suffixes) {
    const std::size_t at = symbol.find(suffix);
    const std::size_t end = at + suffix.size();
    if (at == std::string_view::npos || (end < symbol.size() && symbol[end] != '.')) continue;
    origin.symbol = origin.symbol.substr(0, at);
    origin.piece = piece;
  }
  return origin;
}

// Demangles a symbol only as far as the patterns need.
class Spellings {
 public:
  explicit Spellings(std::string_view symbol) : symbol_(symbol), name_(symbols::readable_name(symbol)) {}

  [[nodiscard]] const std::string& name() const { return name_; }

  bool match(const FunctionPattern& pattern) {
    if (pattern.matches_name(name_) || pattern.name() == symbol_) return true;
    if (!symbols::is_mangled(symbol_) || !pattern.may_match_parameters()) return false;
    if (signature_.empty()) signature_ = symbols::readable_signature(symbol_);
    const std::string_view unqualified = std::string_view(signature_).substr(0, signature_.rfind(')') + 1);
    return pattern.matches_name(signature_) || (!unqualified.empty() && pattern.matches_name(unqualified));
  }

 private:
  std::string_view symbol_;
  std::string name_;
  std::string signature_;
};

struct Match {
  const Body* body = nullptr;
  std::string name;
  Origin origin;
};

// A copy or a part may be named after another alias of its function than the one that a pattern matches.
std::vector<Match> match_all(const Binary& binary, const Selection& selection,
                             std::set<std::string>& matched) {
  enum class Choice : std::uint8_t { none, wanted, left_out };
  std::vector<Match> matches;
  std::unordered_map<std::string_view, Choice> choice_of_alias;
  std::vector<std::pair<Match, Choice>> pieces;
  for (const Body& body : binary.bodies()) {
    Match found{&body, {}, origin_of(body.symbols.front())};
    Choice choice = Choice::none;
    for (const std::string_view symbol : body.symbols) {
      Spellings spellings(symbol);
      for (const FunctionPattern& pattern : selection.wanted) {
        if (!spellings.match(pattern)) continue;
        matched.insert(pattern.text());
        if (choice == Choice::none) found = {&body, spellings.name(), origin_of(symbol)};
        choice = std::max(choice, Choice::wanted);
      }
      if (std::ranges::any_of(selection.left_out,
                              [&](const auto& pattern) { return spellings.match(pattern); }))
        choice = Choice::left_out;
    }
    if (found.origin.piece != Piece::original) {
      pieces.emplace_back(std::move(found), choice);
    } else if (choice != Choice::none) {
      for (const std::string_view symbol : body.symbols) choice_of_alias[symbol] = choice;
      if (choice == Choice::wanted) matches.push_back(std::move(found));
    }
  }
  for (auto& [piece, choice] : pieces) {
    if (std::max(choice, choice_of_alias[piece.origin.symbol]) != Choice::wanted) continue;
    if (piece.name.empty()) piece.name = symbols::readable_name(piece.origin.symbol);
    matches.push_back(std::move(piece));
  }
  return matches;
}

// Private functions of several files may share a symbol. A copy or a part goes with its own file's, or else
// with the public one.
std::vector<std::vector<Match>> group_by_origin(std::vector<Match> matches) {
  std::ranges::stable_sort(matches, {}, [](const Match& one) { return one.origin.piece; });
  std::vector<std::vector<Match>> groups;
  std::unordered_map<std::string_view, std::vector<std::size_t>> groups_of_symbol;
  for (Match& one : matches) {
    const std::vector<std::size_t>& alike = groups_of_symbol[one.origin.symbol];
    const auto source_of = [&](std::size_t group) { return groups[group].front().body->source; };
    auto group = std::ranges::find(alike, one.body->source, source_of);
    if (one.origin.piece == Piece::original && !one.body->source.empty()) group = alike.end();
    if (one.origin.piece != Piece::original && group == alike.end())
      group = std::ranges::find(alike, std::string_view(), source_of);
    if (group != alike.end()) {
      groups[*group].push_back(std::move(one));
      continue;
    }
    for (const std::string_view alias : one.body->symbols)
      groups_of_symbol[origin_of(alias).symbol].push_back(groups.size());
    groups.emplace_back().push_back(std::move(one));
  }
  std::ranges::sort(groups, {}, [](const std::vector<Match>& group) { return group.front().body->address; });
  return groups;
}

constexpr int naming_levels = 7;

std::string name_at_level(const Function& function, int level) {
  const std::string_view module = function.binary->file_name();
  switch (level) {
    case 0: return function.name;
    case 1: return symbols::readable_signature(function.symbol);
    case 2: return fmt::format("{}:{}", module, function.name);
    case 3: return fmt::format("{}:{}", module, symbols::readable_signature(function.symbol));
    case 4:
      return fmt::format("{} [{}]", function.name,
                         function.source.empty() ? function.symbol : function.source);
    case 5: return fmt::format("{} [{}]", function.name, function.symbol);
    default: return fmt::format("{} [{}+{:#x}]", function.name, function.binary->path(), function.address);
  }
}

}  // namespace

Selection Selection::for_module(const Binary& binary, std::string_view loaded_as) const {
  Selection own = *this;
  for (std::vector<FunctionPattern>* patterns : {&own.wanted, &own.left_out}) {
    std::erase_if(*patterns, [&](const FunctionPattern& pattern) {
      return !pattern.matches_module(binary.file_name()) && !pattern.matches_module(binary.soname()) &&
             !pattern.matches_module(loaded_as);
    });
  }
  return own;
}

Findings find_functions(const Binary& binary, const Selection& selection) {
  Findings findings;
  std::vector<Match> matches;
  if (!selection.wanted.empty()) matches = match_all(binary, selection, findings.matched);
  std::vector<const Body*> bodies;
  std::vector<std::size_t> owners;
  for (std::vector<Match>& group : group_by_origin(std::move(matches))) {
    for (const Match& one : group) {
      if (one.origin.piece == Piece::part) continue;
      bodies.push_back(one.body);
      owners.push_back(findings.functions.size());
    }
    auto& [body, name, origin] = group.front();
    findings.functions.push_back(
        {&binary, origin.symbol, std::move(name), body->source, body->address, body->size});
    if (origin.piece == Piece::part) findings.functions.back().refusal = Refusal::only_a_part;
  }

  Verdicts verdicts = judge(binary, bodies);
  for (std::size_t index = 0; index < bodies.size(); ++index) {
    Function& function = findings.functions[owners[index]];
    if (const auto* refusal = std::get_if<Refusal>(&verdicts.of_bodies[index])) {
      function.refusal = *refusal;
      function.patches.clear();
    } else if (!function.refusal) {
      function.patches.push_back(std::get<plan::Patch>(verdicts.of_bodies[index]));
    }
  }
  findings.guards = std::move(verdicts.guards);
  findings.lacks_a_guard = verdicts.lacks_a_guard;
  return findings;
}

void name_scopes(std::span<Function* const> functions, std::set<std::string>& taken) {
  std::vector<Function*> unnamed(functions.begin(), functions.end());
  for (int level = 0; !unnamed.empty(); ++level) {
    std::unordered_map<std::string, int> uses;
    for (Function* function : unnamed) ++uses[function->scope = name_at_level(*function, level)];
    std::erase_if(unnamed, [&](const Function* function) {
      return (uses[function->scope] == 1 && taken.insert(function->scope).second) ||
             level == naming_levels - 1;
    });
  }
}

}  // namespace cs::timed
