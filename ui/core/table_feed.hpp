// The rows of the one table that is in view. No other table is kept up to date.
#pragma once

#include "core/live_pace.hpp"
#include "core/long_read.hpp"
#include "core/outline_feed.hpp"
#include "core/profile_choice.hpp"
#include "core/subject_choice.hpp"
#include "core/table_id.hpp"
#include "core/tag_choice.hpp"
#include "query/listings.hpp"
#include "query/tables.hpp"
#include "query/tag_estimate.hpp"
#include "query/worst.hpp"

namespace cs::ui {

struct TableRequest {
  TableId table = TableId::scopes;
  std::string text_filter{};  // only the events are filtered as they are read
  query::ThreadFilter threads{};
  query::PageWanted page{};  // of a listing
};

// What a row stands for, and so what a click on it goes to: nothing, a subject, a call, a point in time, a
// tag's value or a function.
using RowTarget = std::variant<std::monostate, query::Subject, query::WorstCall, Nanos, TagCondition, Frame>;

struct TableData {
  query::ListingPage page;
  query::Notices notices{};
  std::vector<RowTarget> targets{};  // one for each row
  bool is_cut_short = false;         // it is for only the end of its range
};

class TableFeed : public QObject {
  Q_OBJECT
 public:
  TableFeed(SessionReaders& readers, const OutlineFeed& outline_feed, const TimeWindow& window,
            const SubjectChoice& subjects, const TagChoice& tags, const ProfileChoice& profile);

  // Empty while no table of the report is in view.
  void watch(std::optional<TableRequest> request);
  void refresh(Worker::Earlier earlier);

  // A table that would have to decode more calls is first read for only the end of its range. Unless the
  // session is live, `whole_read` then reads all of it.
  void limit_first_answers_to(std::int64_t calls) { most_calls_ = calls; }
  LongRead& whole_read() { return whole_read_; }

 Q_SIGNALS:
  void changed(cs::ui::TableId table, const cs::ui::TableData& data);

 private:
  void refresh_of_profile(Worker::Earlier earlier);

  SessionReaders& readers_;
  const OutlineFeed& outline_feed_;
  const TimeWindow& window_;
  const SubjectChoice& subjects_;
  const TagChoice& tags_;
  const ProfileChoice& profile_;
  LivePace pace_;
  std::optional<TableRequest> request_;
  std::int64_t most_calls_ = query::most_calls_by_tag;
  LongRead whole_read_;
};

}  // namespace cs::ui
