#include "server/campaigns/known_rows.h"

#include <cmath>
#include <list>
#include <map>
#include <unordered_map>

#include "core/base/status.h"
#include "core/campaign/words.h"
#include "server/campaigns/entries.h"
#include "server/campaigns/matching.h"

namespace leadline::server {
namespace {

// One for each parameter, in order.
using Settings = std::vector<const v1::Value*>;

// A file that is saved again keeps at least this much of each setting.
constexpr double kSettingTolerance = 1e-6;

std::vector<double> ValuesOf(const v1::Result& result, const std::string& output) {
  std::vector<double> values;
  for (const v1::Reading& reading : result.readings()) {
    if (reading.name() == output) {
      values.push_back(reading.value());
    }
  }
  return values;
}

std::string OutcomeOf(const v1::Result& result) {
  return result.outcome().empty() ? campaign::kMeasured : result.outcome();
}

class Matcher {
 public:
  explicit Matcher(const Draft& draft)
      : draft_(draft),
        outputs_(campaign::OutputNames(draft.problem())),
        taken_(draft.head().trials() + 1) {}

  std::vector<int> Match(const std::vector<IncomingRow>& rows) {
    std::vector<int> matches(rows.size());
    for (const IncomingRow& row : rows) {
      taken_[row.row.trial_id()] = true;
    }
    IndexFirstResults();
    for (size_t i = 0; i < rows.size(); ++i) {
      matches[i] = rows[i].row.trial_id() == 0 ? TakeExact(rows[i].row) : 0;
    }
    IndexSettings();
    for (size_t i = 0; i < rows.size(); ++i) {
      if (rows[i].row.trial_id() == 0 && matches[i] == 0) {
        matches[i] = TakeAgreeing(rows[i].row);
      }
    }
    return matches;
  }

  std::optional<Correction> LikelyCorrection(const std::vector<IncomingRow>& rows,
                                             const std::vector<int>& known) {
    for (size_t i = 0; i < rows.size(); ++i) {
      taken_[std::max(known[i], rows[i].row.trial_id())] = true;
    }
    std::unordered_map<std::string, int> left_over;
    for (int id = 1; id <= draft_.head().trials(); ++id) {
      const v1::Trial& trial = draft_.trial(id);
      if (!taken_[id] && trial.strategy() == campaign::kAdded &&
          trial.state() != campaign::kRetracted) {
        left_over.emplace(SettingsKey(trial.parameters()), id);
      }
    }
    for (size_t i = 0; i < rows.size(); ++i) {
      if (known[i] == 0 && rows[i].row.trial_id() == 0) {
        if (const auto found = left_over.find(SettingsKey(rows[i].row.parameters()));
            found != left_over.end()) {
          return Correction{i, found->second};
        }
      }
    }
    return std::nullopt;
  }

 private:
  // The categories, and a weighted sum of the numbers that rounding moves by at most `reach`.
  struct Place {
    std::pair<std::string, double> key;
    double reach = 0;
  };

  [[nodiscard]] Settings SettingsOf(const campaign::Values& planned,
                                    const campaign::Values& actual = {}) const {
    Settings settings;
    for (const v1::Parameter& parameter : draft_.definition().parameters()) {
      const v1::Value* value = FindNamed(actual, parameter.name());
      value = value ? value : PlannedSetting(draft_.definition(), planned, parameter.name());
      settings.push_back(value ? value : &v1::Value::default_instance());
    }
    return settings;
  }

  [[nodiscard]] std::string SettingsKey(const campaign::Values& planned) const {
    std::string key;
    for (const v1::Value* value : SettingsOf(planned)) {
      key += '\0' + value->text() + NumberText(value->number());
    }
    return key;
  }

  [[nodiscard]] std::string ExactKey(const campaign::Values& planned,
                                     const v1::Result& result) const {
    std::string key = OutcomeOf(result) + SettingsKey(planned);
    for (const std::string& output : outputs_) {
      key += '\0';
      for (const double value : ValuesOf(result, output)) {
        key += ' ' + NumberText(value);
      }
    }
    for (const v1::Label& label : result.labels()) {
      key += NamesAnIdentifier(label.name()) ? '\0' + label.text() : "";
    }
    return key;
  }

  static Place PlaceOf(const Settings& settings) {
    Place place;
    for (size_t i = 0; i < settings.size(); ++i) {
      // Irrational weights keep the points of a grid apart, and small ones keep the sum finite.
      const double term = settings[i]->number() * std::sin(i + 1.0) / settings.size();
      place.key.first += settings[i]->text() + '\0';
      place.key.second += term;
      place.reach += 2 * kSettingTolerance * std::abs(term);
    }
    return place;
  }

