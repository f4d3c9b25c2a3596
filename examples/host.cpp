// How to embed nestgrad in a program that initializes MPI itself. The program passes its own
// communicator to a Session, decides when the steps are taken, and ends the run from a callback.
// The even ranks and the odd ranks solve two separate bilevel problems:
//
//   g = |y - x|^2 / 2        f = |y - target|^2 / 2
//
// The lower level gives y = x, so the answer is x = target.

#include <nestgrad/mpi/borrow.h>
#include <nestgrad/nestgrad.h>

#include <iostream>

using Point = nestgrad::Point<double>;
using Gradient = nestgrad::Gradient<double>;

class Follow : public nestgrad::BilevelProblem<double> {
 public:
  explicit Follow(double target)
      : BilevelProblem({.x_set = nestgrad::Set::free(1), .y_size = 1}), target_(target) {}

  void lower(const nestgrad::Batch& batch, const Point& at, Gradient sum) override {
    if (sum.wants_x()) sum.x += at.weight * batch.size() * (at.x - at.y);
    if (sum.wants_y()) sum.y += at.weight * batch.size() * (at.y - at.x);
  }
  void upper(const nestgrad::Batch& batch, const Point& at, Gradient sum) override {
    if (sum.wants_y()) sum.y[0] += at.weight * batch.size() * (at.y[0] - target_);
  }

 private:
  double target_;
};

/// Solves the problem on `ranks`, and returns true if x reached the target before the last step.
bool reaches(double target, MPI_Comm ranks) {
  Follow problem(target);
  nestgrad::Session session(problem, {.keys = {{"run.steps", 100000}},
                                      .communicator = nestgrad::borrow(ranks),
                                      .on_metrics = [&](const nestgrad::Progress& now) {
                                        return std::abs(now.x[0] - target) > 1e-6;
                                      }});
  while (session.advance(200)) std::cout << "x = " << session.progress().x[0] << '\n';
  const nestgrad::Result result = session.finish();
  return result.steps < 100000 && std::abs(result.x[0] - target) <= 1e-6;
}

int main(int argc, char** argv) {
  int granted = 0, rank = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_SERIALIZED, &granted);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm half = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, rank % 2, rank, &half);
  const bool reached = reaches(1 + rank % 2, half);
  MPI_Comm_free(&half);
  MPI_Finalize();
  return reached ? 0 : 1;
}
