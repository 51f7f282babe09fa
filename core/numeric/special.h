// Special functions, on Boost. Outside its domain each gives NaN, and none throws.
#pragma once

namespace leadline {

// log |Gamma(x)|, and its first two derivatives.
double LogGamma(double x);
double Digamma(double x);
double Trigamma(double x);

// The cumulative probabilities of gamma, at scale 1, and beta distributions.
double GammaCdf(double shape, double x);
double BetaCdf(double alpha, double beta, double x);

// For Student's t: the chance of a value further than `t` from 0, and its inverse.
double StudentTails(double freedom, double t);
double StudentHalfWidth(double freedom, double tails);

}  // namespace leadline
