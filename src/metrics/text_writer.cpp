#include "metrics/text_writer.hpp"

#include "base/text.hpp"

#include <array>

namespace cs::metrics {

const char* content_type_of(Format format) {
  return format == Format::open_metrics ? "application/openmetrics-text; version=1.0.0; charset=utf-8"
                                        : "text/plain; version=0.0.4; charset=utf-8";
}

std::string label(std::string_view key, std::string_view value) {
  std::string text = std::string(key) + "=\"";
  for (const char character : to_valid_utf8(value)) {
    if (character == '\\' || character == '"' || character == '\n') text += '\\';
    text += character == '\n' ? 'n' : character;
  }
  return text + '"';
}

void TextWriter::begin_family(std::string_view name, Type type, std::string_view help) {
  constexpr std::array<const char*, 3> type_words{"counter", "gauge", "histogram"};
  name_ = fmt::format("cyclescope_{}", name);
  const std::string family = name_;
  if (type == Type::counter) name_ += "_total";
  text_ += fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", format_ == Format::open_metrics ? family : name_,
                       help, type_words.at(static_cast<std::size_t>(type)));
}

void TextWriter::add_exemplar(std::string_view labels, double value) {
  if (format_ != Format::open_metrics) return;
  text_.pop_back();
  text_ += fmt::format(" # {{{}}} {}\n", labels, value);
}

std::string TextWriter::finish() {
  if (format_ == Format::open_metrics) text_ += "# EOF\n";
  return std::move(text_);
}

}  // namespace cs::metrics
