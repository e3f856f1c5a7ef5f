#include "timed/functions.hpp"

#include "symbols/demangle.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <unordered_map>
#include <unordered_set>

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

// Those of a module's functions, demangled when they are first needed.
class Signatures {
 public:
  explicit Signatures(const Binary& binary) : binary_(binary) {}

  bool contains(const std::string& signature) {
    if (all_.empty()) {
      for (const Body& body : binary_.bodies()) {
        for (const std::string_view symbol : body.symbols) all_.insert(symbols::readable_signature(symbol));
      }
    }
    return all_.contains(signature);
  }

 private:
  const Binary& binary_;
  std::unordered_set<std::string> all_;
};

// Demangles a symbol only as far as the patterns need.
class Spellings {
 public:
  Spellings(std::string_view symbol, std::string_view source, Signatures& signatures)
      : symbol_(origin_of(symbol).symbol),
        whole_symbol_(symbol),
        source_(source),
        signatures_(signatures),
        name_(symbols::readable_name(symbol)) {}

  [[nodiscard]] const std::string& name() const { return name_; }

  bool match(const FunctionPattern& pattern) {
    if (pattern.name() == symbol_ || pattern.name() == whole_symbol_ || match_with(pattern, "") ||
        match_with_note(pattern))
      return true;
    if (!symbols::is_mangled(symbol_) || !pattern.may_match_parameters()) return false;
    if (signature_.empty()) signature_ = symbols::readable_signature(symbol_);
    if (!signature_.starts_with(name_)) return pattern.matches_name(signature_);
    const std::string parameters = signature_.substr(name_.size());
    if (match_with(pattern, parameters)) return true;
    // "const" may be left off unless that is another overload.
    const std::string unqualified = parameters.substr(0, parameters.rfind(')') + 1);
    return unqualified != parameters && match_with(pattern, unqualified) &&
           !signatures_.contains(name_ + unqualified);
  }

 private:
  [[nodiscard]] bool match_with(const FunctionPattern& pattern, const std::string& parameters) const {
    return pattern.matches_name(name_ + parameters) ||
           (name_.find('<') != std::string::npos &&
            pattern.matches_name(without_template_arguments(name_) + parameters));
  }

  // An address does not show which copies belong to it, so that note matches all functions of the name.
  [[nodiscard]] bool match_with_note(const FunctionPattern& pattern) const {
    const std::size_t at = pattern.name().rfind(" [");
    if (at == std::string::npos || !pattern.name().ends_with(']')) return false;
    const std::string note = pattern.name().substr(at + 2, pattern.name().size() - at - 3);
    return !note.empty() && (note == symbol_ || note == source_ || note.starts_with("0x")) &&
           pattern.matches_name(fmt::format("{} [{}]", name_, note));
  }

  std::string_view symbol_;
  std::string_view whole_symbol_;
  std::string_view source_;
  Signatures& signatures_;
  std::string name_;
  std::string signature_;
};

struct Match {
  const Body* body = nullptr;
  std::string name;
  Origin origin;
};

