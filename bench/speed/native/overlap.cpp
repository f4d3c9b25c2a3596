// Times a gradient on 128 rows under mpirun, in three ways: with no reduction, with one reduction
// after the backward pass as in nestgrad, and with reductions layer by layer during the backward
// pass of the last block of rows. It prints a line of milliseconds for each model.

#include <fmt/core.h>
#include <mpi.h>

#include <algorithm>
#include <vector>

#include "base/stopwatch.h"
#include "nn/builtin_models.h"
#include "nn/cpu/layer.h"

namespace nestgrad {
namespace {

enum class Reduction { kNone, kAfter, kDuring };

class LayerByLayer {
 public:
  LayerByLayer(Architecture body, Index block_rows, Index rows)
      : net_(body.dense(1)),
        rows_(rows),
        block_(std::min(rows, block_rows)),
        inputs_(net_.input().size(), block_),
        point_(net_.parameter_count()),
        gradient_(point_.size()) {
    net_.initialize(point_, {});
    Random random({});
    std::generate_n(inputs_.data(), block_ * net_.input().size(), [&] { return random.normal(); });
    Index widest = 0;
    for (const LayerPlan& plan : net_.layers()) {
      plans_.push_back({plan});
      widest = std::max(widest, plan.out.size());
    }
    for (const auto& plan : plans_) {
      layers_.push_back(make_sequence(plan, block_, layers_.empty(), Layout::kRows));
    }
    for (int k = 0; k < 3; ++k) spares_.emplace_back(widest, block_);
    pass_ = {block_,   point_.data(), {}, gradient_.data(), {&spares_[0], &spares_[1], &spares_[2]},
             &scratch_};
  }

  Index parameters() const { return std::ssize(point_); }

  void gradient(Reduction reduction) {
    std::ranges::fill(gradient_, 0.0F);
    for (Index first = 0; first < rows_; first += block_) {
      Matrix values = inputs_.view(Layout::kRows, net_.input().size(), block_);
      for (const auto& layer : layers_) values = layer->forward(pass_, values);
      backward(values, reduction == Reduction::kDuring && first + block_ >= rows_);
    }
    if (reduction != Reduction::kAfter) return;
    MPI_Allreduce(MPI_IN_PLACE, gradient_.data(), parameters(), MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
  }

 private:
  /// If `sending`, a reduction starts whenever another tenth of the gradient is complete.
  void backward(Matrix deltas, bool sending) {
    std::vector<MPI_Request> requests;
    Index unsent = parameters();
    for (Index l = std::ssize(layers_) - 1; l >= 0; --l) {
      deltas = layers_[l]->backward(pass_, deltas);
      if (!sending) continue;
      const LayerPlan& plan = plans_[l][0];
      const Index ready = plan.branch.empty() ? plan.offset : plan.branch[0].offset;
      if (l == 0 || unsent - ready > parameters() / 10) {
        MPI_Iallreduce(MPI_IN_PLACE, &gradient_[ready], unsent - ready, MPI_FLOAT, MPI_SUM,
                       MPI_COMM_WORLD, &requests.emplace_back());
        unsent = ready;
      }
      int done = 0;
      MPI_Testall(std::ssize(requests), requests.data(), &done, MPI_STATUSES_IGNORE);
    }
    MPI_Waitall(std::ssize(requests), requests.data(), MPI_STATUSES_IGNORE);
  }

  Architecture net_;
  Index rows_, block_;
  Values inputs_;
  std::vector<float> point_, gradient_;
  std::vector<std::vector<LayerPlan>> plans_;
  std::vector<std::unique_ptr<Layer>> layers_;
  std::vector<Values> spares_;
  Scratch scratch_;
  Pass pass_;
};

void measure(const char* name, const Architecture& body, Index block_rows, int rank, int ranks) {
  constexpr int kRounds = 9;
  LayerByLayer network(body, block_rows, 128 / ranks);
  std::array<std::vector<double>, 3> seconds;
  for (int round = 0; round < 3 * kRounds; ++round) {
    MPI_Barrier(MPI_COMM_WORLD);
    const Stopwatch watch;
    network.gradient(static_cast<Reduction>(round % 3));
    MPI_Barrier(MPI_COMM_WORLD);
    seconds[round % 3].push_back(watch.seconds());
  }
  if (rank != 0) return;
  fmt::print("{} {}", name, network.parameters());
  for (const auto& times : seconds) fmt::print(" {:.1f}", 1e3 * std::ranges::min(times));
  fmt::print("\n");
}

}  // namespace
}  // namespace nestgrad

int main() {  // NOLINT(bugprone-exception-escape)
  MPI_Init(nullptr, nullptr);
  int rank = 0, ranks = 1;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  nestgrad::measure("resnet20", nestgrad::resnet20_body({{32, 32, 3}}), 16, rank, ranks);
  nestgrad::measure("mlp", nestgrad::mlp_body({.input_shape = {784}, .hidden = {1024, 1024, 1024}}),
                    nestgrad::Network::kBlockRows, rank, ranks);
  MPI_Finalize();
}
