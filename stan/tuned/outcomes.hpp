// The functions of functions/outcomes.stan, with value and gradient in one pass.
#include <stan/model/model_header.hpp>

#include <ostream>
#include <vector>

// The arrays and sided are the model's data, which outlive the reverse pass.
template <typename Score, typename Slope, typename Position, typename Own, typename Controls, typename Sided>
Eigen::Matrix<stan::return_type_t<Score, Slope, Position, Own, Controls>, -1, 1> leads(
    const Score& score_given, const Slope& slope_given, const Position& position_given,
    const Own& own_given, const Controls& controls_given, const std::vector<int>& labelers,
    const std::vector<int>& lefts, const std::vector<int>& rights, const std::vector<int>& own_lefts,
    const std::vector<int>& own_rights, const Sided& sides, std::ostream*) {
  using Result = stan::return_type_t<Score, Slope, Position, Own, Controls>;
  using Vector = stan::arena_t<Eigen::Matrix<Result, -1, 1>>;
  using stan::math::value_of;
  Vector score = score_given, slope = slope_given, position = position_given, own = own_given;
  Vector controls = controls_given, lead(labelers.size());
  const int *labeler = labelers.data(), *left = lefts.data(), *right = rights.data();
  const int *own_left = own_lefts.data(), *own_right = own_rights.data();
  const double* sided = sides.data();
  for (Eigen::Index c = 0; c < lead.size(); ++c) {
    const int j = labeler[c] - 1;
    lead(c) = value_of(slope(j)) * (value_of(score(left[c] - 1)) - value_of(score(right[c] - 1)))
              + value_of(own(own_left[c] - 1)) - value_of(own(own_right[c] - 1))
              + sided[c] * value_of(position(j)) + (controls.size() ? value_of(controls(c)) : 0);
  }
  if constexpr (stan::is_var<Result>::value) {
    stan::math::reverse_pass_callback([=]() mutable {
      for (Eigen::Index c = 0; c < lead.size(); ++c) {
        const int j = labeler[c] - 1;
        const double adjoint = lead(c).adj();
        slope(j).adj() += adjoint * (score(left[c] - 1).val() - score(right[c] - 1).val());
        score(left[c] - 1).adj() += adjoint * slope(j).val();
        score(right[c] - 1).adj() -= adjoint * slope(j).val();
        own(own_left[c] - 1).adj() += adjoint;
        own(own_right[c] - 1).adj() -= adjoint;
        position(j).adj() += adjoint * sided[c];
        if (controls.size()) controls(c).adj() += adjoint;
      }
    });
  }
  return lead;
}

template <typename Counts, typename Lead, typename Tie>
stan::return_type_t<Lead, Tie> outcomes_log_likelihood(const Counts& counts, const Lead& lead_given,
                                                       const Tie& tie_given, const std::vector<int>& labeler,
                                                       std::ostream*) {
  using Result = stan::return_type_t<Lead, Tie>;
  using Column = Eigen::ArrayXd;
  stan::arena_t<Eigen::Matrix<Result, -1, 1>> lead = lead_given, tie = tie_given;
  const Column leads = stan::math::value_of(lead).array();
  stan::arena_t<Eigen::ArrayXi> who = Eigen::Map<const Eigen::ArrayXi>(labeler.data(), labeler.size()) - 1;
  const Column own_ties = stan::math::value_of(tie).array(), own_odds = own_ties.exp();
  Column ties(who.size()), odds(who.size());
  for (Eigen::Index c = 0; c < who.size(); ++c) {
    ties(c) = own_ties(who(c));
    odds(c) = own_odds(who(c));
  }
  const Column margin = counts.col(0).array() - counts.col(2).array();
  const Column total = counts.col(0).array() + counts.col(1).array() + counts.col(2).array();

  // The natural parameter is odd in the lead, so its size is found without cancellation.
  const Column sign = (leads < 0).select(-Column::Ones(leads.size()), 1);
  const Column half = (leads.abs() / 2).exp();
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
      for (Eigen::Index c = 0; c < who.size(); ++c) tie(who(c)).adj() += result.adj() * by_tie(c);
    });
  } else {
    return value;
  }
}
