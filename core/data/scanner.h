#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace leadline {

// Cuts delimited text into fields, after RFC 4180. Lines may end in LF, CR LF or CR. A quote that
// does not enclose a whole field, as in 5" disc, is an ordinary character.
class Scanner {
 public:
  Scanner(std::string_view text, char separator)
      : at_(text.data()), end_(text.data() + text.size()), separator_(separator) {}

  // The next field, without its quotes, the spaces around it, or the apostrophe that guards a
  // formula. It is valid until the next call.
  std::string_view Field();

  // Takes the record's next fields while each is exactly a plain, finite number and there is room
  // for it, and returns how many. Much quicker than Field.
  size_t TakeNumbers(char decimal_mark, std::span<double> numbers);

  // If the next record has nothing but separators, spaces and empty quotes, takes it.
  bool TakeEmptyRecord();

  // Whether the last field taken ended its record.
  [[nodiscard]] bool record_ended() const { return record_ended_; }
  [[nodiscard]] const char* position() const { return at_; }
  [[nodiscard]] bool done() const { return at_ == end_; }
  // How many line ends have been passed.
  [[nodiscard]] int64_t lines() const { return lines_; }
  // Whether some field opened a quote that the text never closes.
  [[nodiscard]] bool unclosed_quote() const { return unclosed_quote_; }

 private:
  [[nodiscard]] bool EndsField(const char* at) const {
    return at == end_ || *at == separator_ || *at == '\n' || *at == '\r';
  }
  [[nodiscard]] const char* SkipSpaces(const char* at) const;
  bool TakeQuoted(const char* open, std::string_view& field);
  void TakeFieldEnd(const char* at);

  const char* at_;
  const char* end_;
  char separator_;
  bool record_ended_ = true;
  bool unclosed_quote_ = false;
  int64_t lines_ = 0;
  std::string unescaped_;
};

}  // namespace leadline
