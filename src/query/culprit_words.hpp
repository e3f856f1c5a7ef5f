// The parts of an explanation that come from stacks and waits.
#pragma once

#include "query/culprit.hpp"

namespace cs::query {

// " in Cache::get (cache.cpp:88), inside lookup". Either half may be missing. `scope` is the inner scope that
// holds the excess, or empty.
std::string place_words(const Activity& activity, std::string_view scope);

// "waited 40.9 ms in Cache::get (cache.cpp:88) for the mutex g_cache, held by flusher (4312), which was in
// fsync of /var/log/app.log". The culprit's activity is a wait.
std::string waiting_words(const Session& session, const Culprit& culprit, std::string_view scope);

// "was in fsync of /var/log/app.log", "waited in f (a.cpp:3)" or "was preempted". For a holder that waits for
// another, this leaves out what it waits for.
std::string holder_words(const HolderActivity& holder);

// "worker (4242)" or "another process"
std::string rival_words(const Session& session, const Rival& rival);

// "stacks cover 62% of the excess", if that is well short of all, and why no function is named. It is empty
// for a call with no stacks.
std::string coverage_words(const Culprit& culprit);

}  // namespace cs::query
