#include "core/comparison_view.hpp"

#include "query/comparison.hpp"

namespace cs::ui {
namespace {

enum Slot : std::uint8_t { table_slot, shapes_slot };

query::Distribution shape_in(const ComparedSide& side, const std::string& scope) {
  store::Session session(side.path);
  const store::Session::Snapshot snapshot(session);
  for (const Name& name : session.names()) {
    if (name.kind == NameKind::scope && name.text == scope)
      return query::read_shape(session, query::Subject::of(name), query::widen(session, side.range));
  }
  return {.subject = query::Subject{.name = scope}, .unit = "ns"};
}

}  // namespace

void ComparisonView::compare(const Sides& sides) {
  sides_ = sides;
  worker_.cancel(shapes_slot);
  worker_.submit(table_slot, Worker::Earlier::cancel, [this, sides]() -> Worker::Delivery {
    store::Session before(sides[0].path);
    store::Session after(sides[1].path);
    for (store::Session* session : {&before, &after})
      session->cancel_when([this] { return worker_.cancelled(); });
    query::Notices notices;
    query::Comparison comparison = query::compare({before, sides[0].range}, {after, sides[1].range}, notices);
    return [this, comparison = std::move(comparison), notices] { Q_EMIT compared(comparison, notices); };
  });
}

void ComparisonView::choose(const std::string& scope) {
  worker_.submit(shapes_slot, Worker::Earlier::cancel, [this, sides = sides_, scope]() -> Worker::Delivery {
    return [this, shapes = std::array{shape_in(sides[0], scope), shape_in(sides[1], scope)}] {
      Q_EMIT chosen(shapes);
    };
  });
}

}  // namespace cs::ui
