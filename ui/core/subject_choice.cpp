#include "core/subject_choice.hpp"

#include "core/timing.hpp"

namespace cs::ui {
namespace {

// The name of a thread's turns ends in its id, which is another in each run.
std::string_view lasting_name(query::Subject::Kind kind, std::string_view name) {
  return kind == query::Subject::Kind::turn ? name.substr(0, name.rfind('(')) : name;
}

std::optional<query::Subject> namesake_in(const query::Outline& outline, const query::Subject& earlier) {
  for (const Name& name : outline.definitions->names) {
    if (query::subject_kind_of(name.kind) == earlier.kind &&
        lasting_name(earlier.kind, name.text) == lasting_name(earlier.kind, earlier.name))
      return query::Subject::of(name);
  }
  return std::nullopt;
}

}  // namespace

SubjectChoice::SubjectChoice(SessionReaders& readers, const OutlineFeed& feed)
    : readers_(readers), outline_(feed.outline()), previous_end_ns_(outline_.digest.progress.end_ns) {
  connect(&feed, &OutlineFeed::changed, this, &SubjectChoice::follow_outline);
  const store::Session::Snapshot snapshot(readers_.plots.session);
  adopt(query::first_subject(readers_.plots.session));
}

std::optional<query::Subject> SubjectChoice::scope() const {
  return timed_subject_ && timed_subject_->kind == query::Subject::Kind::scope ? timed_subject_
                                                                               : std::nullopt;
}

std::optional<CounterId> SubjectChoice::counter() const {
  return subject_ && !subject_->is_timed() ? std::optional(subject_->counter_id()) : std::nullopt;
}

void SubjectChoice::choose(const query::Subject& subject) {
  user_has_chosen_ = true;
  if (subject_ == subject) return;
  adopt(subject);
  Q_EMIT chosen_by_user();
}

void SubjectChoice::await_function(std::string pattern) {
  awaited_pattern_ = std::move(pattern);
  look_for_awaited();
}

void SubjectChoice::await_namesake(std::optional<query::Subject> earlier) {
  earlier_ = std::move(earlier);
  look_for_awaited();
}

std::optional<query::Subject> SubjectChoice::to_keep() const {
  if (user_has_chosen_) return timed_subject_;
  return earlier_ ? earlier_ : scope();
}

void SubjectChoice::look_for_awaited() {
  if (user_has_chosen_) return;
  std::optional<query::Subject> awaited;
  if (earlier_) awaited = namesake_in(outline_, *earlier_);
  if (!awaited_pattern_.empty()) awaited = scope_timed_by(outline_, awaited_pattern_);
  if (awaited) choose(*awaited);
}

void SubjectChoice::adopt(const std::optional<query::Subject>& subject) {
  subject_ = subject;
  if (subject && subject->is_timed() && std::exchange(timed_subject_, subject) != subject)
    Q_EMIT timed_subject_changed();
  Q_EMIT changed();
}

void SubjectChoice::follow_outline() {
  if (const std::optional<CounterId> id = counter(); id && outline_.counter(*id).name.empty())
    adopt(timed_subject_);
  look_for_awaited();

  // The leader is looked for again while the session is young, or while a better kind of subject may yet
  // appear.
  const Nanos end_ns = outline_.digest.progress.end_ns;
  // A server's threads take longer to show which of them has the work.
  const bool has_turns = timed_subject_ && timed_subject_->is_of_turns();
  const bool was_young = std::exchange(previous_end_ns_, end_ns) < (has_turns ? 10 : 2) * second;
  const bool may_improve = !timed_subject_ || (!scope() && outline_.has(NameKind::scope)) ||
                           (!scope() && !has_turns && outline_.digest.turns > 0);
  if (user_has_chosen_ || (!was_young && !may_improve)) return;
  readers_.plots.ask(
      Topic::first_subject, Worker::Earlier::let_finish,
      [](SessionReader& reader) { return query::first_subject(reader.session); },
      [this](const std::optional<query::Subject>& leader) {
        if (leader && !user_has_chosen_ && leader != subject_) adopt(leader);
      });
}

}  // namespace cs::ui
