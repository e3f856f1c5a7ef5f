// What the timeline has above it that cannot wait for a click.
#pragma once

#include "core/distribution_feed.hpp"
#include "core/spotlight.hpp"
#include "widgets/parts.hpp"

namespace cs::ui {

// A sentence, with a link to where it happened. It is hidden while it has no sentence.
class Headline : public QFrame {
 public:
  void hide_link() { link_->hide(); }

 protected:
  Headline(const char* name, const char* tone, const QString& link);
  void say(const QString& text);
  virtual void go_there() = 0;

 private:
  Label* text_;
  QToolButton* link_;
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

}  // namespace cs::ui