// A copy or a part may be named after another alias of its function than the one that a pattern matches.
std::vector<Match> match_all(const Binary& binary, const Selection& selection, Findings& findings) {
  enum class Choice : std::uint8_t { none, wanted, left_out };
  std::vector<Match> matches;
  std::unordered_map<std::string_view, Choice> choice_of_alias;
  std::vector<std::pair<Match, Choice>> pieces;
  Signatures signatures(binary);
  for (const Body& body : binary.bodies()) {
    Match found{&body, {}, origin_of(body.symbols.front())};
    Choice choice = Choice::none;
    std::vector<std::string> leaving_out;
    for (const std::string_view symbol : body.symbols) {
      Spellings spellings(symbol, body.source, signatures);
      for (const FunctionPattern& pattern : selection.wanted) {
        if (!spellings.match(pattern)) continue;
        findings.matched.insert(pattern.text());
        if (choice == Choice::none) found = {&body, spellings.name(), origin_of(symbol)};
        choice = Choice::wanted;
      }
      for (const FunctionPattern& pattern : selection.left_out) {
        if (spellings.match(pattern)) leaving_out.push_back(pattern.text());
      }
    }
    if (choice == Choice::wanted) findings.used_to_leave_out.insert(leaving_out.begin(), leaving_out.end());
    if (!leaving_out.empty()) choice = Choice::left_out;
    if (found.origin.piece != Piece::original) {
      pieces.emplace_back(std::move(found), choice);
    } else if (choice != Choice::none) {
      // The pieces of a private function with one name match by themselves, and another file's must not.
      if (body.source.empty() || body.symbols.size() > 1) {
        for (const std::string_view symbol : body.symbols) choice_of_alias[symbol] = choice;
      }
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

constexpr int naming_levels = 5;

std::string name_at_level(const Match& function, int level) {
  const auto noted = [&](std::string_view note) {
    return note == function.name ? function.name : fmt::format("{} [{}]", function.name, note);
  };
  switch (level) {
    case 0: return function.name;
    case 1: return symbols::readable_signature(function.origin.symbol);
    case 2: return noted(function.body->source.empty() ? function.origin.symbol : function.body->source);
    case 3: return noted(function.origin.symbol);
    default: return noted(fmt::format("{:#x}", function.body->address));
  }
}

// The shortest names that tell apart the functions with one name, by the addresses of their bodies.
std::map<std::uint64_t, std::string> tell_apart(std::vector<Match> namesakes) {
  std::vector<std::vector<Match>> unnamed = group_by_origin(std::move(namesakes));
  std::map<std::uint64_t, std::string> scopes;
  std::unordered_set<std::string> taken;
  for (int level = 0; !unnamed.empty(); ++level) {
    std::unordered_map<std::string, int> uses;
    for (const std::vector<Match>& group : unnamed) ++uses[name_at_level(group.front(), level)];
    std::erase_if(unnamed, [&](const std::vector<Match>& group) {
      const std::string scope = name_at_level(group.front(), level);
      if (level < naming_levels - 1 && (uses[scope] > 1 || !taken.insert(scope).second)) return false;
      for (const Match& one : group) scopes[one.body->address] = scope;
      return true;
    });
  }
  return scopes;
}

// All the module's functions count, so that a name means the same function whatever the patterns are.
void name_scopes(const Binary& binary, std::span<Function> functions) {
  if (functions.empty()) return;
  std::unordered_map<std::string_view, std::vector<Match>> namesakes;
  for (const Function& function : functions) namesakes[function.name];
  for (const Body& body : binary.bodies()) {
    for (const std::string_view symbol : body.symbols) {
      std::string name = symbols::readable_name(symbol);
      const auto found = namesakes.find(name);
      if (found != namesakes.end() && (found->second.empty() || found->second.back().body != &body))
        found->second.push_back({&body, std::move(name), origin_of(symbol)});
    }
  }
  std::unordered_map<std::string_view, std::map<std::uint64_t, std::string>> scopes;
  for (auto& [name, alike] : namesakes) {
    if (alike.size() > 1) scopes[name] = tell_apart(std::move(alike));
  }
  for (Function& function : functions) {
    const auto alike = scopes.find(function.name);
    const bool has_namesakes = alike != scopes.end() && alike->second.contains(function.address);
    function.scope = has_namesakes ? alike->second[function.address] : function.name;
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
  if (!selection.wanted.empty()) matches = match_all(binary, selection, findings);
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

  name_scopes(binary, findings.functions);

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

std::string without_template_arguments(std::string_view name) {
  std::string plain;
  int depth = 0;
  for (std::size_t at = 0; at < name.size(); ++at) {
    if (name.substr(0, at).ends_with("operator") &&
        std::string_view("<>-").find(name[at]) != std::string_view::npos) {
      const std::size_t end = std::min(name.find_first_not_of("<>-=", at), name.size());
      if (depth == 0) plain += name.substr(at, end - at);
      at = name.substr(end).starts_with(" <") ? end : end - 1;
    } else if (name[at] == '<' && at > 0) {  // Rust's "<Type as Trait>::method" has no arguments there.
      ++depth;
    } else if (depth == 0) {
      plain += name[at];
    } else if (name[at] == '>' && name[at - 1] != '-') {
      --depth;
    }
  }
  return plain;
}

}  // namespace cs::timed
