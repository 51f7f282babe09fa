#include "core/data/file_text.h"

#include <iconv.h>
#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <boost/locale/utf.hpp>
#include <cerrno>
#include <functional>
#include <numeric>
#include <optional>

#include "absl/cleanup/cleanup.h"
#include "core/base/status.h"

namespace leadline {
namespace {

using namespace std::string_view_literals;

constexpr size_t kRun = 1 << 16;

absl::Status TooLarge(int64_t most_bytes) {
  return absl::ResourceExhaustedError(absl::StrFormat(
      "the file holds more than %d bytes of text, which is the limit; send fewer rows or columns",
      most_bytes));
}

bool IsGzip(std::string_view content) { return content.starts_with("\x1F\x8B"); }

// Returns the size of the text, which is added to `text` unless that is null.
absl::StatusOr<int64_t> Gunzip(std::string_view content, int64_t most_bytes, std::string* text) {
  constexpr int kGzipWindow = 16 + MAX_WBITS;
  z_stream stream{};
  if (inflateInit2(&stream, kGzipWindow) != Z_OK) {
    return absl::ResourceExhaustedError("there is no memory to unzip the file");
  }
  const absl::Cleanup close = [&] { inflateEnd(&stream); };
  stream.next_in = reinterpret_cast<const Bytef*>(content.data());
  stream.avail_in = content.size();
  std::string run(kRun, '\0');
  for (int64_t size = 0; size <= most_bytes;) {
    stream.next_out = reinterpret_cast<Bytef*>(run.data());
    stream.avail_out = run.size();
    const int result = inflate(&stream, Z_NO_FLUSH);
    size += run.size() - stream.avail_out;
    if (text != nullptr) {
      text->append(run, 0, run.size() - stream.avail_out);
    }
    if (result == Z_STREAM_END) {
      if (stream.avail_in == 0) {
        return size;
      }
      inflateReset(&stream);  // Another member follows.
    } else if (result != Z_OK) {
      return InvalidArgument("the gzip file is damaged or cut short; compress it again");
    }
  }
  return TooLarge(most_bytes);
}

// Nothing, if the bytes are not valid in that encoding.
std::optional<std::string> ToUtf8(std::string_view bytes, const char* encoding) {
  iconv_t converter = iconv_open("UTF-8", encoding);
  if (reinterpret_cast<intptr_t>(converter) == -1) {
    return std::nullopt;
  }
  const absl::Cleanup close = [&] { iconv_close(converter); };
  char* in = const_cast<char*>(bytes.data());
  size_t in_left = bytes.size();
  std::string text;
  std::string run(kRun, '\0');
  while (in_left > 0) {
    char* out = run.data();
    size_t out_left = run.size();
    if (iconv(converter, &in, &in_left, &out, &out_left) == static_cast<size_t>(-1) &&
        errno != E2BIG) {
      return std::nullopt;
    }
    text.append(run.data(), out);
  }
  return text;
}

}  // namespace

bool IsUtf8(std::string_view bytes) {
  using Utf8 = boost::locale::utf::utf_traits<char>;
  for (const char *at = bytes.data(), *end = at + bytes.size(); at < end;) {
    const char* const stop = at + std::min<ptrdiff_t>(256, end - at);
    if (std::accumulate(at, stop, uint8_t{0}, std::bit_or<uint8_t>()) < 0x80) {
      at = stop;
    }
    while (at < stop) {
      if (!boost::locale::utf::is_valid_codepoint(Utf8::decode(at, end))) {
        return false;
      }
    }
  }
  return true;
}

absl::StatusOr<int64_t> UnzippedBytes(std::string_view content, int64_t most_bytes) {
  return IsGzip(content) ? Gunzip(content, most_bytes, nullptr) : 0;
}

absl::StatusOr<std::string_view> FileText(std::string_view content, int64_t most_bytes,
                                          std::string& storage) {
  if (content.size() <= most_bytes && IsGzip(content)) {
    storage.clear();
    RETURN_IF_ERROR(Gunzip(content, most_bytes, &storage).status());
    content = storage;
  }
  if (content.size() > most_bytes) {
    return TooLarge(most_bytes);
  }
  if (content.starts_with("PK\3\4") || content.starts_with("\xD0\xCF\x11\xE0")) {
    return InvalidArgument(
        "the file is a workbook (.xlsx or .xls) or a zip archive, not delimited text; save the "
        "sheet as \"CSV UTF-8\", or give the .xlsx file to the Python client");
  }
  const bool marked_utf8 = content.starts_with("\xEF\xBB\xBF");
  const bool marked_utf16 = content.starts_with("\xFF\xFE") || content.starts_with("\xFE\xFF");
  const bool marked_utf32 =
      content.starts_with("\xFF\xFE\0\0"sv) || content.starts_with("\0\0\xFE\xFF"sv);
  content.remove_prefix(marked_utf8 ? 3 : 0);
  if (!IsUtf8(content)) {
    const char* encoding = marked_utf8    ? "UTF-8"
                           : marked_utf32 ? "UTF-32"
                           : marked_utf16 ? "UTF-16"
                                          : "WINDOWS-1252";
    std::optional<std::string> text = marked_utf8 ? std::nullopt : ToUtf8(content, encoding);
    if (!text) {
      return InvalidArgument("the file is not valid %s text; save it as \"CSV UTF-8\"", encoding);
    }
    storage = *std::move(text);
    content = storage;
  }
  if (content.find('\0') != std::string_view::npos) {
    return InvalidArgument(
        "the file holds zero bytes, so it is not text, or is UTF-16 without a byte-order mark; "
        "save it as \"CSV UTF-8\"");
  }
  return content;
}

}  // namespace leadline
