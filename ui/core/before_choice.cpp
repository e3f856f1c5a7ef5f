#include "core/before_choice.hpp"

#include "query/earlier_run.hpp"
#include "store/library.hpp"

namespace cs::ui {

void BeforeChoice::note_repeat(const std::filesystem::path& earlier, const std::filesystem::path& again) {
  marked_ = {};
  earlier_ = earlier;
  again_ = again;
}

void BeforeChoice::note_rename(const std::filesystem::path& from, const std::filesystem::path& to) {
  for (std::filesystem::path* path : {&marked_.path, &earlier_, &again_})
    store::follow_rename(*path, from, to);
}

ComparisonView::Sides BeforeChoice::sides(const OpenSession* open) const {
  ComparedSide after{open != nullptr ? open->path() : query::latest_run()};
  // Going to a moment selects a range so that the figures hold still. The user did not choose that range.
  if (open != nullptr && !open->spotlight.moment())
    after.range = open->window.selection().value_or(TimeRange());

  // A session may have been deleted, or renamed by another program.
  std::error_code ignored;
  if (exists(marked_.path, ignored)) return {marked_, after};
  const bool is_repeat = store::is_same_file(after.path, again_) && exists(earlier_, ignored);
  const std::filesystem::path before = is_repeat ? earlier_ : query::run_before(after.path);
  if (open == nullptr || !before.empty()) return {ComparedSide{before}, after};
  after.range.from =
      after.range.from > 0 ? after.range.from : std::min(after.range.to, open->window.whole().to) / 2;
  return {ComparedSide{after.path, {0, after.range.from}}, after};
}

}  // namespace cs::ui
