// How a flame graph's frames look, and what is said of them.
#pragma once

#include "query/flame_tree.hpp"

#include <QPainter>

namespace cs::ui {

// What the figures of a difference are.
enum class FlameUnit : std::uint8_t { share, per_call };

enum class FrameLook : std::uint8_t { plain, quiet, dim, found };

// The parts on CPU, blocked and idle, side by side.
void fill_with_time(QPainter& painter, const QRectF& area, const query::FlameTime& time, FrameLook look);
// By how far the figure after is from that before.
void fill_with_change(QPainter& painter, const QRectF& area, std::array<double, 2> figures, FrameLook look);

// Draws the legend from the left, and returns its width. With no painter it only measures.
int paint_flame_keys(QPainter* painter, int middle_y, const query::FlameTree& tree);

QString frame_name(const query::FlameTree& tree, query::FlameTree::Index node);
// The node's time, or its change, for its label.
QString frame_figure(const query::FlameTree& tree, query::FlameTree::Index node, FlameUnit unit);
// All that is known of the node, in lines of plain text.
QString describe_frame(const query::FlameTree& tree, query::FlameTree::Index node, FlameUnit unit);

}  // namespace cs::ui
