// log_right_votes of functions/difficulty.stan, with value and gradient in one pass.
//
// A vote's odds at a node are a product of three exps: of its labeler, of its covariates and of
// the node. So the loop over nodes has no exp or log.
#include <stan/model/model_header.hpp>

#include <cmath>
#include <ostream>
#include <vector>

namespace crowdstan {

typedef double Nodes __attribute__((vector_size(32), aligned(8), may_alias));

struct Quadrature {
  const std::vector<int>& first_vote;
  const std::vector<int>& column;
  const Eigen::MatrixXd& sign;
  // Each has the odds against a right vote, and then the odds against a wrong one.
  Eigen::ArrayXXd by_labeler[2];
  Eigen::ArrayXd by_vote[2], by_node[2];
  Eigen::ArrayXd node, weight;  // Padded to whole Nodes with weights of 0.
  Eigen::MatrixXd value, by_log_odds, by_sigma;
};

__attribute__((always_inline)) inline double total(const Nodes& x) {
  return (x[0] + x[1]) + (x[2] + x[3]);
}

__attribute__((always_inline)) inline void integrate(Quadrature& q) {
  constexpr int AT_A_TIME = 8;  // The product of this many chances can't underflow at every node.
  const int width = q.node.size() / 4;
  int most = 0;
  for (std::size_t i = 1; i < q.first_vote.size(); ++i) {
    most = std::max(most, q.first_vote[i] - q.first_vote[i - 1]);
  }
  std::vector<double> room(4 * width * (most + 1));
  Nodes* const joint = reinterpret_cast<Nodes*>(room.data());
  Nodes* const misses = joint + width;  // The chance of the other outcome, by vote and node.
  const Nodes* const node = reinterpret_cast<const Nodes*>(q.node.data());
  const Nodes* const weight = reinterpret_cast<const Nodes*>(q.weight.data());

  for (Eigen::Index item = 0; item < q.value.cols(); ++item) {
    const int first = q.first_vote[item] - 1;
    const int count = q.first_vote[item + 1] - 1 - first;
    for (Eigen::Index k = 0; k < q.value.rows(); ++k) {
      for (int w = 0; w < width; ++w) joint[w] = weight[w];
      double log_sum = 0;
      for (int n = 0; n < count; ++n) {
        const int v = first + n;
        const int wrong = q.sign(k, v) < 0;
        const double own = q.by_labeler[wrong](k, q.column[v] - 1) * q.by_vote[wrong][v];
        const Nodes* const by_node = reinterpret_cast<const Nodes*>(q.by_node[wrong].data());
        Nodes sum = {0, 0, 0, 0};
        for (int w = 0; w < width; ++w) {
          const Nodes odds = own * by_node[w];
          const Nodes chance = 1 / (1 + odds);
          misses[n * width + w] = odds * chance;
          sum += joint[w] *= chance;
        }
        if (n % AT_A_TIME == AT_A_TIME - 1 || n == count - 1) {
          log_sum += std::log(total(sum));
          const double inverse = 1 / total(sum);
          for (int w = 0; w < width; ++w) joint[w] *= inverse;
        }
      }
      q.value(k, item) = log_sum;

      // joint now holds the posterior of the difficulty.
      Nodes by_sigma = {0, 0, 0, 0};
      for (int n = 0; n < count; ++n) {
        Nodes miss = {0, 0, 0, 0}, moment = {0, 0, 0, 0};
        for (int w = 0; w < width; ++w) {
          const Nodes term = joint[w] * misses[n * width + w];
          miss += term;
          moment += term * node[w];
        }
        q.by_log_odds(k, first + n) = q.sign(k, first + n) * total(miss);
        by_sigma -= q.sign(k, first + n) * moment;
      }
      q.by_sigma(k, item) = total(by_sigma);
    }
  }
}

#if defined(__x86_64__) && !defined(_WIN32)
// Chosen at run time, so that one cached build serves every processor, with equal results.
__attribute__((target("avx2"))) inline void integrate_avx2(Quadrature& q) { integrate(q); }
inline void fastest_integration(Quadrature& q) {
  __builtin_cpu_supports("avx2") ? integrate_avx2(q) : integrate(q);
}
#else
inline void fastest_integration(Quadrature& q) { integrate(q); }
#endif

}  // namespace crowdstan

template <typename LogOdds, typename Shift, typename Sigma>
Eigen::Matrix<stan::return_type_t<LogOdds, Shift, Sigma>, -1, -1> log_right_votes(
    const LogOdds& log_odds_given, const Shift& shift_given, const Sigma& sigma_given,
    const Eigen::VectorXd& node, const Eigen::VectorXd& weight, const std::vector<int>& first_vote,
    const std::vector<int>& column, const Eigen::MatrixXd& sign, std::ostream*) {
  using Result = stan::return_type_t<LogOdds, Shift, Sigma>;
  using stan::math::value_of;
  stan::arena_t<Eigen::Matrix<Result, -1, -1>> log_odds = log_odds_given;
  stan::arena_t<Eigen::Matrix<Result, -1, 1>> shift = shift_given;
  Result sigma = sigma_given;

  crowdstan::Quadrature q{first_vote, column, sign};
  q.node = q.weight = Eigen::ArrayXd::Zero((node.size() + 3) / 4 * 4);
  q.node.head(node.size()) = node;
  q.weight.head(node.size()) = weight;
  q.by_labeler[1] = value_of(log_odds).eval().array().exp();
  q.by_vote[1] = value_of(shift).eval().array().exp();
  q.by_node[1] = (-value_of(sigma) * q.node).exp();
  q.by_labeler[0] = q.by_labeler[1].inverse();
  q.by_vote[0] = q.by_vote[1].inverse();
  q.by_node[0] = q.by_node[1].inverse();
  q.value.resize(sign.rows(), first_vote.size() - 1);
  q.by_sigma.resizeLike(q.value);
  q.by_log_odds.resizeLike(sign);
  crowdstan::fastest_integration(q);

  if constexpr (stan::is_var<Result>::value) {
    stan::arena_t<Eigen::Matrix<Result, -1, -1>> found = q.value;
    stan::arena_t<Eigen::MatrixXd> by_log_odds = q.by_log_odds, by_sigma = q.by_sigma;
    stan::arena_t<std::vector<int>> firsts(first_vote.begin(), first_vote.end());
    stan::arena_t<std::vector<int>> columns(column.begin(), column.end());
    stan::math::reverse_pass_callback([=]() mutable {
      for (Eigen::Index item = 0; item < found.cols(); ++item) {
        for (Eigen::Index k = 0; k < found.rows(); ++k) {
          const double adjoint = found(k, item).adj();
          sigma.adj() += adjoint * by_sigma(k, item);
          for (int v = firsts[item] - 1; v < firsts[item + 1] - 1; ++v) {
            log_odds(k, columns[v] - 1).adj() += adjoint * by_log_odds(k, v);
            shift(v).adj() += adjoint * by_log_odds(k, v);
          }
        }
      }
    });
    return found;
  } else {
    return q.value;
  }
}
