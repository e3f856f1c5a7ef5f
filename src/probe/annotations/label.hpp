// SPDX-License-Identifier: MIT
//
// Takes an annotation's text apart, into the name of its scope and the tags that differ from call to call.
#pragma once

#include <cyclescope/detail/tag.hpp>

namespace cyclescope::annotations {

struct Tag {
  std::string_view key;
  cyclescope_tag_part value;
};

class Label {
 public:
  explicit Label(std::string_view text) noexcept;

  // Gives the name that its calls or events go by. Where names are made up as the program goes, that is a
  // pattern such as "request-*", and the name itself becomes a tag. `id` is its scope's id, or null if none
  // is wanted.
  std::string_view settle(std::uint32_t* id) noexcept;

  // Takes out the next tag. Returns false when there are no more.
  bool next(Tag& tag) noexcept;

 private:
  std::string_view name_;
  std::string_view made_up_;  // the name, if it is left to a tag
  std::string_view suffix_;   // a number or a shape
  std::string_view pairs_;
};

}  // namespace cyclescope::annotations
