// outcomes_log_likelihood of functions/outcomes.stan, with value and gradient in one pass.
#include <stan/model/model_header.hpp>

#include <ostream>

template <typename Counts, typename Lead, typename Tie>
stan::return_type_t<Lead, Tie> outcomes_log_likelihood(const Counts& counts, const Lead& lead_given,
                                                       const Tie& tie_given, std::ostream*) {
  using Result = stan::return_type_t<Lead, Tie>;
  using Column = Eigen::ArrayXd;
  stan::arena_t<Eigen::Matrix<Result, -1, 1>> lead = lead_given, tie = tie_given;
  const Column leads = stan::math::value_of(lead).array();
  const Column ties = stan::math::value_of(tie).array();
  const Column margin = counts.col(0).array() - counts.col(2).array();
  const Column total = counts.col(0).array() + counts.col(1).array() + counts.col(2).array();

  // The natural parameter is odd in the lead, so its size is found without cancellation.
  const Column sign = (leads < 0).select(-Column::Ones(leads.size()), 1);
  const Column half = (leads.abs() / 2).exp();
  const Column odds = ties.exp();
  const Column pull = odds * (half - half.inverse()) / 2;
  const Column length = (1 + pull.square()).sqrt();
  const Column win = half * (pull + length);
  const Column loss = win.inverse();
  const Column sum = (win + loss) / 2 + odds;
  const double value = (margin * sign * win.log() + counts.col(1).array() * ties - total * sum.log()).sum();

  if constexpr (stan::is_var<Result>::value) {
    const Column residual = margin * sign - total * (win - loss) / (2 * sum);
    stan::arena_t<Column> by_lead = sign * residual * (2 + odds * (half + half.inverse()) / length) / 4;
    stan::arena_t<Column> by_tie = counts.col(1).array() - total * odds / sum + residual * pull / length;
    return stan::math::make_callback_var(value, [=](auto& result) mutable {
      lead.adj().array() += result.adj() * by_lead;
      tie.adj().array() += result.adj() * by_tie;
    });
  } else {
    return value;
  }
}
