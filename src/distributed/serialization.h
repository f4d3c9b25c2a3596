#pragma once

#include <boost/archive/binary_iarchive.hpp>
#include <boost/archive/binary_oarchive.hpp>
#include <boost/serialization/map.hpp>
#include <boost/serialization/string.hpp>
#include <boost/serialization/vector.hpp>
#include <sstream>

#include "distributed/collective.h"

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
void broadcast_values(Collective& collective, Container& values) {
  std::size_t count = values.size();
  collective.broadcast(std::as_writable_bytes(std::span(&count, 1)));
  values.resize(count);
  collective.broadcast(std::as_writable_bytes(std::span(values)));
}

/// Gives every rank the aggregator's object.
template <class Object>
void broadcast_object(Collective& collective, Object& object) {
  if (collective.size() == 1) return;
  std::string message = collective.is_aggregator() ? pack(object) : std::string();
  broadcast_values(collective, message);
  if (!collective.is_aggregator()) object = unpack<Object>(std::move(message));
}

/// Every rank's object, in the order of the ranks.
template <class Object>
std::vector<Object> all_gather_objects(Collective& collective, const Object& own) {
  std::vector<Object> objects;
  for (std::string& message : collective.all_gather(pack(own))) {
    objects.push_back(unpack<Object>(std::move(message)));
  }
  return objects;
}

}  // namespace nestgrad
