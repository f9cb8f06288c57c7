// pooled_answers of functions/pooled_answers.stan, as one node of autodiff.
//
// An array has a row per (labeler, question, true class), and a column per answer or per wrong
// answer. The names are those of functions/pooling.stan and functions/reparam.stan.
#include <stan/model/model_header.hpp>

#include <cmath>
#include <ostream>
#ifdef __GLIBC__
#include <malloc.h>
#endif

namespace crowdstan {

#ifdef __GLIBC__
// By default, freed arrays go back to the system after each gradient, which takes a third of its time.
inline const bool keeps_memory = mallopt(M_TRIM_THRESHOLD, 1 << 30) && mallopt(M_MMAP_THRESHOLD, 1 << 25);
#endif

using Table = Eigen::ArrayXXd;
using Kept = stan::arena_t<Table>;  // It lasts until the reverse pass.

inline double sum_of_logs(const Table& values) {
  double sum = 0;
  double product = 1;
  for (Eigen::Index i = 0; i < values.size(); ++i) {
    product *= values(i);
    if (product > 1e100 || product < 1e-100) {
      sum += std::log(product);
      product = 1;
    }
  }
  return sum + std::log(product);
}

// The sum of lgamma(x), and each digamma(x). Both share one log, by Stirling's series at x + 6,
// which is exact to 1e-11.
inline double sum_of_lgammas(const Table& x, Table& digamma) {
  const Table u = x * (x + 5);
  const Table rising = u * (u + 4) * (u + 6);  // x (x + 1) ... (x + 5)
  const Table log_y = (x + 6).log();
  const Table r = (x + 6).inverse();
  const auto s = r.square();
  digamma = log_y - r / 2 - (2 * x + 5) * (24 + u * (20 + 3 * u)) / rising
            - s * (1. / 12 - s * (1. / 120 - s * (1. / 252 - s * (1. / 240 - s * (1. / 132)))));
  const auto series
      = r * (1. / 12 - s * (1. / 360 - s * (1. / 1260 - s * (1. / 1680 - s * (1. / 1188)))));
  return ((x + 5.5) * log_y - (x + 6) + stan::math::HALF_LOG_TWO_PI + series).sum()
         - sum_of_logs(rising);
}

// A loop over columns vectorises, where rowwise() doesn't.
template <typename Values>
Eigen::ArrayXd row_sums(const Values& values) {
  Eigen::ArrayXd sums = values.col(0);
  for (Eigen::Index a = 1; a < values.cols(); ++a) sums += values.col(a);
  return sums;
}

// Each answer's share of the concentration.
inline Table pooled_shares(const Table& crowd, const Eigen::ArrayXd& skill) {
  const Table crowd_odds = crowd.exp();
  Table odds = Table::Ones(crowd.rows() * skill.size(), crowd.cols() + 1);
  for (Eigen::Index j = 0; j < skill.size(); ++j) {
    odds.block(j * crowd.rows(), 1, crowd.rows(), crowd.cols()) = crowd_odds * std::exp(-skill(j));
  }
  const Eigen::ArrayXd scale = row_sums(odds).inverse();
  return odds.colwise() * scale;
}

}  // namespace crowdstan

