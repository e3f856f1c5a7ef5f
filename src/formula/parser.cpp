#include "base/text.hpp"
#include "formula/expression.hpp"

#include <charconv>
#include <map>

namespace cs::formula {
namespace {

using Kind = Operation::Kind;

bool is_digit(char character) { return character >= '0' && character <= '9'; }
bool starts_name(char character) {
  return (character >= 'a' && character <= 'z') || (character >= 'A' && character <= 'Z') || character == '_';
}

std::size_t name_length(std::string_view text) {
  std::size_t length = 0;
  const auto is_inner = [&](std::size_t at) {
    return at < text.size() && (starts_name(text[at]) || is_digit(text[at]));
  };
  if (text.empty() || !starts_name(text.front())) return 0;
  while (is_inner(length) ||
         (length < text.size() && std::string_view("-.:").find(text[length]) != std::string_view::npos &&
          is_inner(length + 1)))
    ++length;
  return length;
}

std::optional<Kind> reduction_named(std::string_view name) {
  static const std::map<std::string_view, Kind> reductions{
      {"sum", Kind::sum}, {"avr", Kind::avr}, {"min", Kind::min}, {"max", Kind::max}};
  const auto found = reductions.find(name);
  return found == reductions.end() ? std::nullopt : std::optional(found->second);
}

std::size_t position_of(std::string_view text, std::size_t offset) {
  const std::string_view before = text.substr(0, offset);
  return 1 + static_cast<std::size_t>(std::count_if(
                 before.begin(), before.end(), [](unsigned char byte) { return (byte & 0xC0U) != 0x80U; }));
}

class Parser {
 public:
  explicit Parser(const Formula& formula) : formula_(formula), text_(formula.text) {}

  Expression run() {
    if (text_.size() > max_bytes) fail("it is longer than 64 KiB", max_bytes);
    sum();
    if (peek() != '\0' || at_ < text_.size())
      fail(peek() == ')' ? "this ')' closes nothing" : "an operator is missing here");
    return std::move(result_);
  }

 private:
  [[noreturn]] void fail(const std::string& problem, std::optional<std::size_t> offset = std::nullopt) const {
    throw FormulaError(formula_, offset.value_or(at_), problem);
  }

  char peek() {
    at_ = std::min(text_.find_first_not_of(" \t\r\n", at_), text_.size());
    if (at_ < text_.size() && text_[at_] == '^')
      fail("'^' means a power to some and XOR to others; write pow(a,b) or xor(a,b)");
    return at_ < text_.size() ? text_[at_] : '\0';
  }

  bool take(char wanted) {
    const bool found = peek() == wanted;
    at_ += found ? 1 : 0;
    return found;
  }

  void expect(char wanted) {
    if (!take(wanted)) fail(fmt::format("a '{}' is missing here", wanted));
  }

  void emit(Operation operation) { result_.operations.push_back(operation); }

  template <typename Parse>
  void nested(Parse parse) {
    if (++depth_ > max_depth) fail(fmt::format("it is nested more than {} deep", max_depth));
    parse();
    --depth_;
  }

  void sum() {
    for (product(); peek() == '+' || peek() == '-';) {
      const Kind kind = text_[at_++] == '+' ? Kind::add : Kind::subtract;
      product();
      emit({kind});
    }
  }

  void product() {
    for (factor(); peek() == '*' || peek() == '/';) {
      const Kind kind = text_[at_++] == '*' ? Kind::multiply : Kind::divide;
      factor();
      emit({kind});
    }
  }

  void factor() {
    if (take('-')) {
      nested([this] { factor(); });
      emit({Kind::negate});
    } else if (take('(')) {
      nested([this] { sum(); });
      expect(')');
    } else if (is_digit(peek()) || peek() == '.') {
      number();
    } else if (Reference word = name(); !word.quoted && take('(')) {
      nested([&] { call(word); });
      expect(')');
    } else if (!word.quoted && word.name == "duration") {
      emit({Kind::duration});
    } else if (take('[')) {
      word.by_instance = true;
      emit({Kind::instance, 0, refer_to(word), whole_number()});
      expect(']');
    } else {
      emit({Kind::whole, 0, refer_to(word)});
    }
  }

