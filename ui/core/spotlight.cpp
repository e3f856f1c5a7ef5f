#include "core/spotlight.hpp"

namespace cs::ui {

void Spotlight::show_moment(TimeRange moment) {
  moment_ = moment;
  const Nanos margin_ns = moment.empty() ? 200 * millisecond : moment.length() / 2;
  // Tables that are held on another time would say nothing of this moment, and would dim it.
  if (const TimeRange held = window_.figures(); moment.to < held.from || moment.from > held.to)
    window_.select(window_.whole());
  window_.hold_figures();
  window_.show({moment.from - margin_ns, moment.to + margin_ns});
}

void Spotlight::show_thread(ThreadId thread, TimeRange moment) {
  thread_ = thread;
  visited_thread_ = thread;
  show_moment(moment);
}

void Spotlight::visit_thread(ThreadId thread) {
  visited_thread_ = thread;
  const TimeRange visible = window_.visible();
  const bool has_left = moment_ && (moment_->within(visible).empty() ||
                                    visible.length() > std::max(second, 3 * moment_->length()));
  has_left ? show_moment(*moment_) : Q_EMIT moved_within_view();
}

void Spotlight::open_call(const query::WorstCall& call, bool in_view) {
  visited_thread_.reset();
  if (!call.folded) {
    thread_ = call.outlier.thread;
    moment_ = {call.start_ns(), call.outlier.end_ns};
    in_view ? Q_EMIT moved_within_view() : show_moment(*moment_);
  }
  inspect(call, &Spotlight::inspection_changed);
}

void Spotlight::inspect(const query::WorstCall& call, void (Spotlight::*signal)()) {
  may_learn_more_ = false;
  readers_.figures.ask(
      Topic::inspection, Worker::Earlier::cancel,
      [call](SessionReader& reader) {
        return std::pair(query::inspect(reader.session, call, reader.tag_cache.suspects()),
                         reader.session.progress());
      },
      [this, call, signal](std::pair<query::Inspection, store::Progress> answer) {
        inspection_ = std::move(answer.first);
        may_learn_more_ = answer.second.state == store::SessionState::recording &&
                          answer.second.end_ns < call.outlier.end_ns + latest_news_ns;
        Q_EMIT(this->*signal)();
        // The recording may have ended meanwhile, and then nothing else asks again.
        if (!window_.live() && signal == &Spotlight::inspection_changed) refresh();
      });
}

void Spotlight::refresh() {
  if (brief_.first.outlier.end_ns > window_.whole().to - latest_news_ns) brief_ = {};
  if (may_learn_more_ && inspection_)
    inspect(inspection_->explanation.call, &Spotlight::inspection_refreshed);
}

void Spotlight::clear() {
  moment_.reset();
  thread_.reset();
  visited_thread_.reset();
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
      [this, call](std::string brief) {
        brief_ = {call, std::move(brief)};
        Q_EMIT brief_changed();
      });
  return {};
}

}  // namespace cs::ui
