#pragma once

#include <string>
#include <vector>

#include "config/options.h"
#include "data/table/columns.h"
#include "model/cross_entropy.h"

namespace nestgrad {

/// The keys that describe few-shot episodes.
struct EpisodeOptions {
  /// The number of classes in an episode. It is 0 if tasks keep their labels, and so there are no
  /// episodes.
  Index ways = 0;
  /// The number of support rows of each class, on which the model adapts.
  Index shots = 1;
  /// The number of query rows of each class, on which the adapted model is scored.
  Index queries = 2;
  bool reorient = true;
  Index test_episodes = 200;

  void declare(Options& option);
  Index support_rows() const { return ways * shots; }
  Index rows() const { return ways * (shots + queries); }
};

/// Whether a data set looks as if it was made for episodes: it holds images, and its tasks have
/// many small classes.
bool suits_episodes(const Dataset& data);

/// Draws N-way K-shot episodes from a data set. Each group is a task, and a data set without groups
/// is a single task. A class is a label within one task.
class Episodes {
 public:
  /// The rows of each class of a task.
  using Classes = std::vector<std::vector<Index>>;

  /// Leaves out the classes and tasks that are too small for an episode, and throws an InputError
  /// if no task remains. `data` must outlive this object.
  Episodes(const Dataset& data, const EpisodeOptions& options, const Notify& notify);

  Index task_count() const { return std::ssize(names_); }
  Index fewest_classes() const;
  Index rows_in_episode() const { return options_.rows(); }
  const std::vector<std::string>& names() const { return names_; }
  const std::vector<Classes>& tasks() const { return tasks_; }

  /// A view of one episode, which is valid until the next draw.
  struct Episode {
    /// The episode's rows are labelled from 0 to ways - 1.
    const Examples& examples;
    /// The support rows, and then the query rows.
    InputBatch all;
    Index support_rows;
    Index ways;

    InputBatch support() const { return all.with_rows(all.rows.first(support_rows)); }
  };
  /// Draws an episode, which depends only on the arguments. It is augmented only if `training`.
  Episode draw(Index task, Random random, bool training);

 private:
  EpisodeOptions options_;
  std::vector<std::string> names_;
  std::vector<Classes> tasks_;
  Examples examples_;
  std::vector<Index> rows_;
  std::vector<Index> chosen_classes_;
  std::vector<Index> chosen_rows_;
};

}  // namespace nestgrad
