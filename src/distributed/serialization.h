#pragma once

#include <boost/archive/binary_iarchive.hpp>
#include <boost/archive/binary_oarchive.hpp>
#include <boost/serialization/map.hpp>
#include <boost/serialization/string.hpp>
#include <boost/serialization/vector.hpp>
#include <sstream>

#include "core/team.h"

// Rare messages of variable length, through Boost.Serialization. Its archives are tied to one
// build, so they never reach a file.

namespace nestgrad {

template <class Object>
std::string pack(const Object& object) {
  std::ostringstream bytes;
  boost::archive::binary_oarchive(bytes) << object;
  return std::move(bytes).str();
}

template <class Object>
Object unpack(std::string message) {
  std::istringstream bytes(std::move(message));
  Object object;
  boost::archive::binary_iarchive(bytes) >> object;
  return object;
}

/// Gives every rank the aggregator's string or vector of numbers, with no copy on the way.
template <class Container>
void share_values(Team& team, Container& values) {
  std::size_t count = values.size();
  team.broadcast(std::as_writable_bytes(std::span(&count, 1)));
  values.resize(count);
  team.broadcast(std::as_writable_bytes(std::span(values)));
}

/// Gives every rank the aggregator's object.
template <class Object>
void share(Team& team, Object& object) {
  if (team.size() == 1) return;
  std::string message = team.is_aggregator() ? pack(object) : std::string();
  share_values(team, message);
  if (!team.is_aggregator()) object = unpack<Object>(std::move(message));
}

/// Every rank's object, in the order of the ranks.
template <class Object>
std::vector<Object> all_gather_objects(Team& team, const Object& own) {
  std::vector<Object> objects;
  for (std::string& message : team.all_gather(pack(own))) {
    objects.push_back(unpack<Object>(std::move(message)));
  }
  return objects;
}

}  // namespace nestgrad
