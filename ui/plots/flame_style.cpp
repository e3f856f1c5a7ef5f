#include "plots/flame_style.hpp"

#include "base/units.hpp"
#include "core/text.hpp"
#include "style/lettering.hpp"
#include "style/theme.hpp"

namespace cs::ui {
namespace {

// The text on a frame is the theme's, so a colour is mixed with the panel's until that can be read on it.
QColor frame_colour(const QColor& colour, FrameLook look) {
  const bool dark = Theme::instance().mode() == Theme::Mode::dark;
  switch (look) {
    case FrameLook::found: return blend(colours().panel, colours().warning, dark ? 0.58F : 0.45F);
    case FrameLook::plain: return blend(colours().panel, colour, dark ? 0.5F : 0.36F);
    case FrameLook::quiet: return blend(colours().panel, colour, dark ? 0.28F : 0.19F);
    case FrameLook::dim: break;
  }
  return blend(colours().panel, colour, dark ? 0.14F : 0.1F);
}

QString time_text(Nanos time_ns) { return shown(format_duration(static_cast<double>(time_ns))); }

QString figure_text(double figure, FlameUnit unit) {
  return shown(unit == FlameUnit::share ? format_share(figure) : format_duration(figure));
}

std::string counts_text(const query::FlameTime& time) {
  const std::string samples = format_count_of(time.samples, "sample");
  const std::string waits = format_count_of(time.waits, "wait");
  return time.waits == 0 ? samples : time.samples == 0 ? waits : samples + " and " + waits;
}

QStringList describe_time(const query::FlameTree& tree, query::FlameTree::Index node) {
  const query::FlameTime& time = tree[node].time;
  QStringList lines{time_text(time.total_ns()) + ", " +
                    shown(format_share(tree[node].width / tree[query::FlameTree::root].width)) +
                    " of all, from " + shown(counts_text(time))};
  QStringList parts;
  for (const auto& [words, time_ns] :
       {std::pair{"on CPU ", time.on_cpu_ns}, {"blocked ", time.blocked_ns}, {"idle ", time.idle_ns}}) {
    if (time_ns > 0) parts.append(words + time_text(time_ns));
  }
  if (const Nanos self_ns = tree.self_ns(node);
      self_ns > 0 && tree.direction() == query::FlameDirection::top_down)
    parts.append("self " + time_text(self_ns));
  return lines << parts.join("  ·  ");
}

QStringList describe_change(const query::FlameTree& tree, query::FlameTree::Index node, FlameUnit unit) {
  const auto [before, after] = tree.figures(node);
  const auto side = [unit](const char* word, double figure, const query::FlameTime& time) {
    if (time.total_ns() == 0) return word + QString("not seen");
    return word + figure_text(figure, unit) + (unit == FlameUnit::share ? " of all" : " for each call") +
           ", from " + shown(counts_text(time));
  };
  QStringList lines{side("Before: ", before, tree[node].before), side("After: ", after, tree[node].time)};
  // A figure that comes from n looks has a standard error of about itself over the root of n.
  const auto variance = [](double figure, const query::FlameTime& time) {
    return figure * figure / static_cast<double>(std::max<std::int64_t>(time.samples + time.waits, 1));
  };
  if (before != after && std::abs(after - before) < 2 * std::sqrt(variance(before, tree[node].before) +
                                                                  variance(after, tree[node].time)))
    lines.append("With so few, the change may be chance.");
  return lines;
}

}  // namespace

void fill_with_time(QPainter& painter, const QRectF& area, const query::FlameTime& time, FrameLook look) {
  const auto total_ns = static_cast<double>(time.total_ns());
  double left = area.left();
  for (const auto& [colour, time_ns, is_blocked] : {std::tuple{colours().accent, time.on_cpu_ns, false},
                                                    {colours().alarm, time.blocked_ns, true},
                                                    {colours().muted, time.idle_ns, false}}) {
    if (time_ns == 0) continue;
    const QRectF part(left, area.top(), area.width() * static_cast<double>(time_ns) / total_ns,
                      area.height());
    painter.fillRect(part, frame_colour(colour, look));
    // Blocked time is hatched everywhere, for those who cannot tell the colours apart.
    if (is_blocked && part.width() >= 6)
      painter.fillRect(part, QBrush(faded(colours().panel, 0.3F), Qt::BDiagPattern));
    left = part.right();
  }
}

void fill_with_change(QPainter& painter, const QRectF& area, std::array<double, 2> figures, FrameLook look) {
  const auto [before, after] = figures;
  const auto change = static_cast<float>(std::abs(after - before) / std::max(before, after));
  const QColor even = blend(colours().panel, colours().muted, 0.55F);
  const QColor colour =
      blend(even, after > before ? colours().alarm : colours().nth(0), std::min(1.5F * change, 1.0F));
  // Paleness means a small change here, so runtime frames are no paler than others.
  painter.fillRect(area, frame_colour(colour, look == FrameLook::quiet ? FrameLook::plain : look));
}

int paint_flame_keys(QPainter* painter, int middle_y, const query::FlameTree& tree) {
  int left = 0;
  const auto key = [&](const QString& words, auto fill, auto... what) {
    const int width = text_width(small_font(), words);
    if (painter != nullptr) {
      fill(*painter, QRectF(left, middle_y - 5, 12, 11), what...);
      painter->setFont(small_font());
      painter->setPen(colours().muted);
      write_text(*painter, QRectF(left + 16, middle_y - 10, width + 2, 20), Qt::AlignLeft, words);
    }
    left += width + 27;
  };
  if (tree.is_difference()) {
    key("more", fill_with_change, std::array{0.0, 1.0}, FrameLook::plain);
    key("the same", fill_with_change, std::array{1.0, 1.0}, FrameLook::plain);
    key("less", fill_with_change, std::array{1.0, 0.0}, FrameLook::plain);
    return left;
  }
  key("on CPU", fill_with_time, query::FlameTime{.on_cpu_ns = 1}, FrameLook::plain);
  key("blocked", fill_with_time, query::FlameTime{.blocked_ns = 1}, FrameLook::plain);
  if (tree[query::FlameTree::root].time.idle_ns > 0)
    key("idle", fill_with_time, query::FlameTime{.idle_ns = 1}, FrameLook::plain);
  key("runtime or inlined", fill_with_time, query::FlameTime{.on_cpu_ns = 1, .blocked_ns = 1},
      FrameLook::quiet);
  return left;
}

QString frame_name(const query::FlameTree& tree, query::FlameTree::Index node) {
  constexpr qsizetype longest = 600;
  if (node == query::FlameTree::root) return "all";
  const QString name = shown(tree[node].frame->function);
  return name.size() > longest ? name.left(longest) + "…" : name;
}

QString frame_figure(const query::FlameTree& tree, query::FlameTree::Index node, FlameUnit unit) {
  if (!tree.is_difference()) return time_text(tree[node].time.total_ns());
  const auto [before, after] = tree.figures(node);
  return figure_text(before, unit) + " → " + figure_text(after, unit);
}

QString describe_frame(const query::FlameTree& tree, query::FlameTree::Index node, FlameUnit unit) {
  const Frame& frame = *tree[node].frame;
  QStringList lines{frame_name(tree, node) + (frame.inlined ? "  (inlined)" : "")};
  lines += tree.is_difference() ? describe_change(tree, node, unit) : describe_time(tree, node);
  if (const std::string location = frame.location(); !location.empty()) {
    const auto others = std::ssize(tree[node].lines) - 1;
    lines.append(shown(others > 0 ? location + ", and " + format_count_of(others, "other line") : location));
  }
  if (!frame.module.empty()) lines.append(shown(frame.module));
  if (!frame.named) lines.append("No symbol covers this address.");
  if (frame.function == cut_short_name) lines.append("The callers of these frames are unknown.");
  return lines.join('\n');
}

}  // namespace cs::ui
