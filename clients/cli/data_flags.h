// Tables and other large content on their way to the server.
#pragma once

#include <optional>
#include <string>
#include <type_traits>
#include <vector>

#include "clients/cli/command.h"
#include "leadline/v1/dataset.pb.h"

namespace leadline::cli {

inline constexpr size_t kChunkBytes = 1 << 20;

// Streams `content` in the `content` field of copies of `request`.
template <typename Reply, typename Request>
absl::StatusOr<Reply> UploadContent(Connection& server, const std::string& method, Request request,
                                    const std::string& content) {
  request.set_request_id(NewRequestId());
  return server.Upload<Reply>(method, [&](size_t index) -> const Request* {
    if (index > 0 && index * kChunkBytes >= content.size()) {
      return nullptr;
    }
    request.set_content(content.substr(index * kChunkBytes, kChunkBytes));
    if constexpr (std::is_same_v<Request, v1::UploadRequest>) {
      request.set_last((index + 1) * kChunkBytes >= content.size());
    }
    return &request;
  });
}

// The flags that say how to read a file.
class FormatFlags {
 public:
  explicit FormatFlags(Command& command);
  absl::StatusOr<v1::File> Read(const std::string& path) const;

 private:
  const std::optional<std::string>& separator_;
  const std::optional<std::string>& decimal_mark_;
  const bool& header_;
  const bool& no_header_;
  const std::vector<std::string>& types_;
  const std::optional<std::string>& date_order_;
  const std::vector<std::string>& gap_words_;
};

// Without a name the dataset is scratch.
absl::StatusOr<v1::Dataset> UploadFile(Connection& server, const v1::File& file,
                                       const std::string& name);
absl::Status DeleteDataset(Connection& server, const std::string& name);

// A command's table: a file, or a dataset on the server.
class DataFlags {
 public:
  explicit DataFlags(Command& command);

  [[nodiscard]] bool given() const { return path_ || dataset_; }
  [[nodiscard]] const FormatFlags& format() const { return format_; }

  // Calls `use` with `data` filled in. A large file is uploaded for that long.
  absl::Status With(Connection& server, v1::Data& data,
                    const std::function<absl::Status()>& use) const;

  // Makes a unary call in that way. `data` is part of `request`.
  template <typename Reply>
  absl::StatusOr<Reply> Call(Connection& server, const std::string& method,
                             google::protobuf::Message& request, v1::Data& data) const {
    Reply reply;
    RETURN_IF_ERROR(With(server, data, [&]() -> absl::Status {
      ASSIGN_OR_RETURN(reply, server.Call<Reply>(method, request));
      return absl::OkStatus();
    }));
    return reply;
  }

 private:
  const std::optional<std::string>& path_;
  const std::optional<std::string>& dataset_;
  FormatFlags format_;
};

}  // namespace leadline::cli
