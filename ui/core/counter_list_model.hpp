// The counters of a session under their headings, each with its reading and whether it has a lane.
#pragma once

#include "core/lane_choice.hpp"
#include "core/readings_feed.hpp"
#include "record/options.hpp"

#include <QAbstractListModel>

namespace cs::ui {

class CounterListModel : public QAbstractListModel {
  Q_OBJECT

 public:
  enum Role : std::uint16_t { reading_role = Qt::UserRole, heading_role, colour_role };

  CounterListModel(const OutlineFeed& feed, const ReadingsFeed& readings, LaneChoice& lanes,
                   QObject* parent = nullptr);

  void set_filter(const QString& filter);
  // Where the session was recorded, for the reasons to name.
  void set_host(const record::Host& host) { host_ = host; }

  // Why counters are missing or estimated, a line for each reason.
  [[nodiscard]] QStringList footnotes() const;

  // Null for a heading.
  [[nodiscard]] const Counter* counter_at(const QModelIndex& index) const;
  // Invalid if the filter hides the counter.
  [[nodiscard]] QModelIndex index_for(CounterId counter) const;

  [[nodiscard]] int rowCount(const QModelIndex& parent = {}) const override;
  [[nodiscard]] QVariant data(const QModelIndex& index, int role) const override;
  bool setData(const QModelIndex& index, const QVariant& value, int role) override;
  [[nodiscard]] Qt::ItemFlags flags(const QModelIndex& index) const override;

 private:
  using Entry = std::variant<CounterOrigin, CounterId>;

  void rebuild();
  [[nodiscard]] QString reading_of(const Counter& counter) const;

  const query::Outline& outline_;
  const ReadingsFeed& readings_;
  LaneChoice& lanes_;
  QString filter_;
  record::Host host_;
  std::vector<Entry> entries_;
};

}  // namespace cs::ui
