// Settings from a sheet.
#pragma once

#include "server/campaigns/entries.h"
#include "server/campaigns/sheet_headers.h"

namespace leadline::server {

// Every column is text, so that each cell survives until its header says what it is.
absl::StatusOr<CsvFile> ReadSheet(const v1::Sheet& sheet);

// Sets the columns of parameters in `points`, which has an entry for each row. Gaps are left out.
absl::Status ReadSettings(CsvFile& file, const std::vector<Role>& roles,
                          const v1::CampaignDefinition& definition,
                          const std::vector<campaign::Values*>& points);

// Refuses a sheet that has no column for a parameter, unless that has a past value.
absl::Status CheckEveryParameter(const CsvFile& file, const std::vector<Role>& roles,
                                 const v1::CampaignDefinition& definition);

// The error for a sheet that lacks a column.
absl::Status NoColumn(const CsvFile& file, const std::string& name);

// Columns that are not parameters are ignored.
absl::StatusOr<Entries<v1::Point>> ReadPoints(const v1::Sheet& sheet,
                                              const v1::CampaignDefinition& definition);

// If the definition leaves its parameters to them, every column but the outputs is read.
absl::Status ReadCandidates(const v1::Sheet& sheet, v1::CampaignDefinition& definition);

}  // namespace leadline::server
