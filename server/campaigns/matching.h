// When two names, or two numbers, are the same to the person who typed them.
#pragma once

#include <string>
#include <vector>

#include "leadline/v1/campaign.pb.h"

namespace leadline::server {

// The one of `names` that is `name`, or else the only one with the same LooseName, or else null.
const std::string* MatchName(const std::string& name, const std::vector<std::string>& names);

// Whether two spellings are of one unit, as "°C" and "deg C" are.
bool SameUnit(const std::string& a, const std::string& b);

// Whether a column of this name tells experiments apart, as a barcode or a well does.
bool NamesAnIdentifier(const std::string& name);

// Whether `shown` is `exact` with its last digits rounded off, and within `most` of it.
bool IsRoundingOf(double shown, double exact, double most);

// Whether a spreadsheet may have made `shown` out of `exact`, with no one meaning to change it.
bool SameReading(double shown, double exact);
bool SameSetting(const v1::Parameter& parameter, const v1::Value& shown, const v1::Value& exact);
// A spreadsheet drops a barcode's leading zeros, and writes a long one as 1.23457E+12.
bool SameText(const std::string& shown, const std::string& exact);

// Whether two settings are further apart than a slip in dosing explains.
bool FarApart(const v1::Parameter& parameter, const v1::Value& a, const v1::Value& b);

}  // namespace leadline::server
