// Calls to the server, sent again unchanged while it restarts. Methods are named as
// "JobService/Get".
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "core/base/status.h"
#include "google/protobuf/message.h"

namespace leadline::cli {

std::string NewRequestId();

class Connection {
 public:
  using Message = google::protobuf::Message;
  // The request at an index, or null after the last. It may be asked for again from index 0.
  using Requests = std::function<const Message*(size_t index)>;

  // With `keeps_result`, it keeps the replies that are the command's result.
  Connection(std::string address, bool keeps_result);
  ~Connection();

  // The replies to the last call that did more than look up or tidy something on the way.
  [[nodiscard]] const std::vector<std::unique_ptr<Message>>& result() const { return result_; }

  // A unary call. If the request has a `request_id`, it is filled in.
  template <typename Reply>
  absl::StatusOr<Reply> Call(const std::string& method, Message& request) {
    StampRequestId(request);
    return Upload<Reply>(method, Only(request));
  }

  template <typename Reply>
  absl::StatusOr<Reply> Upload(const std::string& method, const Requests& requests) {
    Reply reply;
    RETURN_IF_ERROR(
        Exchange(method, requests, [&](size_t index) { return index == 0 ? &reply : nullptr; }));
    Keep(method, reply);
    return reply;
  }

  template <typename Reply>
  absl::StatusOr<std::vector<Reply>> Download(const std::string& method, const Message& request) {
    std::vector<Reply> replies;
    RETURN_IF_ERROR(Exchange(method, Only(request), [&](size_t index) {
      replies.resize(index);
      return &replies.emplace_back();
    }));
    replies.pop_back();
    for (const Reply& reply : replies) {
      Keep(method, reply, &reply != replies.data());
    }
    return replies;
  }

  // Every page of a list, merged.
  template <typename Reply, typename Request>
  absl::StatusOr<Reply> List(const std::string& method, Request request) {
    Reply all;
    do {
      ASSIGN_OR_RETURN(const Reply page, Call<Reply>(method, request));
      all.MergeFrom(page);
      request.set_page_token(page.next_page_token());
    } while (!request.page_token().empty());
    all.clear_next_page_token();
    Keep(method, all);
    return all;
  }

 private:
  // Where to read the reply at an index, or null if no more are expected.
  using Replies = std::function<Message*(size_t index)>;
  struct Channel;

  static void StampRequestId(Message& request);
  void Keep(const std::string& method, const Message& reply, bool continues = false);
  static Requests Only(const Message& request);
  absl::Status Exchange(const std::string& method, const Requests& requests,
                        const Replies& replies);
  absl::Status Attempt(const std::string& method, const Requests& requests, const Replies& replies);

  std::string address_;
  std::unique_ptr<Channel> channel_;
  bool keeps_result_;
  std::vector<std::unique_ptr<Message>> result_;
};

}  // namespace leadline::cli
