// What the timeline has above it that cannot wait for a click.
#pragma once

#include "core/distribution_feed.hpp"
#include "core/spotlight.hpp"
#include "widgets/parts.hpp"

namespace cs::ui {

// A sentence, with a link to where it happened. It is hidden while it has no sentence.
class Headline : public QFrame {
 public:
  void hide_link() {
    links_are_hidden_ = true;
    link_->hide();
  }

 protected:
  Headline(const char* name, const char* tone, const QString& link);
  void say(const QString& text);
  void show_link(bool on) { link_->setVisible(on && !links_are_hidden_); }
  virtual void go_there() = 0;

 private:
  Label* text_;
  QToolButton* link_;
  bool links_are_hidden_ = false;
};

// It lasts as long as a deadlock does, which in a saved session is for good.
class DeadlockHeadline final : public Headline {
 public:
  DeadlockHeadline(const OutlineFeed& feed, Spotlight& spotlight);

 private:
  void refresh();
  void go_there() override;

  const query::Outline& outline_;
  Spotlight& spotlight_;
};

// Explains the worst of the chosen turns, until the user opens one.
class WorstTurnHeadline final : public Headline {
 public:
  WorstTurnHeadline(const DistributionFeed& feed, const query::Outline& outline, Spotlight& spotlight);

 private:
  [[nodiscard]] const query::Explanation* worst() const;
  void refresh();
  void go_there() override;

  const DistributionFeed& feed_;
  const query::Outline& outline_;
  Spotlight& spotlight_;
};

// What --time has left alone or has not found, and the functions that are too hot to time.
class TimingHeadline final : public Headline {
 public:
  using LeaveOut = std::function<void(const std::vector<std::string>& patterns)>;

  // `first_notices` are those of the recording's start. They are shown for as long as it runs.
  TimingHeadline(SessionReader& reader, const OutlineFeed& feed, std::vector<std::string> first_notices,
                 LeaveOut leave_out);

 private:
  struct Report {
    std::vector<std::string> notices;
    std::vector<std::string> too_hot;  // patterns
  };

  void refresh();
  void show_report(Report report);
  void go_there() override { leave_out_(too_hot_); }
  [[nodiscard]] bool is_live() const;

  SessionReader& reader_;
  const query::Outline& outline_;
  std::vector<std::string> first_notices_;
  LeaveOut leave_out_;
  std::vector<std::string> too_hot_;
  QElapsedTimer since_refresh_;
};

}  // namespace cs::ui
