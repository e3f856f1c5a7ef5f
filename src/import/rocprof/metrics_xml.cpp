// rocprofiler's metrics.xml, which no XML parser reads: it has many roots, '#' comments, #include, and values
// with no quotes.
#include "base/text.hpp"
#include "import/csv_fields.hpp"
#include "import/rocprof/gpu_definitions.hpp"

#include <set>

namespace cs::importing {
namespace {

constexpr std::string_view blanks = " \t\r\n";
constexpr std::size_t max_includes = 64;
constexpr std::size_t max_sections = 1000;

struct Section {
  std::vector<std::string> bases;
  std::vector<GpuCounter> counters;
};

struct Library {
  std::map<std::string, Section> sections;
  std::set<std::filesystem::path> included;
  std::vector<std::string> notices;
};

std::string without_entities(std::string text) {
  for (const auto& [entity, character] : {std::pair{std::string_view("&lt;"), "<"},
                                          {"&gt;", ">"},
                                          {"&quot;", "\""},
                                          {"&apos;", "'"},
                                          {"&amp;", "&"}}) {
    for (std::size_t at = 0; (at = text.find(entity, at)) != std::string::npos; ++at)
      text.replace(at, entity.size(), character);
  }
  return text;
}

class Parser {
 public:
  Parser(Input& input, Library& library) : input_(input), library_(library), rest_(whole_text(input)) {}

  void run() {
    while (skip_blanks()) {
      if (take("#include")) {
        include(trim(take_until("\r\n")));
      } else if (take("#")) {
        take_until("\r\n");
      } else if (take("<!--")) {
        skip_past("-->");
      } else if (take("<?") || take("<!")) {
        skip_past(">");
      } else if (take("</")) {
        if (lower_case(trim(take_until(">"))) != "metric") section_ = nullptr;
        skip_past(">");
      } else if (take("<")) {
        read_tag();
      } else {
        fail("a tag or a comment is expected here");
      }
    }
    if (section_ != nullptr) fail("the file ends within a GPU's section");
  }

 private:
  [[noreturn]] void fail(std::string_view problem) {
    input_.consume(input_.window().size() - rest_.size());
    input_.fail(input_.line_number(), problem);
  }

  // Returns whether anything is left.
  bool skip_blanks() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(blanks), rest_.size()));
    return !rest_.empty();
  }

  bool take(std::string_view text) {
    const bool found = rest_.starts_with(text);
    if (found) rest_.remove_prefix(text.size());
    return found;
  }

  std::string_view take_until(std::string_view characters) {
    const std::string_view taken = rest_.substr(0, rest_.find_first_of(characters));
    rest_.remove_prefix(taken.size());
    return taken;
  }

  void skip_past(std::string_view end) {
    const std::size_t found = rest_.find(end);
    if (found == std::string_view::npos) fail(fmt::format("the '{}' that closes this is missing", end));
    rest_.remove_prefix(found + end.size());
  }

  void include(std::string_view name) {
    if (name.size() < 3) fail("#include takes a file's name in quotes");
    name = name.substr(1, name.size() - 2);
    const std::filesystem::path path =
        (std::filesystem::path(input_.name()).parent_path() / name).lexically_normal();
    if (!library_.included.insert(path).second) return;
    if (library_.included.size() > max_includes)
      fail(fmt::format("more than {} files are included", max_includes));
    if (std::error_code ignored; !std::filesystem::is_regular_file(path, ignored)) {
      library_.notices.push_back(fmt::format(
          "'{}' includes '{}', which is not there, so its counters are not listed", input_.name(), name));
      return;
    }
    Input other(path);
    Parser(other, library_).run();
  }

  std::string read_value() {
    skip_blanks();
    for (const char* quote : {"\"", "'"}) {
      if (!take(quote)) continue;
      const std::string_view value = rest_.substr(0, rest_.find(quote));
      skip_past(quote);
      return without_entities(std::string(value));
    }
    // With no quotes it runs to the next attribute, or to the end of the tag.
    std::string_view value = rest_.substr(0, rest_.find_first_of("=>"));
    const std::string_view end = rest_.substr(value.size());
    if (end.starts_with('=')) {
      value = trim(value);
      value = value.substr(0, value.find_last_of(blanks) + 1);
    } else if (value.ends_with('/')) {
      value.remove_suffix(1);
    }
    rest_.remove_prefix(value.size());
    return std::string(trim(value));
  }

  void read_tag() {
    const std::string tag = lower_case(take_until(" \t\r\n/>"));
    std::map<std::string, std::string> attributes;
    bool closed = false;
    while (skip_blanks(), !take(">") && !(closed = take("/>"))) {
      if (rest_.empty()) fail("the file ends within a tag");
      const std::string key = lower_case(take_until(" \t\r\n=<>"));
      if (skip_blanks(), !take("=")) fail("an attribute, written NAME=VALUE, is expected here");
      attributes[key] = to_valid_utf8(read_value());
    }
    if (tag == "metric") {
      if (section_ == nullptr) fail("this metric is outside any GPU's section");
      if (attributes["name"].empty()) fail("this metric has no name");
      section_->counters.push_back({attributes["name"], attributes["descr"], attributes["block"],
                                    attributes["event"], attributes["expr"]});
      return;
    }
    Section& section = library_.sections[tag];
    if (library_.sections.size() > max_sections)
      fail(fmt::format("there are more than {} sections", max_sections));
    if (!attributes["base"].empty()) section.bases.push_back(lower_case(attributes["base"]));
    section_ = closed ? nullptr : &section;
  }

  Input& input_;
  Library& library_;
  std::string_view rest_;
  Section* section_ = nullptr;
};

// A section's own definitions take the place of its base's.
void inherit(const Library& library, const std::string& name, std::set<std::string>& seen,
             GpuDefinitions& definitions) {
  const auto section = library.sections.find(name);
  if (section == library.sections.end() || !seen.insert(name).second) return;
  for (const std::string& base : section->second.bases) {
    if (!library.sections.contains(base))
      definitions.notices.push_back(fmt::format("'{}' has the base '{}', which is not defined", name, base));
    inherit(library, base, seen, definitions);
  }
  for (const GpuCounter& counter : section->second.counters) definitions.counters[counter.name] = counter;
}

}  // namespace

void read_metrics_xml(Input& input, GpuDefinitions& definitions) {
  Library library;
  Parser(input, library).run();
  definitions.notices = library.notices;
  for (const auto& [name, section] : library.sections) {
    if (name != "global") definitions.architectures.push_back(name.substr(0, name.rfind("_expr")));
  }
  std::set<std::string> seen;
  for (const std::string& name : {std::string("global"), definitions.gpu, definitions.gpu + "_expr"})
    inherit(library, name, seen, definitions);
}

}  // namespace cs::importing