template <typename Raw, typename Crowd, typename Skill, typename Scalar, typename Votes>
Eigen::Matrix<Scalar, -1, 1> pooled_answers(const Raw& raw_given, const Crowd& crowd_given,
                                            const Skill& skill_given, const Scalar& log_concentration,
                                            double floor_count, const Votes& expected_votes,
                                            std::ostream*) {
  using namespace crowdstan;
  using Column = Eigen::ArrayXd;
  using stan::math::value_of;
  stan::arena_t<Eigen::Matrix<Scalar, -1, -1>> raw = raw_given, crowd = crowd_given;
  stan::arena_t<Eigen::Matrix<Scalar, -1, 1>> skill = skill_given;
  const Eigen::Index R = raw.rows(), W = raw.cols(), Q = crowd.rows();

  const double concentration = std::exp(value_of(log_concentration));
  const double alpha_sum = (W + 1) * floor_count + concentration;
  const Table x = value_of(raw).array();
  const Table share = pooled_shares(value_of(crowd).array(), value_of(skill).array());
  const Table alpha = floor_count + concentration * share;
  const Table counts = alpha + expected_votes.array();
  const Table tail = 0.5 / counts;
  const Table variance = (counts + 1).inverse();
  const Table root = (x.square() + 4).sqrt();
  const Table lean = 2 / root;
  const Table slope = (0.5 * (variance.rightCols(W).colwise() + variance.col(0))).sqrt();
  const Table down = tail.rightCols(W) * (0.5 * (root - x)).square();
  const Table up = (0.5 * (root + x)).square().colwise() * tail.col(0);
  const Table jacobian = slope + (down + up) * lean;

  Table log_p(R, W + 1);
  for (Eigen::Index w = 0; w < W; ++w) {
    log_p.col(w + 1) = (variance.col(0) * (counts.col(w + 1) + 1)).log() + slope.col(w) * x.col(w)
                       - down.col(w) + up.col(w);
  }
  const Table odds = log_p.rightCols(W).exp();
  const Column right = (1 + row_sums(odds)).inverse();
  const Column log_right = right.log();
  log_p.col(0) = 0;
  log_p.colwise() += log_right;

  Table digamma;
  Eigen::VectorXd values(log_p.size() + 1);
  values << Eigen::Map<Eigen::VectorXd>(log_p.data(), log_p.size()),
      sum_of_logs(jacobian) + (alpha * log_p).sum() + R * stan::math::lgamma(alpha_sum)
          - sum_of_lgammas(alpha, digamma);

  if constexpr (!stan::is_var<Scalar>::value) {
    return values;
  } else {
    // The derivatives of the log-odds and of the log density, by raw and by a row's counts.
    const Table inverse = jacobian.inverse();
    Kept odds_by_own(R, W), odds_by_right(R, W), density_by_counts = log_p - digamma;
    for (Eigen::Index w = 0; w < W; ++w) {
      const Column quarter = 0.25 / slope.col(w);
      for (const Eigen::Index a : {Eigen::Index(0), w + 1}) {
        const double sign = a ? 1 : -1;
        const Column tail_change = -2 * tail.col(a) * (a ? down : up).col(w);
        const Column slope_change = -variance.col(a).square() * quarter;
        (a ? odds_by_own : odds_by_right).col(w)
            = sign * (variance.col(a) - tail_change) + slope_change * x.col(w);
        density_by_counts.col(a) += (slope_change + tail_change * lean.col(w)) * inverse.col(w);
      }
    }
    Kept odds_by_raw = jacobian, p = odds.colwise() * right, shares = share;
    Kept density_by_raw = lean.square() * (up - down - 0.25 * (down + up) * x * lean) * inverse;
    stan::arena_t<Eigen::Matrix<Scalar, -1, 1>> result = values;

    stan::math::reverse_pass_callback([=]() mutable {
      const Eigen::VectorXd given = result.adj();
      const double by_density = given(given.size() - 1);
      const Table by_log_p = Eigen::Map<const Table>(given.data(), R, W + 1)
                             + by_density * (floor_count + concentration * shares);
      const Table by_odds = by_log_p.rightCols(W) - p.colwise() * row_sums(by_log_p);
      raw.adj().array() += by_odds * odds_by_raw + by_density * density_by_raw;

      Table by_share = by_density * density_by_counts;
      by_share.col(0) += row_sums(by_odds * odds_by_right);
      by_share.rightCols(W) += by_odds * odds_by_own;
      by_share *= concentration * shares;  // It is now by each share's log.
      const Column by_row = row_sums(by_share);
      log_concentration.adj()
          += by_row.sum() + by_density * R * concentration * stan::math::digamma(alpha_sum);
      const Table by_logit = by_share.rightCols(W) - shares.rightCols(W).colwise() * by_row;
      Table by_crowd = Table::Zero(Q, W);
      for (Eigen::Index j = 0; j < skill.size(); ++j) {
        by_crowd += by_logit.middleRows(j * Q, Q);
        skill(j).adj() -= by_logit.middleRows(j * Q, Q).sum();
      }
      crowd.adj().array() += by_crowd;
    });
    return result;
  }
}
