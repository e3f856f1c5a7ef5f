// The sessions that were opened last.
#pragma once

#include <QMenu>

#include <filesystem>
#include <functional>

namespace cs::ui {

void remember_recent(const std::filesystem::path& path);

// Keeps `menu` filled with the recent sessions that still exist.
void offer_recent(QMenu& menu, const std::function<void(const std::filesystem::path&)>& open);

}  // namespace cs::ui
