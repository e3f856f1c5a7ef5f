// The counters of a session under their headings, each with its reading and whether it has a lane.
#pragma once

#include "core/session_view.hpp"

#include <QAbstractListModel>

namespace cs::ui {

class CounterListModel : public QAbstractListModel {
  Q_OBJECT

 public:
  enum Role : std::uint16_t { reading_role = Qt::UserRole, heading_role, counter_role, colour_role };

  explicit CounterListModel(SessionView& view, QObject* parent = nullptr);

  void set_filter(const QString& filter);

  // Why counters are missing or estimated, a line for each reason.
  [[nodiscard]] QStringList footnotes() const;

  [[nodiscard]] int rowCount(const QModelIndex& parent = {}) const override;
  [[nodiscard]] QVariant data(const QModelIndex& index, int role) const override;
  bool setData(const QModelIndex& index, const QVariant& value, int role) override;
  [[nodiscard]] Qt::ItemFlags flags(const QModelIndex& index) const override;

 private:
  using Entry = std::variant<CounterOrigin, CounterId>;

  void rebuild();
  [[nodiscard]] const Counter* counter_at(const QModelIndex& index) const;
  [[nodiscard]] QString reading_of(const Counter& counter) const;

  SessionView& view_;
  QString filter_;
  std::vector<Entry> entries_;
};

}  // namespace cs::ui
