// beta_rows of functions/beta_rows.stan, as one node of autodiff.
#include <stan/model/model_header.hpp>

#include <ostream>

template <typename Raw, typename Map, typename Prior>
Eigen::Matrix<stan::value_type_t<Raw>, -1, 1> beta_rows(const Raw& raw_given, const Map& reparam,
                                                        const Prior& alpha, const Prior& beta,
                                                        std::ostream*) {
  using Scalar = stan::value_type_t<Raw>;
  using Column = Eigen::ArrayXd;
  stan::arena_t<Eigen::Matrix<Scalar, -1, 1>> raw = raw_given.col(0);
  const auto centre = reparam[0].col(0).array(), slope = reparam[1].col(0).array();
  const Eigen::Index R = raw.size();

  const Column x = stan::math::value_of(raw).array();
  const Column root = (x.square() + 4).sqrt();
  const Column lean = 2 / root;
  const Column down = reparam[2].col(0).array() * (0.5 * (root - x)).square();
  const Column up = reparam[3].col(0).array() * (0.5 * (root + x)).square();
  const Column log_odds = centre + slope * x - down + up;
  const Column jacobian = slope + (down + up) * lean;
  const Column no = (1 + log_odds.exp()).inverse();
  const Column log_no = no.log();
  const Column total = alpha.array() + beta.array();
  Eigen::VectorXd values(2 * R + 1);
  values << log_no, log_no + log_odds, (jacobian.log() + alpha.array() * log_odds + total * log_no).sum();

  if constexpr (!stan::is_var<Scalar>::value) {
    return values;
  } else {
    stan::arena_t<Column> of_no = (no - 1) * jacobian, of_yes = no * jacobian;
    stan::arena_t<Column> of_density
        = alpha.array() * of_yes + beta.array() * of_no
          + lean.square() * (up - down - 0.25 * (down + up) * x * lean) / jacobian;
    stan::arena_t<Eigen::Matrix<Scalar, -1, 1>> result = values;
    stan::math::reverse_pass_callback([=]() mutable {
      const Column by = result.adj().array();
      raw.adj().array() += by.head(R) * of_no + by.segment(R, R) * of_yes + by(2 * R) * of_density;
    });
    return result;
  }
}
