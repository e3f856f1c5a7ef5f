// What a SessionView asks its readers, and where it puts their answers.

#include "base/units.hpp"
#include "core/session_view.hpp"
#include "core/text.hpp"
#include "query/formulas.hpp"

#include <QPointer>

namespace cs::ui {
namespace {

using Earlier = Worker::Earlier;

// How much more is read for a view that has come to rest.
constexpr int refining_effort = 90;

std::string describe_formula(store::Session& session, const Formula& formula, TimeRange range) {
  const query::Formulas formulas(session, {&formula, 1});
  const Counter& counter = *std::find_if(formulas.counters().begin(), formulas.counters().end(),
                                         [&](const Counter& other) { return other.name == formula.name; });
  const query::FormulaValue value = formulas.over(counter, range);
  if (!value.value) return "No value: " + formulas.status(counter, value, range);
  SampleSummary intervals;
  for (const Sample& sample : formulas.all_intervals(counter, range).value_or(std::vector<Sample>()))
    intervals.add(sample);
  return fmt::format("= {}{} over the range{}", value.estimated ? "~ " : "", format_amount(*value.value),
                     intervals.count < 2 ? ""
                                         : fmt::format(", and from {} to {} in its intervals",
                                                       format_amount(static_cast<double>(intervals.min)),
                                                       format_amount(static_cast<double>(intervals.max))));
}

}  // namespace

void SessionView::refresh_timeline(int effort) {
  plots_.worker.cancel(refine_slot);
  // A view that follows the live edge has nearly all of its columns already.
  const TimelineRequest request{{window_.visible(), pixels_ * 2 / 3, window_.following() ? 4 : effort},
                                timed_subject_,
                                lanes_,
                                by_instance_};
  plots_.ask(
      effort == 1 ? timeline_slot : refine_slot, Earlier::let_finish,
      [request](SessionReader& reader) { return read_timeline(reader.session, reader.timelines, request); },
      [this, effort, view = request.view](TimelineData data) {
        timeline_ = std::move(data);
        Q_EMIT timeline_changed();
        if (timeline_.coarse && effort == 1 && !window_.following() && view.range == window_.visible())
          refresh_timeline(refining_effort);
      });
  if (effort == 1) refresh_call_lanes();
}

bool SessionView::wants_call_lanes() const {
  constexpr Nanos longest_ns = 1500 * millisecond;
  constexpr std::int64_t few_calls = 5000;
  const Nanos length_ns = window_.visible().length();
  const std::int64_t calls = outline_.digest.progress.calls;
  // A long call is still worth seeing from the inside, and a trace has little else to show.
  return !window_.following() &&
         (length_ns <= longest_ns || (moments_thread_ && moment_ && length_ns <= 3 * moment_->length()) ||
          (calls > 0 && (calls <= few_calls || outline_.counters.empty())));
}

void SessionView::refresh_call_lanes(int effort) {
  constexpr std::size_t most_threads = 12;
  const query::View view{window_.visible(), pixels_, effort};
  if (!wants_call_lanes()) {
    plots_.worker.cancel(lanes_slot);
    if (!std::exchange(call_lanes_, {}).lanes.empty()) Q_EMIT timeline_changed();
    return;
  }
  // Refining is slow, so the next view does not wait for it.
  if (effort == 1) figures_.worker.cancel(lanes_slot);
  (effort == 1 ? plots_ : figures_)
      .ask(
          lanes_slot, Earlier::let_finish,
          [view, wanted = moments_thread_](SessionReader& reader) {
            return query::call_lanes(reader.session, view, most_threads, wanted);
          },
          [this, view](query::CallLanes lanes) {
            if (view.effort > 1 && view.range != window_.visible()) return;
            call_lanes_ = std::move(lanes);
            // Traces give a GPU a low number in place of a process id, and people read from the host down.
            if (outline_.digest.imported)
              std::stable_sort(call_lanes_.lanes.begin(), call_lanes_.lanes.end(),
                               [](const auto& a, const auto& b) { return a.thread.pid > b.thread.pid; });
            Q_EMIT timeline_changed();
            if (call_lanes_.coarse && view.effort == 1 && view.range == window_.visible())
              refresh_call_lanes(refining_effort);
          });
}

void SessionView::refresh_overview() {
  TimelineRequest request{{window_.whole(), pixels_ / 3, 2}, timed_subject_, {}};
  if (!timed_subject_ && subject_) request.counters.insert(CounterId{subject_->id});
  plots_.ask(
      overview_slot, Earlier::let_finish,
      [request](SessionReader& reader) {
        TimelineData data;
        if (request.timed) data.durations = reader.timelines.durations(request.timed->series(), request.view);
        for (const CounterId counter : request.counters)
          data.values[counter] = reader.timelines.values(counter, request.view);
        return data;
      },
      [this](TimelineData data) {
        overview_ = std::move(data);
        Q_EMIT overview_changed();
      });
}

void SessionView::refresh_figures(Earlier earlier) {
  figures_range_ = window_.figures();
  refresh_table(earlier);
  refresh_distribution(earlier);
  const bool latest = window_.following();
  const TimeRange range =
      latest ? TimeRange{std::max<Nanos>(outline_.digest.progress.end_ns - second, 0), end_of_time}
             : figures_range_;
  figures_.ask(
      readings_slot, earlier,
      [range, latest](SessionReader& reader) { return read_counters(reader.session, range, latest); },
      [this](std::map<CounterId, query::ValuePoint> readings) {
        // A count that is read less than once a second keeps its last reading in between.
        if (window_.following() && outline_.digest.interval_ns > second / 2)
          std::erase_if(readings, [&](const auto& entry) {
            return !entry.second.mean && readings_.contains(entry.first);
          });
        readings.merge(readings_);
        readings_ = std::move(readings);
        Q_EMIT readings_changed();
      });
}

void SessionView::refresh_table(Earlier earlier) {
  if (table_.name.empty()) return figures_.worker.cancel(table_slot);
  figures_.ask_without_snapshot(
      table_slot, earlier,
      [request = table_, range = window_.figures(), timed = timed_subject_](SessionReader& reader) {
        return read_table(reader.session, request, range, timed);
      },
      [this, name = table_.name](const TableData& data) { Q_EMIT table_changed(name, data); });
}

void SessionView::refresh_distribution(Earlier earlier) {
  if (!subject_) return;
  const TimeRange range = window_.figures();
  figures_.ask(
      distribution_slot, earlier,
      [subject = *subject_, range, picked = picked_](SessionReader& reader) {
        return read_distribution(reader.session, subject, range, picked);
      },
      [this](Distribution distribution) {
        distribution_ = std::move(distribution);
        Q_EMIT distribution_changed();
      });

  constexpr int live_tail_ms = 6000;
  if (earlier == Earlier::let_finish && window_.live() && tail_.examined > 0 && since_tail_.isValid() &&
      since_tail_.elapsed() < live_tail_ms)
    return;
  since_tail_.start();
  figures_.ask(
      tail_slot, earlier,
      [subject = *subject_, range](SessionReader& reader) {
        constexpr std::int64_t most_calls = 5'000'000;
        return subject.kind == Subject::Kind::scope
                   ? query::Explainer(reader.session)
                         .tail(NameId{subject.id}, query::widen(reader.session, range), most_calls)
                   : query::Tail();
      },
      [this](const query::Tail& tail) {
        tail_ = tail;
        Q_EMIT tail_changed();
      });
}

std::string SessionView::brief_of(const query::WorstCall& call) {
  if (brief_.first == call) return brief_.second;
  brief_ = {call, ""};
  figures_.ask(
      brief_slot, Earlier::cancel,
      [call](SessionReader& reader) { return query::Explainer(reader.session).explain(call).brief; },
      [this](std::string brief) {
        brief_.second = std::move(brief);
        Q_EMIT brief_changed();
      });
  return {};
}

void SessionView::preview(const Formula& formula, QObject& receiver, std::function<void(QString)> use) {
  figures_.ask(
      preview_slot, Earlier::cancel,
      [formula, range = window_.figures()](SessionReader& reader) {
        try {
          return describe_formula(reader.session, formula, query::widen(reader.session, range));
        } catch (const formula::FormulaError& error) {
          return error.problem();
        }
      },
      [alive = QPointer(&receiver), use = std::move(use)](const std::string& text) {
        if (alive) use(shown(text));
      });
}

}  // namespace cs::ui
