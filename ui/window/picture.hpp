// A picture of a session, made with no display.
#pragma once

#include "core/comparison_view.hpp"
#include "query/worst.hpp"

#include <QPixmap>

#include <filesystem>
#include <optional>

namespace cs::ui {

struct PictureRequest {
  std::string view = "dashboard";  // or timeline, costs, histogram, flame
  std::optional<std::string> name;
  QSize size{1600, 900};
  std::optional<query::WorstCall> call;  // to open
  TimeRange range;
};

// These throw Error.
QPixmap picture_of_session(const std::filesystem::path& path, const PictureRequest& request);
// The request's range is that of `after`.
QPixmap picture_of_comparison(const ComparedSide& before, const std::filesystem::path& after,
                              const PictureRequest& request);

}  // namespace cs::ui