  void number() {
    double value = 0;
    const auto [end, error] = std::from_chars(text_.data() + at_, text_.data() + text_.size(), value);
    if (error != std::errc())
      fail(error == std::errc::result_out_of_range ? "this number is out of range" : "this is not a number");
    at_ = static_cast<std::size_t>(end - text_.data());
    emit({Kind::number, value});
  }

  std::size_t whole_number() {
    std::size_t value = 0;
    peek();
    const auto [end, error] = std::from_chars(text_.data() + at_, text_.data() + text_.size(), value);
    if (error != std::errc()) fail("a whole number is needed here");
    at_ = static_cast<std::size_t>(end - text_.data());
    return value;
  }

  Reference name() {
    const bool quoted = peek() == '`';
    const std::size_t start = at_;
    const std::size_t length =
        quoted ? text_.find('`', start + 1) - start - 1 : name_length(text_.substr(start));
    if (quoted && length > text_.size()) fail("this backtick is not closed");
    if (length == 0)
      fail(at_ == text_.size() ? "it ends where a number or a name is needed"
                               : "a number or a name is needed here");
    at_ += length + (quoted ? 2 : 0);
    return {std::string(text_.substr(start + (quoted ? 1 : 0), length)), start, quoted};
  }

  std::size_t refer_to(const Reference& reference) {
    const auto [entry, added] = index_of_.try_emplace(reference.name, result_.references.size());
    if (added) result_.references.push_back(reference);
    result_.references[entry->second].by_instance |= reference.by_instance;
    return entry->second;
  }

  void call(const Reference& function) {
    if (function.name == "pow" || function.name == "xor") {
      sum();
      expect(',');
      sum();
      return emit({function.name == "pow" ? Kind::pow : Kind::exclusive_or});
    }
    std::optional<Kind> kind = reduction_named(function.name);
    if (!kind && function.name != "reduce") {
      fail(fmt::format("there is no function named '{}'.{}", function.name.substr(0, 100),
                       suggest(function.name,
                               std::vector<std::string>{"sum", "avr", "min", "max", "reduce", "pow", "xor"})),
           function.offset);
    }
    const std::string usage =
        fmt::format("{} takes one counter's name, and reduces over its instances", function.name);
    if (!starts_name(peek()) && peek() != '`') fail(usage);
    Reference counter = name();
    counter.by_instance = true;
    std::optional<std::size_t> count;
    if (!kind) {
      expect(',');
      const Reference how = name();
      kind = reduction_named(how.name);
      if (!kind) fail("reduce takes sum, avr, min or max", how.offset);
    } else if (take(',')) {
      if (!is_digit(peek())) fail(usage);
      count = whole_number();
    }
    if (peek() != ')' && peek() != '\0') fail(usage);
    emit({*kind, 0, refer_to(counter), count});
  }

  const Formula& formula_;
  std::string_view text_;
  std::size_t at_ = 0;
  std::size_t depth_ = 0;
  Expression result_;
  std::map<std::string, std::size_t> index_of_;
};

}  // namespace

FormulaError::FormulaError(const Formula& formula, std::size_t offset, const std::string& problem)
    : Error("formula '{}', at position {}: {}", formula.name, position_of(formula.text, offset), problem),
      position_(position_of(formula.text, offset)),
      problem_(problem) {}

Expression parse(const Formula& formula) { return Parser(formula).run(); }

Formula split_definition(std::string_view definition) {
  definition = trim(definition);
  const bool quoted = definition.starts_with('`');
  const std::size_t equals = definition.find('=', quoted ? definition.find('`', 1) : 0);
  std::string_view name = trim(definition.substr(0, equals));
  const std::string_view start = definition.substr(0, 60);
  if (equals == std::string_view::npos || name.empty())
    throw Error("a formula is written NAME=FORMULA, not '{}'", start);
  if (quoted && name.size() > 2 && name.find('`', 1) == name.size() - 1) {
    name = name.substr(1, name.size() - 2);
  } else if (name_length(name) != name.size()) {
    throw Error("the name in '{}' has to be letters, digits, '_' and '-', or in backticks", start);
  }
  constexpr std::size_t longest_name = 200;
  if (name.size() > longest_name) throw Error("a formula's name has at most {} bytes", longest_name);
  return {to_valid_utf8(name), to_valid_utf8(trim(definition.substr(equals + 1)))};
}

std::string quote_if_needed(const std::string& name) {
  return name_length(name) == name.size() && name != "duration" ? name : "`" + name + "`";
}

}  // namespace cs::formula
