// RapidJSON parses each event. What lies around the events is read here, since producers leave it unfinished.
#include "import/trace/trace_reader.hpp"

#include "base/text.hpp"
#include "import/json_flags.hpp"

#include <rapidjson/error/en.h>
#include <rapidjson/stringbuffer.h>
#include <rapidjson/writer.h>

#include <algorithm>
#include <forward_list>
#include <span>
#include <utility>
#include <vector>

namespace cs::importing {

using Field = TraceEvent::Field;

namespace {

[[gnu::flatten]] Field field_named(std::string_view key) {
  static constexpr std::array<std::string_view, static_cast<std::size_t>(Field::none)> keys{
      "ph",    "name", "ts",       "dur",      "pid",  "tid",   "cat", "id",
      "scope", "unit", "interval", "coverage", "kind", "inner", "id2", "args"};
  // Once the fold has unrolled the search and `flatten` has inlined it, each key is compared as an integer.
  return [&]<std::size_t... place>(std::index_sequence<place...>) {
    Field field = Field::none;
    static_cast<void>(((key == keys[place] && (field = static_cast<Field>(place), true)) || ...));
    return field;
  }
  (std::make_index_sequence<keys.size()>());
}

}  // namespace

class TraceEventHandler : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, TraceEventHandler> {
 public:
  // Parsing in place is much faster, but spoils the text, which is needed again if the event turns out to run
  // past the window. So it is done in a copy, which serves until the window grows.
  rapidjson::InsituStringStream& start(std::string_view window) {
    if (copy_.empty()) copy_ = window;
    window_ = window;
    event_.present_.reset();
    event_.arguments_.clear();
    nested_values_.clear();
    depth_ = nested_depth_ = 0;
    outer_ = field_ = Field::none;
    return stream_ = rapidjson::InsituStringStream(copy_.data() + copy_.size() - window.size());
  }
  void forget_window() { copy_.clear(); }

  // Restores the text that a failed parse has spoilt, and respells the inf or nan at each of these places as
  // RapidJSON wants it. The parse stopped at the last of them.
  void respell_non_finite(std::span<const std::size_t> places) {
    if (places.empty()) return;
    window_.copy(stream_.src_, places.back());
    for (const std::size_t place : places)
      std::copy_n(window_[place] == 'i' ? "Inf" : "NaN", 3, stream_.src_ + place);
  }

  // Restores the text that the last parse has spoilt, for one that starts within it. The event is then void.
  void restore() { window_.copy(stream_.head_, stream_.Tell() + std::string_view("NaN").size()); }

  [[nodiscard]] const TraceEvent& event() const { return event_; }

  bool Key(const char* text, rapidjson::SizeType length, bool /*copy*/) {
    if (nested_depth_ > 0) return take_in_arguments({text, length}, Kind::text);
    const std::string_view key(text, length);
    if (depth_ == 1) {
      outer_ = field_named(key);
      field_ = outer_ < Field::local_id ? outer_ : Field::none;
    } else if (outer_ == Field::args) {
      argument_key_ = key;
    } else if (outer_ == Field::local_id) {
      field_ = key == "local" ? Field::local_id : key == "global" ? Field::id : Field::none;
    }
    return true;
  }

  bool String(const char* text, rapidjson::SizeType length, bool /*copy*/) {
    return take({text, length}, Kind::text);
  }
  bool RawNumber(const char* text, rapidjson::SizeType length, bool /*copy*/) {
    return take({text, length}, Kind::number);
  }
  bool Bool(bool truth) { return take(truth ? "true" : "false", Kind::other); }
  bool Null() { return take("null", Kind::other); }

  bool StartObject() {
    if (is_in_arguments()) {
      enter_nested_value();
      nested_writer_.StartObject();
    }
    field_ = Field::none;
    return ++depth_ <= max_json_depth;
  }

