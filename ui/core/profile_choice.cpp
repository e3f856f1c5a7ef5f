#include "core/profile_choice.hpp"

#include "core/text.hpp"

namespace cs::ui {
namespace {

// What calls or turns are of, as in "the turns of worker-*".
QString owner_of(const Name& name) {
  QString text = shown(name.text);
  if (name.kind == NameKind::pool) text = text.section(' ', 0, -2);
  return query::Subject::of(name).is_of_turns() ? text.section(' ', 1) : text;
}

}  // namespace

ProfileChoice::ProfileChoice(const TimeWindow& window, const query::Outline& outline,
                             const SubjectChoice& subjects, const Spotlight& spotlight)
    : window_(window), outline_(outline), subjects_(subjects), spotlight_(spotlight) {
  connect(&spotlight, &Spotlight::inspection_changed, this, [this] {
    on_call_ = offers(Extent::call);
    Q_EMIT changed();
  });
  connect(&subjects, &SubjectChoice::timed_subject_changed, this, [this] {
    settled_.reset();
    Q_EMIT changed();
  });
  connect(&subjects, &SubjectChoice::chosen_by_user, this, [this] {
    if (!subject() || subjects_.counter()) return;
    const bool was_on_call = std::exchange(on_call_, false);
    if (extent() == Extent::range) return choose(Extent::subject);
    if (was_on_call) Q_EMIT changed();
  });
}

std::optional<query::Subject> ProfileChoice::subject() const {
  using Kind = query::Subject::Kind;
  const std::optional<query::Subject>& timed = subjects_.timed_subject();
  return timed && (timed->kind == Kind::scope || timed->kind == Kind::turn || timed->kind == Kind::pool)
             ? timed
             : std::nullopt;
}

bool ProfileChoice::offers(Extent extent) const {
  if (extent != Extent::call) return extent == Extent::range || subject();
  return spotlight_.inspection() && !spotlight_.inspection()->explanation.call.folded;
}

Extent ProfileChoice::extent_for(std::optional<Extent> otherwise) const {
  if (on_call_ && offers(Extent::call)) return Extent::call;
  if (!subject()) return Extent::range;
  return chosen_.value_or(
      otherwise.value_or(outline_.sampling == query::Sampling::always ? Extent::range : Extent::tail));
}

std::vector<Extent> ProfileChoice::candidates() const {
  const Extent first = extent_for(std::nullopt);
  if (chosen_ || first != Extent::tail) return {first};
  return {Extent::tail, Extent::subject, Extent::range};
}

void ProfileChoice::choose(Extent extent) {
  if (!offers(extent)) return;
  on_call_ = extent == Extent::call;
  if (!on_call_) chosen_ = extent;
  Q_EMIT changed();
}

void ProfileChoice::settle(Extent extent) {
  if (extent == Extent::call || extent == this->extent()) return;
  settled_ = extent;
  Q_EMIT settled();
}

void ProfileChoice::show_idle(bool on) {
  if (std::exchange(with_idle_, on) != on) Q_EMIT changed();
}

void ProfileChoice::keep_threads(const query::ThreadFilter& threads) {
  if (std::exchange(threads_, threads) != threads) Q_EMIT changed();
}

query::ProfileQuestion ProfileChoice::question(Extent extent) const {
  query::ProfileQuestion question;
  question.with_idle = with_idle_;
  if (extent == Extent::call) {
    question.call = spotlight_.inspection()->explanation.call;
    return question;
  }
  question.range = window_.figures();
  question.effort_ns = window_.following() ? second : 10 * second;
  question.threads = threads_;
  if (extent != Extent::range) question.inside = subject()->name_id();
  question.tail = extent == Extent::tail;
  return question;
}

const char* ProfileChoice::call_word(Extent extent) const {
  const NameKind kind = extent == Extent::call && offers(extent)
                            ? outline_.name(spotlight_.inspection()->explanation.call.name).kind
                        : subject() ? outline_.name(subject()->name_id()).kind
                                    : NameKind::scope;
  return kind == NameKind::scope ? "call" : kind == NameKind::stall ? "stall" : "turn";
}

QString ProfileChoice::title(Extent extent) const {
  switch (extent) {
    case Extent::call: return QString("This ") + call_word(extent);
    case Extent::tail: return "Tail";
    case Extent::subject: return QString("All %1s").arg(call_word(extent));
    case Extent::range: break;
  }
  return "Range";
}

QString ProfileChoice::describe(Extent extent) const {
  const QString word = call_word(extent);
  const QString name = subject() ? owner_of(outline_.name(subject()->name_id())) : "the chosen scope";
  switch (extent) {
    case Extent::call:
      if (!offers(extent)) return "a call that you open from the worst calls or the timeline";
      return "this " + word + " of " +
             owner_of(outline_.name(spotlight_.inspection()->explanation.call.name));
    case Extent::tail: return "the " + word + "s of " + name + " above p99";
    case Extent::subject: return "all " + word + "s of " + name;
    case Extent::range: break;
  }
  return "everything in the range";
}

}  // namespace cs::ui
