// Small pieces of what people read.
#pragma once

#include "model/tags.hpp"

namespace cs::query {

// 62%, or ~62% for an estimate. An estimate near either end gets decimals, as in ~0.3%.
std::string share_words(double share, bool is_estimate);

// Text that is wider than `width` keeps its start and its end, where ids and paths differ, around an
// ellipsis.
std::string shortened(std::string_view text, std::size_t width = 40);

// A call's tags for a line of a terminal. It looks like their JSON, but need not be valid.
Cell brief_cell(Tags tags, std::size_t width);

}  // namespace cs::query
