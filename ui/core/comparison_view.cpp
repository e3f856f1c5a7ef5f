#include "core/comparison_view.hpp"

#include "query/comparison.hpp"

namespace cs::ui {
namespace {

enum Slot : std::uint8_t { table_slot, shapes_slot, difference_slot };

query::Distribution shape_in(const ComparedSide& side, const std::string& scope) {
  store::Session session(side.path);
  const store::Session::Snapshot snapshot(session);
  for (const Name& name : session.names()) {
    if ((name.kind == NameKind::scope || name.kind == NameKind::pool) && name.text == scope)
      return query::read_shape(session, query::Subject::of(name), query::widen(session, side.range));
  }
  return {.subject = query::Subject{.name = scope}, .unit = "ns"};
}

}  // namespace

void ComparisonView::compare(const Sides& sides) {
  sides_ = sides;
  worker_.cancel(shapes_slot);
  forget_difference();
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

void ComparisonView::differ(const query::DifferenceQuestion& question) {
  worker_.submit(
      difference_slot, Worker::Earlier::cancel, [this, sides = sides_, question]() -> Worker::Delivery {
        store::Session before(sides[0].path);
        store::Session after(sides[1].path);
        for (store::Session* session : {&before, &after})
          session->cancel_when([this] { return worker_.cancelled(); });
        query::FlameDifference found =
            query::flame_difference({before, sides[0].range}, {after, sides[1].range}, question);
        return [this, question, tree = std::make_shared<const query::FlameTree>(std::move(found.tree)),
                notices = found.notices] { Q_EMIT differed(question, tree, notices); };
      });
}

void ComparisonView::forget_difference() { worker_.cancel(difference_slot); }

}  // namespace cs::ui
