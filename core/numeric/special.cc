#include "core/numeric/special.h"

#include <boost/math/distributions/students_t.hpp>
#include <boost/math/special_functions/beta.hpp>
#include <boost/math/special_functions/digamma.hpp>
#include <boost/math/special_functions/gamma.hpp>
#include <boost/math/special_functions/trigamma.hpp>
#include <cmath>

namespace leadline {
namespace {

namespace math = boost::math;
namespace policies = boost::math::policies;

using Quiet = policies::policy<
    policies::domain_error<policies::ignore_error>, policies::pole_error<policies::ignore_error>,
    policies::overflow_error<policies::ignore_error>,
    policies::evaluation_error<policies::ignore_error>,
    policies::rounding_error<policies::ignore_error>, policies::promote_double<false>>;
using Student = math::students_t_distribution<double, Quiet>;

}  // namespace

double LogGamma(double x) {
  // std::lgamma writes the sign to a global.
  int sign = 0;
  return lgamma_r(x, &sign);
}

double Digamma(double x) { return std::isfinite(x) ? math::digamma(x, Quiet()) : NAN; }
double Trigamma(double x) { return std::isfinite(x) ? math::trigamma(x, Quiet()) : NAN; }

double GammaCdf(double shape, double x) {
  return std::isinf(x) && x > 0 ? 1 : math::gamma_p(shape, x, Quiet());
}

double BetaCdf(double alpha, double beta, double x) { return math::ibeta(alpha, beta, x, Quiet()); }

double StudentTails(double freedom, double t) {
  return 2 * math::cdf(Student(freedom), -std::abs(t));
}

double StudentHalfWidth(double freedom, double tails) {
  return -math::quantile(Student(freedom), tails / 2);
}

}  // namespace leadline
