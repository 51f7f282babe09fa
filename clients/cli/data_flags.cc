#include "clients/cli/data_flags.h"

#include <utility>

#include "absl/strings/ascii.h"
#include "clients/cli/assignment.h"
#include "clients/cli/files.h"
#include "clients/cli/output.h"

namespace leadline::cli {

FormatFlags::FormatFlags(Command& command)
    : separator_(command.Text("--separator", "Between the file's fields; \"tab\" for a tab")),
      decimal_mark_(command.Text("--decimal-mark", "\".\" or \",\"")),
      header_(command.Switch("--header", "The file's first row holds the columns' names")),
      no_header_(command.Switch("--no-header", "It does not: the columns are x0, x1, ...")),
      types_(command.List("--type", "COLUMN=number, COLUMN=text or COLUMN=date")),
      date_order_(command.Text("--date-order", "dmy or mdy, for dates such as 01/02/2024")),
      gap_words_(command.List("--gap", "Another word that means a gap, such as \"<LOD\"")) {}

absl::StatusOr<v1::File> FormatFlags::Read(const std::string& path) const {
  v1::File file;
  v1::FileFormat& format = *file.mutable_format();
  format.set_separator(separator_ == "tab" ? "\t" : separator_.value_or(""));
  format.set_decimal_mark(decimal_mark_.value_or(""));
  format.set_date_order(date_order_.value_or(""));
  format.mutable_gap_words()->Add(gap_words_.begin(), gap_words_.end());
  if (header_ && no_header_) {
    return InvalidArgument("give --header or --no-header, not both");
  }
  if (header_ || no_header_) {
    format.set_header(header_);
  }
  for (const std::string& text : types_) {
    ASSIGN_OR_RETURN(const Assignment given, ParseAssignment(text));
    v1::ColumnType& type = (*format.mutable_types())[given.name];
    if (!v1::ColumnType_Parse("COLUMN_TYPE_" + absl::AsciiStrToUpper(given.value), &type)) {
      return InvalidArgument("--type %s: the types are number, text and date", Quoted(text));
    }
  }
  ASSIGN_OR_RETURN(*file.mutable_content(), ReadFile(path));
  return file;
}

absl::StatusOr<v1::Dataset> UploadFile(Connection& server, const v1::File& file,
                                       const std::string& name) {
  v1::UploadRequest request;
  request.set_name(name);
  *request.mutable_format() = file.format();
  ASSIGN_OR_RETURN(const auto reply, UploadContent<v1::UploadResponse>(
                                         server, "DatasetService/Upload", request, file.content()));
  for (const std::string& note : reply.dataset().notes()) {
    Remark(note);
  }
  return reply.dataset();
}

absl::Status DeleteDataset(Connection& server, const std::string& name) {
  v1::DeleteDatasetRequest request;
  request.set_name(name);
  return server.Call<v1::DeleteDatasetResponse>("DatasetService/Delete", request).status();
}

DataFlags::DataFlags(Command& command)
    : path_(command.Text("file", "A CSV file, or - for standard input")),
      dataset_(command.Text("--dataset", "An uploaded dataset, instead of a file")),
      format_(command) {}

absl::Status DataFlags::With(Connection& server, v1::Data& data,
                             const std::function<absl::Status()>& use) const {
  if (path_.has_value() == dataset_.has_value()) {
    return InvalidArgument("give either a file or --dataset");
  }
  if (dataset_) {
    data.set_dataset(*dataset_);
    return use();
  }
  ASSIGN_OR_RETURN(*data.mutable_file(), format_.Read(*path_));
  if (data.file().content().size() <= kChunkBytes) {
    return use();
  }
  ASSIGN_OR_RETURN(const v1::Dataset scratch, UploadFile(server, data.file(), ""));
  data.set_dataset(scratch.name());
  // After a failure the server may be gone; the dataset then expires by itself.
  RETURN_IF_ERROR(use());
  return DeleteDataset(server, scratch.name());
}

}  // namespace leadline::cli
