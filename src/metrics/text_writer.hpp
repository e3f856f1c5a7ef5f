// The syntax of OpenMetrics and of Prometheus's text format.
#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <string>
#include <string_view>

namespace cs::metrics {

enum class Format : std::uint8_t { open_metrics, prometheus };

const char* content_type_of(Format format);

// KEY="VALUE", whatever bytes the value holds.
std::string label(std::string_view key, std::string_view value);

class TextWriter {
 public:
  enum class Type : std::uint8_t { counter, gauge, histogram };

  explicit TextWriter(Format format) : format_(format) {}

  // All of a family's samples follow it. A counter's name is given without "_total".
  void begin_family(std::string_view name, Type type, std::string_view help);

  // `labels` are joined with commas. `suffix` is a histogram's "_bucket", "_count" or "_sum".
  template <typename Value>
  void add(std::string_view labels, Value value, std::string_view suffix = {}) {
    for (const std::string_view part :
         std::initializer_list<std::string_view>{name_, suffix, "{", labels, "} "})
      text_ += part;
    text_ += fmt::to_string(value);
    text_ += '\n';
  }

  // For the latest sample. Prometheus's text format has no exemplars, so there it does nothing.
  void add_exemplar(std::string_view labels, double value);

  std::string finish();

 private:
  Format format_;
  std::string name_;
  std::string text_;
};

}  // namespace cs::metrics
