// Times one-row Predict from C++, in turns with a call that does nothing. Prints the median
// seconds of each.
//
//   one_row ADDRESS MODEL INPUTS
#include <grpcpp/grpcpp.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

#include "health.grpc.pb.h"
#include "leadline/v1/model.grpc.pb.h"

namespace {

namespace health = grpc::health::v1;
namespace v1 = leadline::v1;

constexpr int kCalls = 5000;

template <typename Call>
double Seconds(Call call) {
  const auto start = std::chrono::steady_clock::now();
  grpc::ClientContext context;
  if (const grpc::Status status = call(&context); !status.ok()) {
    std::fprintf(stderr, "%s\n", status.error_message().c_str());
    std::exit(1);
  }
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

double Median(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return values[values.size() / 2];
}

}  // namespace

int main(int count, char** arguments) {
  if (count != 4) {
    std::fprintf(stderr, "usage: one_row ADDRESS MODEL INPUTS\n");
    return 2;
  }
  const auto channel = grpc::CreateChannel(arguments[1], grpc::InsecureChannelCredentials());
  v1::ModelService::Stub models(channel);
  v1::PredictRequest request;
  request.set_model(arguments[2]);
  for (int j = 0; j < std::stoi(arguments[3]); ++j) {
    v1::Column& column = *request.mutable_data()->mutable_table()->add_columns();
    column.set_name("x" + std::to_string(j));
    column.add_numbers(0.5);
  }

  health::Health::Stub health(channel);
  std::vector<double> predictions;
  std::vector<double> empties;
  for (int i = 0; i < kCalls; ++i) {
    predictions.push_back(Seconds([&](grpc::ClientContext* context) {
      v1::PredictResponse response;
      return models.Predict(context, request, &response);
    }));
    empties.push_back(Seconds([&](grpc::ClientContext* context) {
      health::Nothing response;
      return health.Check(context, {}, &response);
    }));
  }
  std::printf("%g %g\n", Median(predictions), Median(empties));
}
