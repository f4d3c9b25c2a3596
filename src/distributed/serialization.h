#pragma once

#include <boost/archive/binary_iarchive.hpp>
#include <boost/archive/binary_oarchive.hpp>
#include <boost/serialization/map.hpp>
#include <boost/serialization/string.hpp>
#include <boost/serialization/vector.hpp>
#include <sstream>

#include "distributed/collective.h"

// Sends objects of variable size between ranks, using Boost.Serialization. These functions are
// meant for infrequent messages, not for a solver's steps. Only the same build can read the
// archives, so they must never be written to a file.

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

/// Collective. Gives every rank a copy of rank 0's string or vector of numbers, without an
/// intermediate buffer.
template <class Container>
void broadcast_values(Collective& collective, Container& values) {
  std::size_t count = values.size();
  collective.broadcast(std::as_writable_bytes(std::span(&count, 1)));
  values.resize(count);
  collective.broadcast(std::as_writable_bytes(std::span(values)));
}

/// Collective. Gives every rank a copy of rank 0's object.
template <class Object>
void broadcast_object(Collective& collective, Object& object) {
  if (collective.size() == 1) return;
  std::string message = collective.is_aggregator() ? pack(object) : std::string();
  broadcast_values(collective, message);
  if (!collective.is_aggregator()) object = unpack<Object>(std::move(message));
}

/// Collective. Returns every rank's object, in rank order.
template <class Object>
std::vector<Object> all_gather_objects(Collective& collective, const Object& own) {
  std::vector<Object> objects;
  for (std::string& message : collective.all_gather(pack(own))) {
    objects.push_back(unpack<Object>(std::move(message)));
  }
  return objects;
}

}  // namespace nestgrad