  bool StartArray() {
    if (outer_ == Field::args) {
      if (depth_ == 1) argument_key_ = "args";
      enter_nested_value();
      nested_writer_.StartArray();
    }
    field_ = Field::none;
    return ++depth_ <= max_json_depth;
  }

  bool EndObject(rapidjson::SizeType /*count*/) {
    --depth_;
    return nested_depth_ == 0 || (nested_writer_.EndObject() && leave_nested_value());
  }

  bool EndArray(rapidjson::SizeType /*count*/) {
    --depth_;
    return nested_depth_ == 0 || (nested_writer_.EndArray() && leave_nested_value());
  }

 private:
  using Kind = TraceArgument::Kind;

  [[nodiscard]] bool is_in_arguments() const { return outer_ == Field::args && depth_ > 1; }

  bool take(std::string_view value, Kind kind) {
    if (is_in_arguments()) return take_in_arguments(value, kind);
    const auto place = static_cast<std::size_t>(std::exchange(field_, Field::none));
    event_.fields_[place] = value;
    event_.present_[place] = kind != Kind::other;
    return true;
  }

  // Inlined, the writer would slow down the parser's loop for every member of every event.
  [[gnu::noinline]] bool take_in_arguments(std::string_view value, Kind kind) {
    if (nested_depth_ == 0) {
      event_.arguments_.push_back({argument_key_, value, kind});
    } else if (kind == Kind::text) {
      nested_writer_.String(value.data(), static_cast<rapidjson::SizeType>(value.size()));
    } else {
      nested_writer_.RawValue(value.data(), value.size(), rapidjson::kNumberType);
    }
    return true;
  }

  void enter_nested_value() {
    if (nested_depth_++ > 0) return;
    nested_json_.Clear();
    nested_writer_.Reset(nested_json_);
  }

  bool leave_nested_value() {
    if (--nested_depth_ == 0) {
      const std::string& json =
          nested_values_.emplace_front(nested_json_.GetString(), nested_json_.GetSize());
      event_.arguments_.push_back({argument_key_, json, Kind::other});
    }
    return true;
  }

  TraceEvent event_;
  std::string_view window_;
  std::string copy_;
  rapidjson::InsituStringStream stream_{nullptr};
  int depth_ = 0;
  Field outer_ = Field::none;  // the event's member that is being read
  Field field_ = Field::none;  // where the next text or number goes

  // An argument that is an array or an object is written again, as compact JSON, while it is read.
  std::string_view argument_key_;
  int nested_depth_ = 0;
  rapidjson::StringBuffer nested_json_;
  rapidjson::Writer<rapidjson::StringBuffer> nested_writer_;
  std::forward_list<std::string> nested_values_;  // which the event's arguments point into
};

namespace {

// Where printf's inf or nan starts, if that is what stopped a parse at `stop`. Kineto writes those.
std::optional<std::size_t> non_finite_at(std::string_view text, std::size_t stop) {
  if (text.substr(stop, 3) == "inf" || text.substr(stop, 3) == "nan") return stop;
  return stop > 0 && text.substr(stop - 1, 3) == "nan" ? std::optional(stop - 1) : std::nullopt;
}

class TraceReader {
 public:
  TraceReader(Input& input, const VisitTraceEvent& visit, const VisitTraceDamage& visit_damage)
      : input_(input), visit_(visit), visit_damage_(visit_damage) {}

  TraceEnding run() {
    // Traces that were joined with cat are several arrays or objects in a row.
    while (const std::optional<char> first = next()) {
      if (*first == '[') {
        read_array();
      } else if (*first != '{') {
        pass_damage("a '[' or a '{' is expected here");
      } else if (bare_ || starts_bare_event()) {
        bare_ = has_events_ = true;
        read_event();
      } else {
        read_object();
      }
    }
    if (!has_events_) {
      throw Error("'{}' is JSON, but {}, so it is not a trace", input_.name(),
                  ending_ == TraceEnding::whole ? "has no 'traceEvents'" : "stops before any 'traceEvents'");
    }
    return ending_;
  }

