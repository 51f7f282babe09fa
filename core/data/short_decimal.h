// Reads a number such as -12.345, which is what instruments mostly write, with no branch on its
// length.
#pragma once

#include <array>
#include <bit>
#include <cstdint>

#ifdef __SSE4_1__
#include <smmintrin.h>
#endif

namespace leadline {

inline constexpr int kShortDecimalBytes = 16;

// Returns where the number ends, or null if it is not of this kind or the processor lacks the
// instructions. kShortDecimalBytes must be readable at `at`.
inline const char* ShortDecimal([[maybe_unused]] const char* at, [[maybe_unused]] char decimal_mark,
                                [[maybe_unused]] double& number) {
#ifdef __SSE4_1__
  static constexpr std::array<double, kShortDecimalBytes> kPowers = {
      1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};
  static constexpr std::array<double, 2> kSigns = {1, -1};
  const __m128i text = _mm_loadu_si128(reinterpret_cast<const __m128i*>(at));
  const __m128i is_mark = _mm_cmpeq_epi8(text, _mm_set1_epi8(decimal_mark));
  const __m128i is_digit = _mm_and_si128(_mm_cmpgt_epi8(text, _mm_set1_epi8('0' - 1)),
                                         _mm_cmplt_epi8(text, _mm_set1_epi8('9' + 1)));
  const unsigned inside = _mm_movemask_epi8(_mm_or_si128(is_digit, is_mark));
  const int length = std::countr_one(inside | 1U);
  const int negative = *at == '-' ? 1 : 0;
  const unsigned marks = _mm_movemask_epi8(is_mark) & ((1U << length) - 1);
  if (length == kShortDecimalBytes || (marks & (marks - 1)) != 0 ||
      static_cast<unsigned>(at[negative] - '0') > 9) {
    return nullptr;
  }

  // The digits move to the right-hand end, closing over the mark. A negative place gives a zero.
  const int mark = std::bit_width(marks) - 1;
  __m128i places = _mm_add_epi8(_mm_setr_epi8(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15),
                                _mm_set1_epi8(static_cast<char>(length - kShortDecimalBytes)));
  places = _mm_add_epi8(places, _mm_cmplt_epi8(places, _mm_set1_epi8(static_cast<char>(mark + 1))));
  __m128i digits = _mm_shuffle_epi8(_mm_subs_epu8(text, _mm_set1_epi8('0')), places);
  // Neighbours join into pairs, fours and eights.
  digits = _mm_maddubs_epi16(digits, _mm_set1_epi16(10 + (1 << 8)));
  digits = _mm_madd_epi16(digits, _mm_set1_epi32(100 + (1 << 16)));
  digits = _mm_madd_epi16(_mm_packus_epi32(digits, digits), _mm_set1_epi32(10'000 + (1 << 16)));
  const int64_t whole = _mm_cvtsi128_si32(digits) * 100'000'000LL + _mm_extract_epi32(digits, 1);
  // Both are exact as doubles, so their quotient is correctly rounded.
  number =
      static_cast<double>(whole) / (kSigns[negative] * kPowers[mark < 0 ? 0 : length - mark - 1]);
  return at + length;
#else
  return nullptr;
#endif
}

}  // namespace leadline