  static bool SameSettings(const Settings& a, const Settings& b) {
    return std::ranges::equal(a, b, [](const v1::Value* x, const v1::Value* y) {
      const double most = kSettingTolerance * std::abs(x->number());
      return IsRoundingOf(x->number(), y->number(), most) ||
             IsRoundingOf(y->number(), x->number(), most);
    });
  }

  [[nodiscard]] bool Agrees(const v1::Result& known, const v1::Result& given) const {
    if (known.outcome() != OutcomeOf(given)) {
      return false;
    }
    bool share_a_reading = false;
    for (const std::string& output : outputs_) {
      const std::vector<double> ours = ValuesOf(known, output);
      const std::vector<double> theirs = ValuesOf(given, output);
      for (size_t i = 0; i < std::min(ours.size(), theirs.size()); ++i) {
        if (!IsRoundingOf(theirs[i], ours[i], kSettingTolerance * std::abs(ours[i]))) {
          return false;
        }
        share_a_reading = true;
      }
    }
    return (share_a_reading || known.outcome() != campaign::kMeasured) &&
           std::ranges::none_of(given.labels(), [&](const v1::Label& label) {
             const v1::Label* other = FindNamed(known.labels(), label.name());
             return other && !SameText(label.text(), other->text()) &&
                    NamesAnIdentifier(label.name());
           });
  }

  [[nodiscard]] bool EverAgreed(const v1::Trial& trial, const v1::Result& given) const {
    return Agrees(trial.result(), given) ||
           std::ranges::any_of(trial.history(), [&](const v1::Amendment& change) {
             return Agrees(change.previous(), given);
           });
  }

  void IndexFirstResults() {
    for (int id = 1; id <= draft_.head().trials(); ++id) {
      const v1::Trial& trial = draft_.trial(id);
      const v1::Result& first =
          trial.history().empty() ? trial.result() : trial.history(0).previous();
      if (!taken_[id] && !first.outcome().empty()) {
        by_first_result_[ExactKey(trial.parameters(), first)].push_back(id);
      }
    }
  }

  int TakeExact(const v1::ResultRow& row) {
    const auto found = by_first_result_.find(ExactKey(row.parameters(), row.result()));
    if (found == by_first_result_.end() || found->second.empty()) {
      return 0;
    }
    const int id = found->second.front();
    found->second.pop_front();
    taken_[id] = true;
    return id;
  }

  void IndexSettings() {
    for (int id = 1; id <= draft_.head().trials(); ++id) {
      const v1::Trial& trial = draft_.trial(id);
      if (taken_[id]) {
        continue;
      }
      const auto enter = [&](const Settings& settings) {
        by_settings_.emplace(PlaceOf(settings).key, std::pair(id, settings));
      };
      enter(SettingsOf(trial.parameters()));
      if (!trial.result().actual().empty()) {
        enter(SettingsOf(trial.parameters(), trial.result().actual()));
      }
    }
  }

  int TakeAgreeing(const v1::ResultRow& row) {
    // Bounds the work when thousands of unpaired trials share one setting.
    constexpr int kMostCompared = 200;
    const Settings settings = SettingsOf(row.parameters());
    const auto [key, reach] = PlaceOf(settings);
    const auto end = by_settings_.upper_bound({key.first, key.second + reach});
    auto entry = by_settings_.lower_bound({key.first, key.second - reach});
    for (int compared = 0; entry != end && compared < kMostCompared; ++entry, ++compared) {
      const int id = entry->second.first;
      const v1::Trial& trial = draft_.trial(id);
      if (!taken_[id] && SameSettings(settings, entry->second.second) &&
          EverAgreed(trial, row.result())) {
        taken_[id] = true;
        by_settings_.erase(entry);
        return id;
      }
    }
    return 0;
  }

  const Draft& draft_;
  const std::vector<std::string> outputs_;
  std::vector<bool> taken_;
  std::unordered_map<std::string, std::list<int>> by_first_result_;
  std::multimap<std::pair<std::string, double>, std::pair<int, Settings>> by_settings_;
};

}  // namespace

std::vector<int> FindKnownRows(const Draft& draft, const std::vector<IncomingRow>& rows) {
  if (std::ranges::all_of(rows, [](const IncomingRow& row) { return row.row.trial_id() != 0; })) {
    return std::vector<int>(rows.size());
  }
  return Matcher(draft).Match(rows);
}

std::optional<Correction> FindLikelyCorrection(const Draft& draft,
                                               const std::vector<IncomingRow>& rows,
                                               const std::vector<int>& known) {
  return Matcher(draft).LikelyCorrection(rows, known);
}

}  // namespace leadline::server
