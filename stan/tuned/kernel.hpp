// votes_log_likelihood of functions/likelihood.stan, with value and gradient in one pass.
//
// The gradient with respect to a column is the sum of the class probabilities of the
// items that selected it, so autodiff sees one node instead of one per vote.
#include <stan/model/model_header.hpp>

#include <cmath>
#include <ostream>
#include <vector>

namespace crowdstan {

// Four classes at a time. Columns are padded with impossible classes to whole Lanes.
typedef double Lanes __attribute__((vector_size(32), aligned(8), may_alias));

struct Pass {
  const std::vector<int>& group;
  const std::vector<int>& first_vote;
  const std::vector<int>& column;
  const Eigen::MatrixXd log_table, log_weights;
  Eigen::MatrixXd table, weights, table_gradient, weights_gradient;
};

inline Eigen::Index padded_rows(const Eigen::MatrixXd& matrix) {
  return (matrix.rows() + 3) / 4 * 4;
}

inline Eigen::MatrixXd padded_exp(const Eigen::MatrixXd& logs) {
  Eigen::MatrixXd values = Eigen::MatrixXd::Zero(padded_rows(logs), logs.cols());
  values.topRows(logs.rows()) = logs.unaryExpr([](double x) { return std::exp(x); });
  return values;
}

// For an item whose product underflows: its scores over their largest, and the log of that.
inline double scores_from_logs(const Pass& pass, std::size_t item, Eigen::VectorXd& scores) {
  auto real = scores.head(pass.log_table.rows());
  real = pass.log_weights.col(pass.group[item] - 1);
  for (int v = pass.first_vote[item]; v < pass.first_vote[item + 1]; ++v) {
    real += pass.log_table.col(pass.column[v - 1] - 1);
  }
  const double best = real.maxCoeff();
  real = real.unaryExpr([best](double x) { return std::exp(x - best); });
  return best;
}

// Multiplying probabilities spares an exp per item and class. Width is the number of Lanes
// in a column where it is known at compile time, and 0 otherwise.
template <int Width>
__attribute__((always_inline)) inline double sweep(Pass& pass) {
  const std::ptrdiff_t width = Width ? Width : pass.table.rows() / 4;
  Eigen::VectorXd scores = Eigen::VectorXd::Zero(4 * width);
  Lanes* const score = reinterpret_cast<Lanes*>(scores.data());
  const Lanes* const table = reinterpret_cast<const Lanes*>(pass.table.data());
  const Lanes* const weights = reinterpret_cast<const Lanes*>(pass.weights.data());
  Lanes* const table_gradient = reinterpret_cast<Lanes*>(pass.table_gradient.data());
  Lanes* const weights_gradient = reinterpret_cast<Lanes*>(pass.weights_gradient.data());

  double log_likelihood = 0;
  double likelihood = 1;  // Of the items since the last log was taken.
  for (std::size_t item = 0; item < pass.group.size(); ++item) {
    const int* const begin = pass.column.data() + pass.first_vote[item] - 1;
    const int* const end = pass.column.data() + pass.first_vote[item + 1] - 1;
    const std::ptrdiff_t group = width * (pass.group[item] - 1);

    Lanes sum = {0, 0, 0, 0};
    for (std::ptrdiff_t w = 0; w < width; ++w) {
      Lanes product = weights[group + w];
      for (const int* v = begin; v != end; ++v) product *= table[width * (*v - 1L) + w];
      score[w] = product;
      sum += product;
    }
    double total = (sum[0] + sum[1]) + (sum[2] + sum[3]);
    if (!(total > 1e-150)) {
      log_likelihood += scores_from_logs(pass, item, scores);
      total = scores.sum();
    }
    likelihood *= total;
    if (likelihood < 1e-150 || likelihood > 1e150) {
      log_likelihood += std::log(likelihood);
      likelihood = 1;
    }

    for (std::ptrdiff_t w = 0; w < width; ++w) {
      const Lanes share = score[w] * (1 / total);
      weights_gradient[group + w] += share;
      for (const int* v = begin; v != end; ++v) table_gradient[width * (*v - 1L) + w] += share;
    }
  }
  return log_likelihood + std::log(likelihood);
}

__attribute__((always_inline)) inline double sweep_any_width(Pass& pass) {
  return pass.table.rows() == 4 ? sweep<1>(pass) : sweep<0>(pass);
}

#if defined(__x86_64__) && !defined(_WIN32)
// Chosen at run time, so that one cached build serves every processor, with equal results.
__attribute__((target("avx2"))) inline double sweep_avx2(Pass& pass) {
  return sweep_any_width(pass);
}
inline double fastest_sweep(Pass& pass) {
  return __builtin_cpu_supports("avx2") ? sweep_avx2(pass) : sweep_any_width(pass);
}
#else
inline double fastest_sweep(Pass& pass) { return sweep_any_width(pass); }
#endif

}  // namespace crowdstan

template <typename Table, typename Weights>
stan::return_type_t<Table, Weights> votes_log_likelihood(
    const Table& log_table, const Weights& log_weights, const std::vector<int>& group,
    const std::vector<int>& first_vote, const std::vector<int>& column, std::ostream*) {
  using Result = stan::return_type_t<Table, Weights>;
  using stan::math::value_of;
  stan::arena_t<Eigen::Matrix<Result, -1, -1>> table = log_table, weights = log_weights;

  crowdstan::Pass pass{group, first_vote, column, value_of(table), value_of(weights)};
  pass.table = crowdstan::padded_exp(pass.log_table);
  pass.weights = crowdstan::padded_exp(pass.log_weights);
  pass.table_gradient.setZero(pass.table.rows(), pass.table.cols());
  pass.weights_gradient.setZero(pass.weights.rows(), pass.weights.cols());
  const double value = crowdstan::fastest_sweep(pass);

  if constexpr (stan::is_var<Result>::value) {
    stan::arena_t<Eigen::MatrixXd> by_table = pass.table_gradient.topRows(table.rows());
    stan::arena_t<Eigen::MatrixXd> by_weights = pass.weights_gradient.topRows(table.rows());
    return stan::math::make_callback_var(value, [=](auto& result) mutable {
      table.adj() += result.adj() * by_table;
      weights.adj() += result.adj() * by_weights;
    });
  } else {
    return value;
  }
}