 private:
  // How the parse of an object ended, and after how many bytes.
  struct Parsed {
    rapidjson::ParseErrorCode error = rapidjson::kParseErrorNone;
    std::size_t length = 0;
  };

  static constexpr unsigned flags = json_flags | rapidjson::kParseInsituFlag;

  bool extend() {
    handler_.forget_window();
    return input_.extend();
  }

  std::string_view peek(std::size_t bytes) {
    handler_.forget_window();
    return input_.peek(bytes);
  }

  [[noreturn]] void fail(std::string_view problem) { input_.fail(input_.line_number(), problem); }

  // The next character that is neither a space nor a comma, which it leaves to be read.
  std::optional<char> next() {
    do {
      const std::string_view window = input_.window();
      const auto* found = std::find_if(window.begin(), window.end(), [](char byte) {
        return byte != ',' && byte != '\n' && byte != ' ' && byte != '\r' && byte != '\t';
      });
      input_.consume(static_cast<std::size_t>(found - window.begin()));
      if (found != window.end()) return *found;
    } while (extend());
    return std::nullopt;
  }

  // Returns false if the next character is `closer`, which it consumes, or if the file ends.
  bool has_more_before(char closer) {
    const std::optional<char> character = next();
    if (!character && !ended_in_damage_) ending_ = std::max(ending_, TraceEnding::unclosed);
    if (character == closer) input_.consume(1);
    return character && character != closer;
  }

  bool starts_bare_event() {
    constexpr std::size_t longest = 64U << 10U;
    reader_.Parse<flags>(handler_.start(peek(longest)), handler_);
    const bool has_phase = !handler_.event()[Field::ph].empty();
    handler_.forget_window();
    return has_phase;
  }

  void read_array() {
    has_events_ = true;
    input_.consume(1);
    read_events();
  }

  void read_events() {
    while (has_more_before(']')) {
      if (input_.window().front() == '{') {
        read_event();
      } else {
        pass_damage("an event, which starts with '{', is expected here");
      }
    }
  }

  void read_event() {
    const std::optional<Parsed> parsed = parse_object();
    if (!parsed) return;
    if (parsed->error == rapidjson::kParseErrorNone) return take(*parsed);
    report(*parsed);
    handler_.restore();
    read_next_sound_event();
  }

  void take(Parsed parsed) {
    has_events_ = true;
    visit_(handler_.event());
    input_.consume(parsed.length);
  }

  void report(Parsed parsed) {
    visit_damage_(handler_.event(),
                  input_.line_number() + std::ranges::count(input_.window().substr(0, parsed.length), '\n'),
                  parsed.error == rapidjson::kParseErrorTermination
                      ? too_deep()
                      : fmt::format("the JSON is damaged. {}", rapidjson::GetParseError_En(parsed.error)));
  }

  // For damage outside any event. Returns whether an event came after it.
  bool pass_damage(std::string_view problem) {
    visit_damage_({}, input_.line_number(), problem);
    return read_next_sound_event();
  }

  // Quotes and brackets mean nothing after damage, so this tries each brace.
  // Returns false if the file ends first.
  bool read_next_sound_event() {
    for (char previous = input_.window().front(); input_.consume(1), next();
         previous = input_.window().front()) {
      if (input_.window().front() != '{') continue;
      const std::optional<Parsed> parsed = parse_object();
      if (!parsed) return false;
      const TraceEvent& event = handler_.event();
      // After a colon comes a member's value, unless the damaged event was cut off there.
      const bool is_value = previous == ':' && event[Field::ph].empty();
      if (!is_value && parsed->error != rapidjson::kParseErrorNone) {
        constexpr std::size_t longest_indent = 256;
        if (trim(input_.window().substr(1, longest_indent)).starts_with('"')) report(*parsed);
      } else if (!is_value && !event[Field::ph].empty()) {
        take(*parsed);
        return true;
      }
      handler_.restore();
    }
    ended_in_damage_ = true;
    return false;
  }

