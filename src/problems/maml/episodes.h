#pragma once

#include <string>
#include <vector>

#include "config/options.h"
#include "data/table/columns.h"
#include "model/cross_entropy.h"

namespace nestgrad {

struct EpisodeOptions {
  /// 0 if tasks keep their labels, and there are no episodes.
  Index ways = 0;
  Index shots = 1;
  Index queries = 2;
  bool reorient = true;
  Index test_episodes = 200;

  void declare(Options& option);
  Index support_rows() const { return ways * shots; }
  Index rows() const { return ways * (shots + queries); }
};

/// Whether a data set looks made for episodes: images, whose tasks have many small classes.
bool suits_episodes(const Dataset& data);

/// Draws N-way K-shot episodes. A task is a group, or the whole of a data set that has none; a
/// class is a label within a task.
class Episodes {
 public:
  /// Leaves out what is too small for an episode, and throws an InputError if that is everything.
  /// `data` must outlive it.
  Episodes(const Dataset& data, const EpisodeOptions& options, const Notify& notify);

  Index task_count() const { return std::ssize(names_); }
  Index rows_in_episode() const { return options_.rows(); }
  const std::vector<std::string>& names() const { return names_; }

  /// Valid until the next draw.
  struct Episode {
    /// The episode's rows are labelled from 0 to ways - 1.
    const Examples& examples;
    /// The support rows, and then the query rows.
    InputBatch all;
    Index support_rows;

    InputBatch support() const { return all.with_rows(all.rows.first(support_rows)); }
  };
  /// A pure function of its arguments. Only episodes for `training` are augmented.
  Episode draw(Index task, Random random, bool training);

 private:
  using Classes = std::vector<std::vector<Index>>;

  EpisodeOptions options_;
  std::vector<std::string> names_;
  std::vector<Classes> tasks_;
  Examples examples_;
  std::vector<Index> rows_;
  std::vector<Index> chosen_classes_;
  std::vector<Index> chosen_rows_;
};

}  // namespace nestgrad
