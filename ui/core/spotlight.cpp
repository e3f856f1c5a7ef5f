#include "core/spotlight.hpp"

namespace cs::ui {

void Spotlight::show_moment(TimeRange moment) {
  moment_ = moment;
  const Nanos margin_ns = moment.empty() ? 200 * millisecond : moment.length() / 2;
  window_.select(window_.figures());
  window_.show({moment.from - margin_ns, moment.to + margin_ns});
}

void Spotlight::open_call(const query::WorstCall& call, bool in_view) {
  if (!call.folded) {
    thread_ = call.outlier.thread;
    moment_ = {call.start_ns(), call.outlier.end_ns};
    in_view ? Q_EMIT moved_within_view() : show_moment(*moment_);
  }
  readers_.figures.ask(
      Topic::inspection, Worker::Earlier::cancel,
      [call](SessionReader& reader) {
        return query::inspect(reader.session, call, reader.tag_cache.suspects());
      },
      [this](query::Inspection inspection) {
        inspection_ = std::move(inspection);
        Q_EMIT inspection_changed();
      });
}

void Spotlight::clear() {
  moment_.reset();
  thread_.reset();
  readers_.figures.cancel(Topic::inspection);
  if (std::exchange(inspection_, std::nullopt)) Q_EMIT inspection_changed();
  Q_EMIT cleared();
  window_.select(std::nullopt);
}

std::string Spotlight::brief_of(const query::WorstCall& call) {
  if (brief_.first == call) return brief_.second;
  brief_ = {call, ""};
  readers_.figures.ask(
      Topic::brief, Worker::Earlier::cancel,
      [call](SessionReader& reader) {
        return query::Explainer(reader.session, reader.tag_cache.suspects()).explain(call).brief;
      },
      [this](std::string brief) {
        brief_.second = std::move(brief);
        Q_EMIT brief_changed();
      });
  return {};
}

}  // namespace cs::ui