  // Parses the object at the start of the window, and leaves it there. Empty if the file ends within it.
  std::optional<Parsed> parse_object() {
    constexpr std::size_t most_non_finite = 64;
    for (std::vector<std::size_t> non_finite;;) {
      const std::string_view window = input_.window();
      rapidjson::InsituStringStream& stream = handler_.start(window);
      handler_.respell_non_finite(non_finite);
      const rapidjson::ParseResult result = reader_.Parse<flags>(stream, handler_);
      const Parsed parsed{result.Code(), stream.Tell()};
      if (!result.IsError() || parsed.error == rapidjson::kParseErrorTermination) return parsed;
      const bool bad_value = parsed.error == rapidjson::kParseErrorValueInvalid;
      if (const auto place = non_finite_at(window, parsed.length);
          bad_value && place && non_finite.size() < most_non_finite) {
        non_finite.push_back(*place);
        continue;
      }
      // An error at the end of the window, even part of the way through inf or nan, only needs more text.
      if (const std::string_view rest = window.substr(parsed.length);
          rest.size() > 2 || rest.find_first_not_of("ina") != std::string_view::npos)
        return parsed;
      if (window.size() >= max_trace_event_bytes)
        fail(
            fmt::format("the event is longer than {} MiB, which is the limit", max_trace_event_bytes >> 20U));
      if (!extend()) {
        ending_ = TraceEnding::within_event;
        input_.consume(input_.window().size());
        return std::nullopt;
      }
    }
  }

  void read_object() {
    input_.consume(1);
    while (has_more_before('}')) {
      if (input_.window().front() != '"') {
        if (pass_damage("a name in double quotes is expected here")) read_events();
        continue;
      }
      constexpr std::string_view wanted = R"("traceEvents")";
      const bool holds_events = peek(wanted.size()).starts_with(wanted);
      skip_value();
      if (!next()) continue;
      if (next() != ':') {
        if (pass_damage("a ':' is expected here")) read_events();
        continue;
      }
      input_.consume(1);
      if (!next()) continue;
      if (holds_events && next() != '[') fail("'traceEvents' has to be an array");
      holds_events ? read_array() : skip_value();
    }
  }

  // The value is never held whole, since Chrome puts a whole system trace in one string.
  void skip_value() {
    int depth = 0;
    bool in_text = false;
    bool escaped = false;
    for (; !input_.window().empty() || extend(); input_.consume(1)) {
      const char character = input_.window().front();
      if (in_text) {
        in_text = character != '"' || escaped;
        escaped = character == '\\' && !escaped;
        if (!in_text && depth == 0) return input_.consume(1);
      } else if (character == '"') {
        in_text = true;
      } else if (character == '[' || character == '{') {
        if (++depth > max_json_depth) fail(too_deep());
      } else if (character == ']' || character == '}' || character == ',') {
        if (depth == 0) return;
        if (character != ',' && --depth == 0) return input_.consume(1);
      }
    }
  }

  static std::string too_deep() {
    return fmt::format("the JSON is nested more than {} deep, which is the limit", max_json_depth);
  }

  Input& input_;
  const VisitTraceEvent& visit_;
  const VisitTraceDamage& visit_damage_;
  rapidjson::Reader reader_;
  TraceEventHandler handler_;
  TraceEnding ending_ = TraceEnding::whole;
  bool has_events_ = false;
  bool ended_in_damage_ = false;
  bool bare_ = false;  // the events are in no array
};

}  // namespace

TraceEnding read_trace(Input& input, const VisitTraceEvent& visit, const VisitTraceDamage& visit_damage) {
  return TraceReader(input, visit, visit_damage).run();
}

}  // namespace cs::importing
