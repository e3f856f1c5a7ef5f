// Small changes to a session, which its recorder and its users may both make.
#pragma once

#include "store/buckets.hpp"
#include "store/sqlite.hpp"

namespace cs::store {

void set_info(Database& database, const std::string& key, const Cell& value);
void add_loss(Database& database, const Loss& loss);
void add_thinned(Database& database, const Thinned& thinned);
// A formula replaces one of the same name, and a bookmark replaces one at the same time.
void add_formula(Database& database, const Formula& formula);
void add_bookmark(Database& database, const Bookmark& bookmark);
void add_budget(Database& database, const std::string& text);

// These open the session, saved or live. They throw Error.
void save_formula(const std::filesystem::path& path, const Formula& formula);
void remove_formula(const std::filesystem::path& path, const std::string& name);
void save_bookmark(const std::filesystem::path& path, const Bookmark& bookmark);
void remove_bookmark(const std::filesystem::path& path, Nanos time_ns);
void set_budgets(const std::filesystem::path& path, std::span<const std::string> texts);
void set_notes(const std::filesystem::path& path, const std::string& notes);

}  // namespace cs::store
