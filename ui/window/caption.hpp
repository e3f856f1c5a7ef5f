// The lines above a picture, which tell someone who has only the picture what it shows.
#pragma once

#include "pages/dashboard_page.hpp"

#include <QFrame>

namespace cs::ui {

class ComparePage;

struct Caption {
  QString title;
  QString range{};
  QStringList facts{};    // a line for each session, and any caveats
  QString explanation{};  // of the opened call
};

// For one part of the page, or for all of it.
Caption caption_of(const OpenSession& session, std::optional<DashboardPage::Part> part);
// Throws Error if one of the two sessions does not open.
Caption caption_of(const ComparePage& page);

QFrame* make_caption(const Caption& caption);
QPixmap with_caption(const Caption& caption, const QPixmap& picture);
QPixmap captioned_picture(DashboardPage& page, std::optional<DashboardPage::Part> part);

}  // namespace cs::ui
